import asyncio

import pytest


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, which are then not waited out."""
    taken, sleep = [], asyncio.sleep

    def note(seconds):
        if seconds:
            taken.append(seconds)
        return sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return taken
