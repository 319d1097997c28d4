import pytest

from loading import in_postgres, in_sqlite


@pytest.fixture
def sqlite(project):
    return in_sqlite(project)


@pytest.fixture
def postgres(project, postgresql):
    return in_postgres(project, postgresql)


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["small", "bulk"])
def any_size(request, monkeypatch):
    """A load of a few rows also takes the ways that are meant for large ones."""
    if request.param == "bulk":
        monkeypatch.setattr("jvrunner_processors.loaders.database.load.CHUNK_BYTES", 4)
