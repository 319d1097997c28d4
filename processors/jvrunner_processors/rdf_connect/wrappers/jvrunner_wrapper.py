"""rdfc-runner loads this in place of each processor, and this loads the processor. It runs in the runner's Python.

On its own, rdfc-runner hangs or exits 0 when a processor raises, and loses messages when two writes overlap or
nobody listens yet. This reports to jvrunner through the log, and keeps the runner alive until its standard input ends.
"""

import asyncio
import gc
import importlib
import json
import logging
import os
import threading
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakSet

from jvrunner_reader import Reader
from rdfc_runner.types import AttrDict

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
        self._ports = {key: Reader(port) if key.startswith("Reader") else port for key, port in given.items()}
        self._readers = [port for port in self._ports.values() if isinstance(port, Reader)]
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
        await asyncio.gather(*map(self._expect_end, self._readers))
        # Python tells of a failed task that nothing has awaited only once nothing refers to it.
        del self._processor
        gc.collect()
        self._report("finished")

    async def _expect_end(self, reader: Reader) -> None:
        if await reader.has_more():
            self._report("unread", reader.uri)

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


@cache
def _prepare_process() -> None:
    loop = asyncio.get_running_loop()

    def dismiss() -> None:
        loop.remove_reader(0)
        _dismissed.set()

    loop.add_reader(0, dismiss)
    loop.set_task_factory(_tracked_task)
    loop.set_exception_handler(_on_unhandled)
    threading.excepthook = _exit_with_thread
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


def _exit_with_thread(failure: threading.ExceptHookArgs) -> None:
    """Nothing tells whose thread it was, so the runner fails as a whole."""
    if failure.exc_type is not SystemExit:
        traceback.print_exception(failure.exc_value)
        os._exit(1)


def _described(error: BaseException) -> str:
    """The error, and then the processor's part of its traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    return "".join([*traceback.format_exception_only(error), *traceback.format_list(own)]).rstrip()
