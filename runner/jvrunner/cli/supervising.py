"""Sees a run through from the command line: signals, progress, and an end that never hangs."""

import asyncio
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from jvrunner.api import Options, coordinated
from jvrunner.cli.options import FAILED
from jvrunner.cli.terminal import Terminal
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.failures import stdout_is_closed
from jvrunner.engine.summary import RunFailed
from jvrunner.planning import Plan

_ABORT_SECONDS = 8
_EXIT_SECONDS = 1


async def supervise(plan: Plan, options: Options, terminal: Terminal) -> int:
    """Returns the exit code."""
    terminal.warn(plan.pipeline.warnings)
    try:
        async with coordinated(plan, options) as coordinator, terminal.watching(coordinator):
            run = asyncio.create_task(coordinator.run())
            signals = _Signals(coordinator, run, terminal)
            try:
                summary = await run
            except asyncio.CancelledError:
                failure = RunFailed(f"stopped by {signals.received[-1]}")
                failure.summary = coordinator.summary()
                raise failure from None
    except RunFailed as failure:
        terminal.failed(failure)
        # A thread that a processor left blocked would keep Python from exiting.
        _later(_EXIT_SECONDS, lambda: os._exit(FAILED))
        return FAILED
    finally:
        _release_stdout()
    terminal.finished(summary)
    return 0


class _Signals:
    """Ctrl-C and SIGTERM drain an endless run and abort a finite one. Each further signal hurries it."""

    def __init__(self, coordinator: Coordinator, run: asyncio.Task[object], terminal: Terminal) -> None:
        self._coordinator, self._run, self._terminal = coordinator, run, terminal
        self._loop = asyncio.get_running_loop()
        self.received: list[str] = []
        for stop in (signal.SIGINT, signal.SIGTERM):
            # Not the loop's handlers: these must work while a processor keeps the loop busy.
            signal.signal(stop, self._handle)

    def _handle(self, number: int, _: object) -> None:
        self.received.append("Ctrl-C" if number == signal.SIGINT else "SIGTERM")
        step = len(self.received) - self._coordinator.plan.pipeline.endless
        if self._run.done() or step > 1:
            self._give_up()
        elif step == 0:
            self._loop.call_soon_threadsafe(self._coordinator.drain)
            self._loop.call_soon_threadsafe(self._terminal.note, "committing what has arrived; signal again to abort")
        else:
            self._loop.call_soon_threadsafe(self._run.cancel)
            _later(_ABORT_SECONDS, self._give_up)

    def _give_up(self) -> None:
        if not self._coordinator.committing:
            os.write(2, f"stopped by {self.received[-1]}, without waiting for the processors\n".encode())
            os._exit(FAILED)


def _later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def _release_stdout() -> None:
    """Python complains at exit about output that it could not flush."""
    if stdout_is_closed():
        with suppress(OSError, ValueError):
            sys.stdout.close()
