"""The requests that wait for a commit. Those that arrive during one commit are taken together."""

import asyncio
from contextlib import suppress

from jvrunner import ROWS_A_SECOND, Processor
from jvrunner.web import Refusal
from jvrunner_processors.streams.delivery import Delivery
from jvrunner_processors.streams.health import Health

SECONDS_AFTER_AN_OUTAGE = 10


class Backlog:
    def __init__(self, source: Processor, health: Health, wake: asyncio.Event) -> None:
        self._source, self._health, self._wake = source, health, wake
        self._waiting: dict[Delivery, None] = {}
        self._taken: list[Delivery] = []
        self.is_closed = False

    def __bool__(self) -> bool:
        return bool(self._waiting)

    async def deliver(self, delivery: Delivery) -> dict[str, object]:
        """Returns the report for its sender, or raises `Refusal`."""
        if self.is_closed:
            delivery.fail("the pipeline is stopping")
        else:
            self._waiting[delivery] = None
            self._wake.set()
        if self._health.is_degraded:
            await self._wait_briefly(delivery)
        await delivery.answered.wait()
        if delivery.failure and not delivery.is_counted:
            self._source.skip_input(delivery.failure, quiet=True)
        if isinstance(delivery.answer, Refusal):
            raise delivery.answer
        assert delivery.answer is not None
        return delivery.answer

    def take(self) -> list[Delivery]:
        self._taken, self._waiting = list(self._waiting), {}
        return self._taken

    def close(self) -> None:
        """Accept no more. What waits can still be taken."""
        self.is_closed = True
        self._wake.set()

    def fail(self, reason: str) -> None:
        """Answer all that have no answer yet."""
        for delivery in (*self._taken, *self._waiting):
            delivery.fail(reason)
        self._taken, self._waiting = [], {}

    async def _wait_briefly(self, delivery: Delivery) -> None:
        """The runner gives a target that has been frozen ever more time, and a sender should not sit through that."""
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_AFTER_AN_OUTAGE + delivery.rows / ROWS_A_SECOND):
                await delivery.answered.wait()
        if self._health.is_degraded:
            self._waiting.pop(delivery, None)
            delivery.fail(self._health.problem or "a target gives no answer")
