import pytest

from project import Project


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A project for all tests of a module, which only read it."""
    yield (project := Project(tmp_path_factory.mktemp("shared")))
    for process in project.started:
        process.kill()
        process.communicate()
