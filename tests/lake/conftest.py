import pytest

from jvrunner_processors.lake.store import sweeping, upkeep


@pytest.fixture
def hasty(monkeypatch):
    """Upkeep does within a few commits what takes it hundreds."""
    monkeypatch.setattr(upkeep, "CHECKPOINT_COMMITS", 10)
    monkeypatch.setattr(upkeep, "KEPT_COMMITS", 20)
    monkeypatch.setattr(upkeep, "_IDLE_SECONDS", 0.01)


@pytest.fixture
def no_grace(monkeypatch):
    monkeypatch.setattr(sweeping, "GRACE_SECONDS", 0)
