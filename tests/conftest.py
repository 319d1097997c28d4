import pytest
from hypothesis import HealthCheck, settings

from project import Project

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
