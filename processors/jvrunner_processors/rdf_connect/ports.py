"""The two ends of a channel that a runner has: an inlet takes messages to it, and an outlet brings them from it."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from jvrunner import Fatal
from jvrunner_processors.rdf_connect.grpc import Call
from jvrunner_processors.rdf_connect.protocol import Chunk, StreamControl, StreamPart, ToRunner
from jvrunner_processors.rdf_connect.waiting import Waiting

CHUNK_BYTES = 2**21
_LARGEST_WHOLE_BYTES = 3 * 2**20
"""Anything larger is streamed, since a runner dies of receiving more than 4 MiB at once.

So no chunk is under 1 MiB either. Python's runner repeats for ever one that overtakes its own request for it.
"""
_WINDOW_BYTES = 2**22
_WINDOW_SECONDS = 0.2
"""A processor is sent about this much work ahead, so that what it has read is not far from what it has handled."""


class Inlet(Waiting):
    """A message is sent whole, or written in parts and then ended."""

    def __init__(self, channel: str, tell: Callable[[Any], None], numbers: Iterator[int]) -> None:
        super().__init__()
        self._channel, self._tell, self._numbers = channel, tell, numbers
        self._window = self.largest_window = 1
        """How many messages may be under way."""
        self.is_closed = False
        self.is_cancelled = False
        self.unprocessed: dict[int, tuple[int, float]] = {}
        """The size of each message that is under way, and when it was sent, by its number."""
        self.after_processed: Callable[[], None] = lambda: None
        self._bytes_under_way = 0
        self._parts: bytearray | None = None
        self._stream_number: int | None = None
        self._stream: Call | None = None

    async def send(self, data: bytes) -> None:
        if len(data) > _LARGEST_WHOLE_BYTES:
            await self.write(data)
            await self.end_message()
            return
        number = self._number(len(data))
        self._tell(ToRunner(message={"number": number, "channel": self._channel, "data": data}))
        await self.until(self._has_room)

    async def write(self, data: bytes) -> None:
        if self._parts is None:
            self._parts = bytearray()
        for start in range(0, len(data), CHUNK_BYTES):
            self._parts += data[start : start + CHUNK_BYTES]
            if len(self._parts) > _LARGEST_WHOLE_BYTES:
                await self._send_chunk(bytes(self._parts[:CHUNK_BYTES]))
                del self._parts[:CHUNK_BYTES]

    async def end_message(self) -> None:
        """Does nothing if none is being written."""
        rest, self._parts = self._parts, None
        if rest is None:
            return
        if self._stream_number is None:
            await self.send(bytes(rest))
            return
        await self._send_chunk(bytes(rest))
        if self._stream:
            self._stream.finish()
        await self.all_processed()
        self._stream = self._stream_number = None

    async def all_processed(self) -> None:
        await self.until(lambda: not self.unprocessed)

    async def close(self) -> None:
        # In Python's runner, a close overtakes the messages before it.
        await self.all_processed()
        self.is_closed = True
        self._tell(ToRunner(close={"channel": self._channel}))

    def on_processed(self, number: int) -> None:
        if number not in self.unprocessed:
            return
        size, sent_at = self.unprocessed.pop(number)
        self.after_processed()
        self._bytes_under_way -= size
        step = 1 if time.monotonic() - sent_at < _WINDOW_SECONDS else -1
        self._window = max(1, min(self._window + step, self.largest_window))
        if self._stream and number == self._stream_number:
            self._stream.end_input()  # It may have gone on without reading all of the message.
        self.notify()

    def on_cancelled(self) -> None:
        self.is_cancelled = True
        self.notify()

    def offer_stream(self, number: int, call: Call) -> None:
        if number == self._stream_number:
            self._stream = call
            self.notify()

    def _has_room(self) -> bool:
        return len(self.unprocessed) < self._window and self._bytes_under_way < _WINDOW_BYTES

    def _number(self, size: int) -> int:
        number = next(self._numbers) % 2**32
        self.unprocessed[number] = size, time.monotonic()
        self._bytes_under_way += size
        return number

    async def _send_chunk(self, data: bytes) -> None:
        if self._stream_number is None:
            # A stream has a call of its own, so only waiting keeps it in order with other messages.
            await self.all_processed()
            self._stream_number = self._number(0)
            self._tell(ToRunner(stream={"number": self._stream_number, "channel": self._channel}))
            await self.until(lambda: self._stream or not self.unprocessed)
        if self._stream and self.unprocessed:
            self._stream.send(Chunk(data=data))
            await anext(self._stream, None)


class Outlet(Waiting):
    """`async for` gives lists of whole messages, and for each streamed one its chunks, until the channel closes.

    The writer learns that they are processed when the next are asked for.
    """

    def __init__(self, channel: str, tell: Callable[[Any], None]) -> None:
        super().__init__()
        self._channel, self._tell = channel, tell
        self.is_closed = False
        self._arrivals: deque[tuple[int, bytes | Call]] = deque()
        self.received = self._taken = self._processed = 0
        self._limit: int | None = None
        """While it is paused: how many messages it gives in all."""

    async def __aiter__(self) -> AsyncIterator[list[bytes] | AsyncIterator[bytes]]:
        while True:
            await self.until(lambda: self._may_take() or self.has_ended)
            if self.has_ended:
                return
            number, first = self._take()
            numbers = [number]
            if isinstance(first, Call):
                yield _chunks(first)
            else:
                messages = [first]
                while self._may_take() and isinstance(data := self._arrivals[0][1], bytes):
                    numbers.append(self._take()[0])
                    messages.append(data)
                yield messages
            for number in numbers:
                self._tell(ToRunner(processed={"number": number, "channel": self._channel}))
            self._processed = self._taken
            self.notify()

    @property
    def has_ended(self) -> bool:
        return self.is_closed and self._processed == self.received

    async def pause(self) -> None:
        """Returns once what has arrived is processed. What arrives later waits for `resume`."""
        self._limit = limit = self.received
        self.notify()
        await self.until(lambda: self._processed >= limit)

    def resume(self) -> None:
        self._limit = None
        self.notify()

    def on_message(self, number: int, content: bytes | Call) -> None:
        self._arrivals.append((number, content))
        self.received += 1
        self.notify()

    def on_close(self) -> None:
        self.is_closed = True
        self.notify()

    def _may_take(self) -> bool:
        return self._taken < (self.received if self._limit is None else self._limit)

    def _take(self) -> tuple[int, bytes | Call]:
        self._taken += 1
        return self._arrivals.popleft()


async def _chunks(call: Call) -> AsyncIterator[bytes]:
    count = 0
    call.send(StreamControl(chunk=count))
    async for part in call:
        yield StreamPart.FromString(part).chunk.data
        count += 1
        call.send(StreamControl(chunk=count))
    if not call.is_complete:
        # If its runner has died, that tells more, and cancels this task.
        await asyncio.sleep(2)
        raise Fatal("a message that it was streaming broke off")
    call.finish()
