import pytest

from jvrunner_processors.lake.store import sweeping, upkeep
from project import Project


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A project for all tests of a module, which only read it."""
    yield (project := Project(tmp_path_factory.mktemp("shared")))
    for process in project.started:
        process.kill()
        process.communicate()


@pytest.fixture
def hasty(monkeypatch):
    """Upkeep does within a few commits what takes it hundreds."""
    monkeypatch.setattr(upkeep, "CHECKPOINT_COMMITS", 10)
    monkeypatch.setattr(upkeep, "KEPT_COMMITS", 20)
    monkeypatch.setattr(upkeep, "_IDLE_SECONDS", 0.01)


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(sweeping, "GRACE_SECONDS", 0)
