"""rdfc-runner loads this in place of each processor, and this loads the processor. It runs in the runner's Python.

On its own, rdfc-runner hangs or exits 0 when a processor raises, and loses messages when two writes overlap or
nobody listens yet. This reports to jvrunner through the log, and keeps the runner alive until its standard input ends.
"""

import asyncio
import gc
import importlib
import json
import logging
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakSet

import rdfc_runner
from rdfc_runner.types import AttrDict

_Message = bytes | AsyncIterator[bytes]

_RDFC = "https://w3id.org/rdf-connect#"
_LOG = logging.getLogger("rdfc")
_HANDLERS = list(_LOG.handlers)
_one_write_at_a_time = asyncio.Lock()
_dismissed = asyncio.Event()
"""Set when jvrunner has no more use for the runner."""
_current: ContextVar["Wrapper"] = ContextVar("processor")


class Wrapper:
    def __init__(self, given: dict[str, Any]) -> None:
        self._details = json.loads(given.pop("details"))
        self._ports = {key: _Reader(port) if key.startswith("Reader") else port for key, port in given.items()}
        self._readers = [port for port in self._ports.values() if isinstance(port, _Reader)]
        writers = [port for key, port in given.items() if key.startswith("Writer")]
        self._unclosed = {port.uri: port for port in writers if port.uri not in self._details["unwired"]}
        self._has_started = asyncio.Event()
        self.tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        """Those that the processor has started."""
        for port in given.values():
            port.notify_orchestrator = self._in_turn(port.notify_orchestrator)
        self._report("loaded")

    async def init(self) -> None:
        config, arguments = self._details["config"], self._details["arguments"]
        async with self._phase("while loading"):
            _prepare_process()
            kind = getattr(importlib.import_module(config["module_path"]), config["clazz"])
        async with self._phase("in init"):
            given = {key: self._resolved(value) for key, value in arguments.items() if not key.startswith("@")}
            self._processor = kind(AttrDict(given))
            await self._processor.init()

    async def transform(self) -> None:
        # Apart, since the runner would wait for it even after it is dismissed.
        self._transforming = asyncio.create_task(self._transform())

    async def produce(self) -> None:
        self._has_started.set()
        working = asyncio.create_task(self._work())
        await _dismissed.wait()
        working.cancel()

    def fail(self, when: str, error: BaseException) -> None:
        self._report("failed", f"{when}: {_described(error)}")

    def _report(self, event: str, text: str = "") -> None:
        line = json.dumps({"iri": self._details["iri"], "event": event, "text": text})
        # Past the logger, which a processor may have set up anew.
        for handler in _HANDLERS:
            handler.emit(logging.makeLogRecord({"name": "rdfc", "levelname": "ERROR", "msg": f"\0jvrunner {line}"}))

    async def _transform(self) -> None:
        async with self._phase("in transform"):
            await self._processor.transform()

    async def _work(self) -> None:
        async with self._phase("in produce"):
            await self._processor.produce()
        await self._transforming
        async with self._phase("in a task"):
            await self._await_tasks()
        for writer in list(self._unclosed.values()):
            self._report("warning", "it has ended without closing a writer")
            await writer.close()
        self._report("finished")

    async def _await_tasks(self) -> None:
        """It may have left its work to tasks, or have forgotten to close a writer."""
        while self._unclosed or not all(reader.has_ended for reader in self._readers):
            if all(task.done() for task in self.tasks) and not (self._details["endless"] and self._unclosed):
                gc.collect()  # A task that has failed is to blame only if the processor still has it.
                for task in list(self.tasks):
                    if not task.cancelled():
                        task.result()
                return
            await asyncio.sleep(0.01)

    @asynccontextmanager
    async def _phase(self, when: str) -> AsyncIterator[None]:
        token = _current.set(self)
        try:
            yield
        except BaseException as error:
            if _dismissed.is_set():
                raise
            self.fail(when, error)
            await asyncio.Future()
        _current.reset(token)

    def _in_turn(self, write: Callable[[Any], Awaitable[None]]) -> Callable[[Any], Awaitable[None]]:
        initializing = asyncio.current_task()

        async def write_in_turn(message: Any) -> None:
            # Until the start, the task that initializes processors also writes by itself, and not in turn.
            if asyncio.current_task() is not initializing:
                await self._has_started.wait()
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


class _Reader:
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


rdfc_runner.Reader.register(_Reader)


class _Loop:
    """No generator, since Python closes one only some time after its loop is left."""

    def __init__(self, reader: _Reader, queue: _Queue, convert: Callable[..., Any]) -> None:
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


@cache
def _prepare_process() -> None:
    loop = asyncio.get_running_loop()

    def dismiss() -> None:
        loop.remove_reader(0)
        _dismissed.set()

    loop.add_reader(0, dismiss)
    loop.set_task_factory(_tracked_task)
    loop.set_exception_handler(_on_unhandled)
    # The runner would send several lines of log for each message, which takes as long as the message.
    _LOG.addFilter(lambda record: record.levelno > logging.DEBUG)


def _tracked_task(loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(work, loop=loop, **options)
    if wrapper := _current.get(None):
        wrapper.tasks.add(task)
    return task


def _on_unhandled(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    wrapper = _current.get(None)
    if wrapper and isinstance(context.get("future"), asyncio.Task) and not _dismissed.is_set():
        wrapper.fail("in a task", context["exception"])
    else:
        loop.default_exception_handler(context)


def _described(error: BaseException) -> str:
    """The error, and then the processor's part of its traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    return "".join([*traceback.format_exception_only(error), *traceback.format_list(own)]).rstrip()
