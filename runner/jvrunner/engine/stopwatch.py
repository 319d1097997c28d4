"""Measures how long each processor works, and tells which one blocks the event loop. Only a watched run pays for it.

A task runs in steps, from one `await` that suspends it to the next. A processor works during the steps of its tasks.
It also works between them, in a thread or at the far end of a request, unless it waits for the rest of the pipeline.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter_ns
from typing import Any

_SECOND = 10**9
_LONG_STEP = _SECOND // 7
# A wait that ends in one round of the loop is noticed in the next, and its task goes on in the third.
_ROUNDS_TO_WAKE = 3

_owner: ContextVar["Stopwatch | None"] = ContextVar("owner", default=None)


@contextmanager
def working() -> Iterator[None]:
    """Within the block, the calling processor works even if another of its tasks waits for input."""
    owner = _owner.get()
    if owner:
        owner.jobs += 1
    try:
        yield
    finally:
        if owner:
            owner.jobs -= 1


class Stopwatch:
    """Of one processor. It is read from any thread."""

    def __init__(self, is_working: Callable[[], bool]) -> None:
        self.jobs = 0
        self._is_working = is_working
        self._loop = _TimedLoop()
        self._worked = 0
        """In nanoseconds like all times here, up to the start of the step under way or else the end of the last."""
        self._paused_at = self._held_at_pause = 0
        self._works_between_steps = False
        self._blocking_until = 0

    def start(self) -> None:
        """Time the tasks that the calling task creates from now on, and those that they create."""
        loop = asyncio.get_running_loop()
        if isinstance(shared := loop.get_task_factory(), _TimedLoop):
            self._loop = shared
        else:
            loop.set_task_factory(self._loop)
        _owner.set(self)

    def stop(self) -> None:
        with self._loop.lock:
            self._worked = self._worked_by(perf_counter_ns())
            self._works_between_steps = False

    @property
    def seconds(self) -> float:
        with self._loop.lock:
            return self._worked_by(perf_counter_ns()) / _SECOND

    @property
    def is_blocking(self) -> bool:
        """Whether it is in a long step, or was within the last second."""
        with self._loop.lock:
            now = perf_counter_ns()
            is_in_long_step = self._loop.holder is self and now - self._loop.since > _LONG_STEP
            return is_in_long_step or now < self._blocking_until

    def step(self, resume: Callable[..., Any], *arguments: Any) -> Any:
        loop = self._loop
        with loop.lock:
            began = perf_counter_ns()
            self._worked = self._worked_by(began)
            loop.hold(self, began)
        try:
            return resume(*arguments)
        finally:
            with loop.lock:
                now = perf_counter_ns()
                loop.release(now)
                self._worked += now - began
                self._paused_at, self._held_at_pause = now, loop.held
                self._works_between_steps = self.jobs > 0 or self._is_working()
                if now - began > _LONG_STEP:
                    self._blocking_until = now + _SECOND

    def _worked_by(self, now: int) -> int:
        loop = self._loop
        if loop.holder is self:
            return self._worked + now - loop.since
        if not self._works_between_steps:
            return self._worked
        # Without this, whoever shares the loop with a blocking processor would seem as slow as that is.
        kept_waiting = loop.held_by(now) - max(self._held_at_pause, loop.held_at_rounds[0])
        return self._worked + now - self._paused_at - kept_waiting


class _TimedLoop:
    """An event loop's task factory. It knows who holds the loop, and for how many nanoseconds all have held it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holder: Stopwatch | None = None
        self.since = self.held = 0
        self.held_at_rounds = deque([0], maxlen=_ROUNDS_TO_WAKE)
        self._expects_round = False

    def __call__(self, loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> asyncio.Task[Any]:
        owner = _owner.get()
        return asyncio.Task(_Timed(work, owner) if owner and asyncio.iscoroutine(work) else work, loop=loop, **options)

    def hold(self, holder: Stopwatch, now: int) -> None:
        self.holder, self.since = holder, now
        if not self._expects_round:
            self._expects_round = True
            asyncio.get_running_loop().call_soon(self._begin_round)

    def release(self, now: int) -> None:
        self.held, self.holder = self.held_by(now), None

    def held_by(self, now: int) -> int:
        return self.held + now - self.since if self.holder else self.held

    def _begin_round(self) -> None:
        self._expects_round = False
        self.held_at_rounds.append(self.held)


class _Timed(Coroutine[Any, Any, Any]):
    def __init__(self, work: Coroutine[Any, Any, Any], stopwatch: Stopwatch) -> None:
        self._work, self._stopwatch = work, stopwatch

    def send(self, value: Any) -> Any:
        return self._stopwatch.step(self._work.send, value)

    def throw(self, *error: Any) -> Any:
        return self._stopwatch.step(self._work.throw, *error)

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, Any, Any]:
        return self._work.__await__()

    def __getattr__(self, name: str) -> Any:
        """Libraries like anyio inspect the coroutine of a task."""
        return getattr(self._work, name)
