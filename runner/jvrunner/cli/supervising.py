"""Supervises a run from the command line: signals, progress, and an exit that never hangs."""

import asyncio
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from jvrunner.api import Options, coordinated
from jvrunner.cli.options import FAILED
from jvrunner.cli.previewing import Taps
from jvrunner.cli.terminal import Terminal
from jvrunner.diagnostics import Failure
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.failures import stdout_is_closed
from jvrunner.engine.summary import RunFailed, Summary
from jvrunner.planning import Plan
from jvrunner.secrets import Secrets

_ABORT_SECONDS = 8
_EXIT_SECONDS = 1


async def supervise(plan: Plan, options: Options, terminal: Terminal, taps: Taps, ui_port: int | None) -> bool:
    """Returns whether the run succeeded."""
    logging.getLogger("jvrunner").addHandler(_Notices(terminal, plan.pipeline.secrets))
    try:
        async with AsyncExitStack() as stack:
            coordinator = await stack.enter_async_context(coordinated(plan, options, dry_run=taps.dry_run))
            if ui_port is not None:
                from jvrunner.live import live_view

                url = await stack.enter_async_context(live_view(coordinator, ui_port))
                terminal.note(f"watch the run at {url}", url=url)
            summary = await _run(coordinator, terminal)
    except (RunFailed, Failure) as error:
        failure = error if isinstance(error, RunFailed) else RunFailed(str(error))
        failure.summary = taps.show(failure.summary)
        terminal.failed(failure)
        # A thread that a processor left blocked would keep Python from exiting.
        _later(_EXIT_SECONDS, lambda: os._exit(FAILED))
        return False
    else:
        summary = taps.show(summary)
        if taps.dry_run:
            terminal.previewed(summary)
        else:
            terminal.finished(summary)
        return True
    finally:
        _release_stdout()


async def _run(coordinator: Coordinator, terminal: Terminal) -> Summary:
    run, progress = asyncio.create_task(coordinator.run()), asyncio.create_task(terminal.progress(coordinator))
    signals = _Signals(coordinator, run, terminal)
    try:
        return await run
    except asyncio.CancelledError:
        failure = RunFailed(f"stopped by {signals.received[-1]}")
        failure.summary = coordinator.summary()
        raise failure from None
    finally:
        progress.cancel()
        await asyncio.wait([progress])


class _Notices(logging.Handler):
    def __init__(self, terminal: Terminal, secrets: Secrets) -> None:
        super().__init__()
        self._terminal, self._secrets = terminal, secrets
        logging.getLogger("jvrunner").setLevel(logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        tell = self._terminal.trouble if record.levelno >= logging.WARNING else self._terminal.note
        tell(self._secrets.redact(self.format(record)))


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
        if step > 1:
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
