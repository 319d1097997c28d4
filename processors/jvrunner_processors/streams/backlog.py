"""The requests that wait for a commit. Those that arrive during one commit share the next."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

import pyarrow as pa

from jvrunner import Rejection
from jvrunner.web import Refusal
from jvrunner_processors.streams.receipts import Receipt, Receipts

RETRY = {"Retry-After": "1"}


@dataclass(eq=False)
class Delivery:
    batches: list[pa.RecordBatch]
    rejections: list[Rejection]
    receipt: Receipt | None
    settled: asyncio.Event = field(default_factory=asyncio.Event)
    committed: bool = False


class Backlog:
    def __init__(self, receipts: Receipts) -> None:
        self._receipts = receipts
        self._waiting: deque[Delivery] = deque()
        self._taken: list[Delivery] = []
        self._by_key: dict[str, Delivery] = {}
        self._arrived = asyncio.Event()
        self._closed = False

    async def deliver(self, delivery: Delivery) -> bool:
        """Returns once its rows are committed: True if by this request, False if by an earlier with its key."""
        receipt, first = delivery.receipt, delivery
        if receipt:
            first = self._by_key.get(receipt.key, delivery)
            stored = self._receipts.body_of(receipt.key)
            if receipt != first.receipt or stored not in (None, receipt.body):
                raise Refusal(422, "this Idempotency-Key has been used for another body; nothing was stored")
            if stored and not self._receipts.is_partial(receipt):
                return False
        if first is delivery:
            self._add(delivery)
        await first.settled.wait()
        if not first.committed:
            raise Refusal(503, "the pipeline failed; send this again with the same Idempotency-Key", RETRY)
        return first is delivery

    async def take(self) -> list[Delivery]:
        """What to commit next. Empty once it is closed and nothing waits."""
        while not (self._waiting or self._closed):
            self._arrived.clear()
            await self._arrived.wait()
        taken, waiting = self._taken, self._waiting
        while waiting and not (taken and (self._goes_alone(taken[0]) or self._goes_alone(waiting[0]))):
            taken.append(waiting.popleft())
        return taken

    def confirm(self) -> None:
        """What was taken is committed."""
        for delivery in self._taken:
            delivery.committed = True
            delivery.settled.set()
            if delivery.receipt:
                self._receipts.add(delivery.receipt)
                del self._by_key[delivery.receipt.key]
        self._taken = []

    def close(self) -> None:
        """Accept no more. What waits can still be taken."""
        self._closed = True
        self._arrived.set()

    def abandon(self) -> None:
        self.close()
        for delivery in (*self._taken, *self._waiting):
            delivery.settled.set()

    def _add(self, delivery: Delivery) -> None:
        if self._closed:
            raise Refusal(503, "the pipeline is stopping; nothing was stored", RETRY)
        if delivery.receipt:
            self._by_key[delivery.receipt.key] = delivery
        self._waiting.append(delivery)
        self._arrived.set()

    def _goes_alone(self, delivery: Delivery) -> bool:
        """A target skips a transaction only as a whole."""
        return delivery.receipt is not None and self._receipts.is_partial(delivery.receipt)
