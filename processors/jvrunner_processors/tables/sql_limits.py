"""Bounds what a query may cost `validate`.

DuckDB computes constants and expands macros while it binds, heeding neither its memory limit nor an interrupt. No look
at a query's text rules that out, so the work is done in a process that can be ended. It is a fork, since a new
interpreter would take longer to start than all the rest of `validate`.
"""

import gc
import os
import pickle
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, TypeVar

Result = TypeVar("Result")

CPU_SECONDS = 2
MEGABYTES = 300
_DEADLOCK_SECONDS = 30
_RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class TooCostly(Exception):
    """The work was ended at a limit."""


def within_limits(work: Callable[[], Result]) -> Result:
    """What `work` returns or raises, or else `TooCostly`."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as answers, os.fdopen(writing, "wb") as answer:
        child = os.fork()
        if child == 0:
            try:
                _limit_this_process()
                _answer(work, answer)
                os._exit(0)
            finally:
                os._exit(1)
        answer.close()
        try:
            pickled = answers.read()
        finally:
            _, status = os.waitpid(child, 0)
    if status != 0:
        raise TooCostly
    outcome: Result | Exception = pickle.loads(pickled)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _answer(work: Callable[[], object], answer: IO[bytes]) -> None:
    try:
        outcome = work()
    except Exception as error:
        outcome = error
    pickle.dump(outcome, answer)
    answer.flush()


def _limit_this_process() -> None:
    # The parent's garbage may own threads that a fork lacks, and those may have held a lock.
    gc.disable()
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_DEADLOCK_SECONDS)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    # The kernel's own limits on memory count what is merely reserved, which depends on the machine.
    threading.Thread(target=_exit_past, args=[_peak_megabytes() + MEGABYTES], daemon=True).start()


def _exit_past(megabytes: float) -> None:
    while _peak_megabytes() < megabytes:
        time.sleep(0.01)
    os._exit(1)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MEGABYTE
