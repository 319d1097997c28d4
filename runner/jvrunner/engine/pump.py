"""Runs blocking, iterator-shaped code in a thread between two channels."""

import asyncio
import threading
from collections.abc import AsyncIterable, Awaitable, Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any

_END = object()


class _Stopped(BaseException):
    """Unwinds the thread once nobody waits for it."""


async def pump(
    stage: Callable[[Iterator[Any]], Iterable[Any]],
    source: AsyncIterable[Any] | None,
    emit: Callable[[Any], Awaitable[None]],
) -> None:
    """The thread asks this task to read and to send, so channels see one task and cancelling reaches both."""
    loop = asyncio.get_running_loop()
    requests: asyncio.Queue[tuple[Callable[[], Awaitable[Any]], Future[Any]] | None] = asyncio.Queue()
    stopped: Future[None] = Future()
    finished: Future[None] = Future()

    def ask(work: Callable[[], Awaitable[Any]]) -> Any:
        answer: Future[Any] = Future()
        loop.call_soon_threadsafe(requests.put_nowait, (work, answer))
        wait([answer, stopped], return_when=FIRST_COMPLETED)
        if not answer.done():
            raise _Stopped
        return answer.result()

    def incoming() -> Iterator[Any]:
        if source is not None:
            messages = aiter(source)
            while (message := ask(lambda: anext(messages, _END))) is not _END:
                yield message

    def work() -> None:
        try:
            _drain(stage(incoming()), lambda item: ask(lambda: emit(item)))
            finished.set_result(None)
        except BaseException as error:
            finished.set_exception(error)
        with suppress(RuntimeError):  # The loop has closed, if this thread was given up.
            loop.call_soon_threadsafe(requests.put_nowait, None)

    # A daemon, because a read from a pipe or a terminal may never return.
    threading.Thread(target=work, daemon=True).start()
    try:
        while request := await requests.get():
            request[1].set_result(await request[0]())
        finished.result()
    finally:
        stopped.set_result(None)
        with suppress(TimeoutError):
            async with asyncio.timeout(2):
                while not finished.done():
                    await requests.get()


def _drain(items: Iterable[Any], send: Callable[[Any], None]) -> None:
    if isinstance(items, dict | str | bytes):
        raise TypeError(f"a stage yields its messages, but this one returned a {type(items).__name__}")
    try:
        for item in items:
            send(item)
    finally:
        if isinstance(items, Generator):
            items.close()
