"""The reader that a processor gets in place of rdfc-runner's, which drops what comes while nobody listens."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

import rdfc_runner

_Message = bytes | AsyncIterator[bytes]


class _Queue(asyncio.Queue[_Message | None]):
    """A message is processed only once the next is asked for: a loop may also be left because it has failed."""

    _has_given = False

    async def next(self) -> _Message | None:
        self._finish()
        message = await self.get()
        self._has_given = True
        if message is None:
            self.put_nowait(None)  # For any later loop.
        return message

    def discard(self) -> None:
        self._finish()
        while not self.empty():
            self.get_nowait()
            self.task_done()

    def _finish(self) -> None:
        if self._has_given:
            self._has_given = False
            self.task_done()


class Reader:
    """It listens from the start, and each loop goes on where the last one was left."""

    def __init__(self, reader: Any) -> None:
        self.uri = reader.uri
        self.has_ended = False
        self._idle: _Queue | None = _Queue()
        self._queues = [self._idle]
        self._handing_out = asyncio.create_task(self._hand_out(reader.anys()))

    def anys(self) -> "_Loop":
        return self._loop(_as_any)

    def streams(self) -> "_Loop":
        return self._loop(_as_stream)

    def buffers(self) -> "_Loop":
        return self._loop(_as_buffer)

    def strings(self) -> "_Loop":
        return self._loop(_as_string)

    async def has_more(self) -> bool:
        """Waits for another message, or for the end."""
        if self.has_ended:
            return False
        following = await asyncio.gather(*(queue.next() for queue in self._queues))
        return any(message is not None for message in following)

    def _loop(self, convert: Callable[[_Message], Awaitable[Any]]) -> "_Loop":
        if self._idle is None:
            self._queues.append(_Queue())
        self._idle = None
        return _Loop(self, self._queues[-1], convert)

    def release(self, queue: _Queue) -> None:
        if self._queues == [queue]:
            self._idle = queue
        else:
            self._queues.remove(queue)
            queue.discard()

    async def _hand_out(self, messages: AsyncIterator[dict[str, Any]]) -> None:
        async for each in messages:
            message = each["buffer"] if "buffer" in each else await _begun(each["stream"])
            if len(self._queues) > 1:
                message = await _as_buffer(message)
            for queue in (queues := self._queues[:]):
                queue.put_nowait(message)
            for queue in queues:
                await queue.join()
        for queue in self._queues:
            queue.put_nowait(None)


rdfc_runner.Reader.register(Reader)


class _Loop:
    """No generator, since Python closes one only some time after its loop is left."""

    def __init__(self, reader: Reader, queue: _Queue, convert: Callable[..., Any]) -> None:
        self._reader, self._queue, self._convert = reader, queue, convert

    def __aiter__(self) -> "_Loop":
        return self

    async def __anext__(self) -> Any:
        message = await self._queue.next()
        if message is None:
            self._reader.has_ended = True
            raise StopAsyncIteration
        return await self._convert(message)

    def __del__(self) -> None:
        with suppress(RuntimeError):  # The event loop has closed.
            self._reader.release(self._queue)


async def _begun(stream: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The runner repeats for ever a first chunk that comes before it is asked for."""
    return _chunks(await anext(stream, b""), stream)


async def _chunks(first: bytes, rest: AsyncIterator[bytes] | None = None) -> AsyncIterator[bytes]:
    yield first
    if rest:
        async for chunk in rest:
            yield chunk


async def _as_any(message: _Message) -> dict[str, _Message]:
    return {"buffer" if isinstance(message, bytes) else "stream": message}


async def _as_stream(message: _Message) -> AsyncIterator[bytes]:
    return _chunks(message) if isinstance(message, bytes) else message


async def _as_buffer(message: _Message) -> bytes:
    return message if isinstance(message, bytes) else b"".join([chunk async for chunk in message])


async def _as_string(message: _Message) -> str:
    return (await _as_buffer(message)).decode()
