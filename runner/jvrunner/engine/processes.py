"""Hosts as child processes. Run as a module, this is the child.

Calls are pickled, over a socket pair that only parent and child hold. Messages never take this way.
"""

import asyncio
import os
import pickle
import signal
import socket
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from jvrunner.channels.inbox import tune_allocator
from jvrunner.diagnostics import InvalidPipeline
from jvrunner.engine.children import end_group, how_it_ended, start_child
from jvrunner.engine.remote import HostLost, ServedHost
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed
from jvrunner.planning import Plan


def _frame(value: object) -> bytes:
    body = pickle.dumps(value)
    return len(body).to_bytes(8) + body


async def start_process(name: str, plan: Plan, settings: Settings) -> "_ProcessConnection":
    ours, theirs = socket.socketpair()
    with theirs:
        reader, writer = await asyncio.open_connection(sock=ours)
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), name]
        process = await start_child(command, pass_fds=[theirs.fileno()])
    writer.write(_frame(sys.path) + _frame((name, plan, settings)))
    return _ProcessConnection(process, reader, writer)


class _ProcessConnection:
    def __init__(
        self, process: asyncio.subprocess.Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[tuple[Any, Exception | None]]] = {}
        self._listening = asyncio.create_task(self._listen())

    async def call(self, method: str, *arguments: object) -> Any:
        answer = self._waiting[number := next(self._numbers)] = asyncio.Future()
        if not self._listening.done():
            self._writer.write(_frame((number, method, arguments)))
        either: list[asyncio.Future[Any]] = [answer, self._listening]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            raise HostLost(f"{how_it_ended(await self._process.wait())} before its work was done")
        result, error = answer.result()
        if error:
            raise error
        return result

    async def kill(self) -> None:
        # Once its connection closes, a healthy child flushes what its processors printed and exits.
        self._writer.close()
        await end_group(self._process, patience=1)
        await self._listening

    async def _listen(self) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while size := int.from_bytes(await self._reader.readexactly(8)):
                number, *outcome = pickle.loads(await self._reader.readexactly(size))
                self._waiting.pop(number).set_result(tuple(outcome))


def _serve(connection: socket.socket, loop: asyncio.AbstractEventLoop) -> None:
    calls, sending = connection.makefile("rb"), threading.Lock()

    def receive() -> Any:
        return pickle.loads(calls.read(int.from_bytes(calls.read(8))))

    def answer(number: int, done: Future[Any]) -> None:
        error = RunFailed("the host stopped") if done.cancelled() else done.exception()
        if error and not isinstance(error, RunFailed | InvalidPipeline):
            error = RunFailed(f"the host failed: {error!r}")
        with sending, suppress(OSError):
            connection.sendall(_frame((number, None if error else done.result(), error)))

    try:
        with suppress(EOFError, ConnectionError):
            sys.path[:] = receive()
            host = ServedHost(loop, *receive())
            while True:
                number, method, arguments = receive()
                host.submit(method, *arguments).add_done_callback(partial(answer, number))
    finally:
        loop.call_soon_threadsafe(loop.stop)
        time_limit = threading.Timer(1, os.killpg, (0, signal.SIGKILL))
        time_limit.daemon = True
        time_limit.start()


def _main() -> None:
    tune_allocator()
    connection = socket.socket(fileno=int(sys.argv[1]))
    connection.set_inheritable(False)
    # A service manager signals every process at once, but stopping in good order is the parent's job.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    loop = asyncio.new_event_loop()
    threading.Thread(target=_serve, args=(connection, loop), daemon=True).start()
    loop.run_forever()
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


if __name__ == "__main__":
    _main()
