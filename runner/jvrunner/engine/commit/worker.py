"""The thread on which a target's methods run."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

from jvrunner.engine.commit.errors import Unavailable

T = TypeVar("T")


class Worker:
    def __init__(self, name: str, on_timeout: Callable[[], None]) -> None:
        self._on_timeout = on_timeout
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._overdue: Future[Any] | None = None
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
        future = self.submit(job)
        try:
            async with asyncio.timeout(seconds) as deadline:
                return await asyncio.wrap_future(future)
        except TimeoutError:
            if not deadline.expired():
                raise
        self._overdue = future
        threading.Thread(target=self._interrupt, daemon=True).start()
        raise Unavailable(f"it gave no answer for {seconds:.0f} seconds")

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
