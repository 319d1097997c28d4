"""rdfc-runner loads this in place of each processor, and this loads the processor. It runs in the runner's Python.

On its own, rdfc-runner hangs or exits 0 when a processor raises, and loses messages when two writes overlap or
nobody listens yet. This reports to jvrunner through the log, and keeps the runner alive until its standard input ends.
"""

import asyncio
import importlib
import json
import logging
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import rdfc_runner
from rdfc_runner.types import AttrDict

_Message = bytes | AsyncIterator[bytes]

_RDFC = "https://w3id.org/rdf-connect#"
_LOG = logging.getLogger("rdfc")
_HANDLERS = list(_LOG.handlers)
_one_write_at_a_time = asyncio.Lock()
_current: ContextVar["Wrapper"] = ContextVar("processor")


class Wrapper:
    def __init__(self, given: dict[str, Any]) -> None:
        self._details = json.loads(given.pop("details"))
        self._ports = {key: _Reader(port) if key.startswith("Reader") else port for key, port in given.items()}
        self._readers = [port for port in self._ports.values() if isinstance(port, _Reader)]
        self._unclosed = {port.uri: port for key, port in given.items() if key.startswith("Writer")}
        self._has_started = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        """Those that the processor has started, and that are running or have failed."""
        for port in given.values():
            port.notify_orchestrator = self._in_turn(port.notify_orchestrator)
        self._dismissed = _prepare_process()
        self._report("loaded")

    async def init(self) -> None:
        config, arguments = self._details["config"], self._details["arguments"]

        async def load() -> None:
            self._kind = getattr(importlib.import_module(config["module_path"]), config["clazz"])

        async def init() -> None:
            self._processor = self._kind(
                AttrDict({key: self._resolved(each) for key, each in arguments.items() if key[0] != "@"})
            )
            await self._processor.init()

        await self._phase("while loading", load)
        await self._phase("in init", init)

    async def transform(self) -> None:
        self._transforming = asyncio.create_task(self._phase("in transform", lambda: self._processor.transform()))

    async def produce(self) -> None:
        self._has_started.set()
        working = asyncio.create_task(self._work())
        await self._dismissed.wait()
        working.cancel()

    def track(self, task: asyncio.Task[Any]) -> None:
        def forget(task: asyncio.Task[Any]) -> None:
            if task.cancelled() or not task.exception():
                self._tasks.discard(task)

        self._tasks.add(task)
        task.add_done_callback(forget)

    def _report(self, event: str, text: str = "") -> None:
        line = json.dumps({"iri": self._details["iri"], "event": event, "text": text})
        # Past the logger, which a processor may have set up anew.
        for handler in _HANDLERS:
            handler.emit(logging.makeLogRecord({"name": "rdfc", "levelname": "ERROR", "msg": f"\0jvrunner {line}"}))

    async def _work(self) -> None:
        await self._phase("in produce", lambda: self._processor.produce())
        await self._transforming
        await self._phase("in a task", self._await_tasks)
        for writer in list(self._unclosed.values()):
            self._report("warning", "it has ended without closing a writer")
            await writer.close()
        self._report("finished")

    async def _await_tasks(self) -> None:
        """It may have left its work to tasks, or have forgotten to close a writer."""
        while self._unclosed or not all(reader.has_ended for reader in self._readers):
            if any(not task.done() for task in self._tasks) or (self._details["endless"] and self._unclosed):
                await asyncio.sleep(0.01)
                continue
            for task in self._tasks:
                await task
            return

    async def _phase(self, when: str, work: Callable[[], Awaitable[None]]) -> None:
        token = _current.set(self)
        try:
            await work()
        except BaseException as error:
            if self._dismissed.is_set():
                raise
            self._report("failed", f"{when}: {_described(error)}")
            await asyncio.Future()
        _current.reset(token)

    def _in_turn(self, write: Callable[[Any], Awaitable[None]]) -> Callable[[Any], Awaitable[None]]:
        async def write_in_turn(message: Any) -> None:
            await self._has_started.wait()  # Until then the runner writes by itself, and not in turn.
            async with _one_write_at_a_time:
                await write(message)
            if message.HasField("close"):
                self._unclosed.pop(message.close.channel, None)

        return write_in_turn

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._resolved(each) for each in value]
        if not isinstance(value, dict):
            return value
        port = f"{str(value.get('@type')).removeprefix(_RDFC)} {value.get('@id')}"
        return self._ports.get(port) or AttrDict({key: self._resolved(each) for key, each in value.items()})


class _Reader:
    """It listens from the start, and each loop goes on where the last one was left."""

    def __init__(self, reader: Any) -> None:
        self.uri = reader.uri
        self.has_ended = False
        self._idle: asyncio.Queue[_Message | None] | None = asyncio.Queue()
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

    def _loop(self, convert: Callable[[_Message], Awaitable[Any]]) -> "_Loop":
        if self._idle is None:
            self._queues.append(asyncio.Queue())
        self._idle = None
        return _Loop(self, self._queues[-1], convert)

    def release(self, queue: asyncio.Queue[_Message | None]) -> None:
        if self._queues == [queue]:
            self._idle = queue
            return
        self._queues.remove(queue)
        while not queue.empty():
            queue.get_nowait()
            queue.task_done()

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


rdfc_runner.Reader.register(_Reader)


class _Loop:
    """No generator, since Python closes one only some time after its loop is left."""

    def __init__(self, reader: _Reader, queue: asyncio.Queue[_Message | None], convert: Callable[..., Any]) -> None:
        self._reader, self._queue, self._convert = reader, queue, convert
        self._has_taken = False

    def __aiter__(self) -> "_Loop":
        return self

    async def __anext__(self) -> Any:
        self._finish_message()
        if (self._reader.has_ended and self._queue.empty()) or (message := await self._queue.get()) is None:
            self._reader.has_ended = True
            raise StopAsyncIteration
        self._has_taken = True
        return await self._convert(message)

    def __del__(self) -> None:
        with suppress(RuntimeError):  # The event loop has closed.
            self._finish_message()
            self._reader.release(self._queue)

    def _finish_message(self) -> None:
        if self._has_taken:
            self._has_taken = False
            self._queue.task_done()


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


@cache
def _prepare_process() -> asyncio.Event:
    """Returns what is set when jvrunner has no more use for the runner."""
    loop, dismissed = asyncio.get_running_loop(), asyncio.Event()

    def dismiss() -> None:
        loop.remove_reader(0)
        dismissed.set()

    loop.add_reader(0, dismiss)
    loop.set_task_factory(_tracked_task)
    # The runner would send several lines of log for each message, which takes as long as the message.
    _LOG.addFilter(lambda record: record.levelno > logging.DEBUG)
    return dismissed


def _tracked_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(work, loop=loop, **options)
    if wrapper := _current.get(None):
        wrapper.track(task)
    return task


def _described(error: BaseException) -> str:
    """The error, and then the processor's part of its traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    own = [frame for frame in frames if "importlib" not in frame.filename]
    return "".join([*traceback.format_exception_only(error), *traceback.format_list(own)]).rstrip()
