"""The thread on which a target's methods run."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from jvrunner.engine.commit.errors import Unavailable
from jvrunner.engine.stopwatch import working

T = TypeVar("T")


class Worker:
    def __init__(self, name: str, on_timeout: Callable[[], None]) -> None:
        self._on_timeout = on_timeout
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._overdue: Future[Any] | None = None
        self._deadlines: set[asyncio.Timeout] = set()
        # A daemon, so that a target that is frozen cannot keep the process from ending.
        threading.Thread(target=self._work, name=name, daemon=True).start()

    @property
    def frozen(self) -> bool:
        """Whether a job that has timed out is still running."""
        return self._overdue is not None and not self._overdue.done()

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Have `job` run after all earlier ones."""
        future: Future[T] = Future()
        self._jobs.put((job, future))
        return future

    async def run(self, job: Callable[[], T], seconds: float | None = None) -> T:
        if self.frozen:
            raise Unavailable("it still gives no answer")
        future, started = self.submit(job), time.monotonic()
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                self._deadlines.add(deadline)
                with working():
                    return await asyncio.wrap_future(future)
        except TimeoutError:
            if not deadline.expired():
                raise
        finally:
            self._deadlines.discard(deadline)
        self._overdue = future
        threading.Thread(target=self._interrupt, daemon=True).start()
        raise Unavailable(f"it gave no answer for {time.monotonic() - started:.0f} seconds")

    def shorten(self, seconds: float) -> None:
        """Give the jobs under way no more than `seconds` from now."""
        latest = asyncio.get_running_loop().time() + seconds
        for deadline in self._deadlines:
            if (due := deadline.when()) is not None and due > latest:
                deadline.reschedule(latest)

    def stop(self) -> None:
        self._jobs.put(None)

    def _interrupt(self) -> None:
        with suppress(Exception):
            self._on_timeout()

    def _work(self) -> None:
        while queued := self._jobs.get():
            job, future = queued
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)
            # A job holds its rows, which should not stay in memory until the next one comes.
            del queued, job, future
