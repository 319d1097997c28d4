import gc

import pytest
from hypothesis import HealthCheck, settings

import postgres
from project import Project, require

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder that is the working directory."""
    monkeypatch.chdir(tmp_path)
    yield (project := Project(tmp_path))
    for process in project.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A project for all tests of a module, which do not disturb each other."""
    yield (project := Project(tmp_path_factory.mktemp("shared")))
    for process in project.started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def postgres_server():
    require(postgres.programs(), "PostgreSQL's server programs")
    with postgres.running("fsync=off") as server:
        yield server


@pytest.fixture
def postgresql(postgres_server):
    """An empty database."""
    postgres_server.sql("SET client_min_messages = error; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres_server


@pytest.fixture
def small_blocks(monkeypatch):
    """Files are read and parsed a few bytes at a time, so that a small one has many batches."""
    monkeypatch.setattr("jvrunner.formats.pieces.PIECE_BYTES", 7)
    monkeypatch.setattr("jvrunner.formats.csv._BLOCK_BYTES", 1)
    monkeypatch.setattr("jvrunner.formats.csv._BLOCK_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 1)
    monkeypatch.setattr("jvrunner.formats.message_columns._MESSAGES_AT_ONCE", 1)


def pytest_collection_finish():
    """The collector would take a tenth of the time, mostly to look through the tests and the libraries again."""
    gc.freeze()
    gc.set_threshold(10_000)


def pytest_make_parametrize_id(val, argname):
    """Parallel workers must agree on the names of tests, but archives hold the time and pickles vary."""
    varies = isinstance(val, bytes) or (isinstance(val, str) and "probe:pickled" in val)
    return argname if varies else None
