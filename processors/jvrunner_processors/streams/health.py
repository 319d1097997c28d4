"""Whether requests can be stored, as far as the last contact with the targets has shown."""

import asyncio
import time
from contextlib import suppress

from aiohttp import web

from jvrunner.web import Refusal
from jvrunner_processors.streams.delivery import RETRY

CHECK_SECONDS = 1
FAILING_SECONDS = 30
"""Only a request can show that a failure is over, and a load balancer sends none while it sees one."""
_ANSWER_SECONDS = 0.5


class Health:
    def __init__(self, wake: asyncio.Event) -> None:
        self._wake = wake
        self.problem: str | None = "the targets have not answered yet"
        self._lost_since_commit = False
        self._failure, self._failing_until = "", 0.0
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
            self._lost_since_commit, self._failing_until = False, 0.0
        self._note_contact()

    def lost(self, problem: str) -> None:
        self.problem, self._lost_since_commit = problem, True
        self._note_contact()

    def failed(self, reason: str) -> None:
        """A request has failed though the targets answer, as one does that may be read but not written."""
        self._failure, self._failing_until = reason, time.monotonic() + FAILING_SECONDS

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
        if time.monotonic() < self._failing_until:
            raise Refusal(503, self._failure, RETRY)
        return web.json_response({"status": "ok"})

    def _is_stale(self) -> bool:
        return time.monotonic() - self._last_contact >= CHECK_SECONDS

    def _note_contact(self) -> None:
        self._last_contact, self._is_asked = time.monotonic(), False
        self._fresh.set()
