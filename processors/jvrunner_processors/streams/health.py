"""Whether the targets are there, as far as the last contact with them has shown."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from jvrunner.web import Refusal
from jvrunner_processors.streams.delivery import RETRY

CHECK_SECONDS = 1
_ANSWER_SECONDS = 0.5


class Health:
    def __init__(self, wake: asyncio.Event) -> None:
        self._wake = wake
        self.problem: str | None = "the targets have not answered yet"
        self._lost_since_commit = False
        self._last_contact = 0.0
        self._fresh = asyncio.Event()
        self._is_asked = False

    @property
    def is_degraded(self) -> bool:
        """A target that answers again may still freeze when it is written to."""
        return self.problem is not None or self._lost_since_commit

    @property
    def needs_check(self) -> bool:
        return (self._is_asked or self.problem is not None) and self._is_stale()

    def reached(self, *, committed: bool = False) -> None:
        self.problem = None
        if committed:
            self._lost_since_commit = False
        self._note_contact()

    def lost(self, problem: str) -> None:
        self.problem, self._lost_since_commit = problem, True
        self._note_contact()

    async def answer(self, _: web.Request) -> web.Response:
        """An idle source leaves its targets alone until somebody asks."""
        if self._is_stale():
            self._is_asked = True
            self._fresh.clear()
            self._wake.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._fresh.wait(), _ANSWER_SECONDS)
        if self.problem:
            raise Refusal(503, self.problem, RETRY)
        return web.json_response({"status": "ok"})

    def _is_stale(self) -> bool:
        return time.monotonic() - self._last_contact >= CHECK_SECONDS

    def _note_contact(self) -> None:
        self._last_contact, self._is_asked = time.monotonic(), False
        self._fresh.set()
