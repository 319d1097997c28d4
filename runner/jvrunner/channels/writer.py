"""The end of a channel that a processor writes."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Protocol

from jvrunner.channels.batch_size import BatchSize
from jvrunner.channels.inbox import CAPACITY
from jvrunner.channels.messages import FIXED, OVERHEAD, SIZED, Mark, Packet, is_batch, pack, snapshot

_MOST_AT_ONCE = CAPACITY // OVERHEAD // 4


class Outlet(Protocol):
    """Where one channel from a writer leads."""

    @property
    def closed(self) -> bool: ...
    @property
    def space(self) -> int: ...
    async def room(self) -> None: ...
    def put(self, packet: Packet) -> None: ...
    def mark(self, mark: Mark) -> None: ...
    def end(self) -> None: ...
    def abort(self, reason: str) -> None: ...


class Unwanted(BaseException):
    """Ends a processor whose output nobody reads any more. `except Exception` lets it through."""


class Writer:
    """Sends each message to every channel that is wired to it. It closes when the processor's `run` returns.

    Sending waits while a channel is full. A list or dict is copied as it is sent, so it may be reused.
    """

    def __init__(self, outbox: "Outbox") -> None:
        self._outbox = outbox
        # The outbox's own methods, since one more call for each message would show.
        self.send = outbox.send
        self.send_many = outbox.send_many

    @property
    def wired(self) -> bool:
        """Whether it has a channel."""
        return self._outbox.wired

    @property
    def wanted(self) -> bool:
        """Whether anything still reads what is sent."""
        return self._outbox.wanted

    @property
    def contents(self) -> list[str | None]:
        """What its channels carry, each once, like "File". None stands for those that take any message."""
        return list(self._outbox.by_content)

    async def send_as(self, content: str | None, messages: Iterable[Any]) -> None:
        """Like `send_many`, to the channels that carry `content` only. Call it for each of `contents`."""
        await self._outbox.send_as(content, messages)

    def close(self) -> None:
        """End its channels before the processor's `run` returns."""
        self._outbox.end()


class Outbox:
    """The runner's side of a writer."""

    def __init__(self, on_unwanted: Callable[[], None] = lambda: None, *, traces_rows: bool = False) -> None:
        self.on_blocked: Callable[[], None] = lambda: None
        self.outlets: list[Outlet] = []
        self.by_content: dict[str | None, list[Outlet]] = {}
        self.count = 0
        self.tabular = False
        self.blocked = False
        self._on_unwanted, self._traces_rows = on_unwanted, traces_rows
        self._pending: list[Any] = []
        self._allowance = self._credit = 0
        """The weight that may be sent before the channels are checked for room again: in all, and still unused."""
        self._batch_size = BatchSize()
        self._error: Exception | None = None
        self._is_closed = False

    @property
    def wired(self) -> bool:
        return bool(self.outlets)

    @property
    def wanted(self) -> bool:
        return not all(outlet.closed for outlet in self.outlets)

    def connect(self, outlet: Outlet, content: str | None) -> None:
        self.outlets.append(outlet)
        self.by_content.setdefault(content, []).append(outlet)

    async def send(self, message: Any) -> None:
        kind = type(message)
        if kind in FIXED:
            weight = OVERHEAD
        elif kind in SIZED:
            weight = OVERHEAD + len(message)
        elif is_batch(message):
            return await self.send_many([message])
        else:
            message, size = snapshot(message)
            weight = OVERHEAD + size
        if self._credit <= 0:
            await self._next_slice()
        self._credit -= weight
        self._pending.append(message)
        return None

    async def send_many(self, messages: Iterable[Any]) -> None:
        """Like `send` for each, and much faster."""
        await self._send_to(self.outlets, messages)

    async def send_as(self, content: str | None, messages: Iterable[Any]) -> None:
        await self._send_to(self.by_content[content], messages)

    async def _send_to(self, outlets: list[Outlet], messages: Iterable[Any]) -> None:
        if isinstance(messages, str | bytes | dict) or is_batch(messages):
            raise TypeError(f"send_many takes a list of messages, not one {type(messages).__name__}")
        rest = iter(messages)
        while some := list(islice(rest, _MOST_AT_ONCE)):
            packet = pack(some)
            if packet.batches and not self._traces_rows:
                packet.messages = [_untraced(m) if is_batch(m) else m for m in packet.messages]
            await self._room()
            self._flush()
            self._deliver(packet, outlets)
            await asyncio.sleep(0)

    def mark(self, mark: Mark) -> None:
        if self._is_closed:
            return
        self._flush()
        self._check()
        for outlet in self.outlets:
            outlet.mark(mark)

    def discard(self) -> None:
        """Drop the messages that are not delivered yet, and any error from delivering them."""
        self._pending, self._allowance, self._credit = [], 0, 0
        if not self._is_closed:
            self._error = None

    def end(self) -> None:
        if self._is_closed:
            return
        self._flush()
        self._check()
        self._is_closed = True
        self._error = RuntimeError("the writer is closed: its processor has closed it, or its run() has returned")
        for outlet in self.outlets:
            outlet.end()

    def abort(self, reason: str) -> None:
        self._pending, self._credit, self._is_closed = [], 0, True
        self._error = RuntimeError(f"the writer is closed: {reason}")
        for outlet in self.outlets:
            outlet.abort(reason)

    async def _next_slice(self) -> None:
        """Deliver what was sent and let other tasks run. Then allow as much as fits the channels and one time slice."""
        if self._pending:
            await asyncio.sleep(0)
        await self._room()
        self._flush()
        space = min((outlet.space for outlet in self.outlets), default=CAPACITY)
        self._allowance = self._credit = min(space, self._batch_size.messages * OVERHEAD)
        self._batch_size.begin()
        # What has gathered is sent as soon as this task awaits anything.
        asyncio.get_running_loop().call_soon(self._flush)

    async def _room(self) -> None:
        self._check()
        for outlet in self.outlets:
            if outlet.space <= 0:
                self.blocked = True
                self.on_blocked()
                await outlet.room()
        self.blocked = False
        if self.wired and not self.wanted:
            self._on_unwanted()

    def _check(self) -> None:
        if self._error:
            raise self._error

    def _flush(self) -> None:
        messages, weight = self._pending, self._allowance - self._credit
        self._allowance = self._credit = 0
        if messages:
            self._pending = []
            self._batch_size.end(weight // OVERHEAD)
            try:
                self._deliver(Packet(messages, weight, mutable=weight > OVERHEAD * len(messages)), self.outlets)
            except Exception as error:  # This may be a callback of the loop, with nobody to raise to.
                self._error = error

    def _deliver(self, packet: Packet, outlets: list[Outlet]) -> None:
        # The same data may go out in several forms. The summary counts in the unit of the first channel.
        if outlets[:1] == self.outlets[:1]:
            self.count += packet.count
            self.tabular |= packet.batches > 0
        for outlet in outlets:
            outlet.put(packet if outlet is outlets[-1] else packet.copy())


def _untraced(batch: Any) -> Any:
    """A processor may have dropped or moved rows, which would leave them with the lines of others."""
    metadata = batch.schema.metadata or {}
    kept = {key: value for key, value in metadata.items() if not key.startswith(b"jvrunner.")}
    return batch if len(kept) == len(metadata) else batch.replace_schema_metadata(kept or None)
