"""Supervises a run from the command line: signals, progress, and an exit that never hangs."""

import asyncio
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from jvrunner.cli.options import FAILED
from jvrunner.cli.previewing import Taps
from jvrunner.cli.terminal import Terminal
from jvrunner.diagnostics import Failure
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.failures import stdout_is_closed
from jvrunner.engine.summary import RunFailed, Summary
from jvrunner.loading import Options
from jvrunner.planning import Plan
from jvrunner.running import coordinated
from jvrunner.secrets import Secrets

if TYPE_CHECKING:
    from jvrunner.live import LiveView

_ABORT_SECONDS = 8
_EXIT_SECONDS = 1
# How long after its start the live view of a run can still be opened.
_PERSON_SECONDS, _SCRIPT_SECONDS = 60, 10


def supervise(plan: Plan, options: Options, terminal: Terminal, taps: Taps, ui_port: int | None) -> bool:
    """Returns whether the run succeeded."""
    return asyncio.run(_supervise(plan, options, terminal, taps, ui_port))


async def _supervise(plan: Plan, options: Options, terminal: Terminal, taps: Taps, ui_port: int | None) -> bool:
    logging.getLogger("jvrunner").addHandler(_Notices(terminal, plan.pipeline.secrets))
    view, signals, failure = None, _Signals(terminal), None
    try:
        async with coordinated(plan, options, dry_run=taps.dry_run, watched=ui_port is not None) as coordinator:
            if ui_port is not None:
                from jvrunner.live import LiveView

                view = await LiveView.open(coordinator, ui_port, is_preview=taps.dry_run)
                terminal.serving(view.url)
            summary = await _run(coordinator, terminal, signals)
    except (RunFailed, Failure) as error:
        failure = error if isinstance(error, RunFailed) else RunFailed(str(error))
        failure.summary = taps.show(failure.summary)
        terminal.failed(failure)
    except Exception as error:
        if view:
            view.end(str(error))
            await view.close()
        raise
    else:
        summary = taps.show(summary)
        if taps.dry_run:
            terminal.previewed(summary)
        else:
            terminal.finished(summary)
    finally:
        _release_stdout()
    if view:
        signals.is_reported = True
        view.end(str(failure) if failure else None)
        _wait_for_pages(view, terminal, signals)
        await view.close()
    if failure:
        # A thread that a processor left blocked would keep Python from exiting.
        _later(_EXIT_SECONDS, lambda: os._exit(FAILED))
    return failure is None


async def _run(coordinator: Coordinator, terminal: Terminal, signals: "_Signals") -> Summary:
    run, progress = asyncio.create_task(coordinator.run()), asyncio.create_task(terminal.progress(coordinator))
    signals.handle_for(coordinator, run)
    try:
        return await run
    except asyncio.CancelledError:
        failure = RunFailed(f"stopped by {signals.received[-1]}")
        failure.summary = coordinator.summary()
        raise failure from None
    finally:
        progress.cancel()
        await asyncio.wait([progress])


def _wait_for_pages(view: "LiveView", terminal: Terminal, signals: "_Signals") -> None:
    """A short run is over before its page can be opened. Whoever has stopped a run does not want to wait.

    The event loop has nothing left to do, and the page has a thread of its own.
    """
    patience = _PERSON_SECONDS if os.isatty(0) and os.isatty(2) else _SCRIPT_SECONDS
    if not (signals.received or view.is_visited) and (seconds := view.seconds_to_stay(patience)) > 1:
        terminal.note(f"the page stays until it is opened, for {seconds:.0f} s at most; Ctrl-C ends that")
    while not signals.received and view.seconds_to_stay(patience) > 0:
        time.sleep(0.1)


class _Notices(logging.Handler):
    def __init__(self, terminal: Terminal, secrets: Secrets) -> None:
        super().__init__()
        self._terminal, self._secrets = terminal, secrets
        logging.getLogger("jvrunner").setLevel(logging.DEBUG if terminal.debug else logging.INFO)

    def emit(self, record: logging.LogRecord) -> None:
        tell = self._terminal.trouble if record.levelno >= logging.WARNING else self._terminal.note
        tell(self._secrets.redact(self.format(record)))


class _Signals:
    """Ctrl-C and SIGTERM drain an endless run and abort a finite one. Each further signal hurries it."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._loop = terminal, asyncio.get_running_loop()
        self.received: list[str] = []
        self.is_reported = False
        """Whether the run's outcome is told, which no signal changes any more."""

    def handle_for(self, coordinator: Coordinator, run: asyncio.Task[object]) -> None:
        self._coordinator, self._run = coordinator, run
        for stop in (signal.SIGINT, signal.SIGTERM):
            # Not the loop's handlers: these must work while a processor keeps the loop busy.
            signal.signal(stop, self._handle)

    def _handle(self, number: int, _: object) -> None:
        self.received.append("Ctrl-C" if number == signal.SIGINT else "SIGTERM")
        if self.is_reported:
            return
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
