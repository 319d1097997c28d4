"""Bounds what a stranger's query may cost `validate`. Run as a module, this is the process that does the work.

DuckDB computes constants and expands macros while it binds, heeding neither its memory limit nor an interrupt. No look
at a query's text rules that out, so the work is done in a process that can be ended.
"""

import math
import os
import pickle
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

Argument = TypeVar("Argument")
Result = TypeVar("Result")

CPU_SECONDS = 2
MEGABYTES = 300
_RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class TooCostly(Exception):
    """The work was ended at a limit."""


def within_limits(function: Callable[[Argument], Result], argument: Argument) -> Result:
    """What the function returns or raises, or else `TooCostly`."""
    job = pickle.dumps(sys.path) + pickle.dumps((function, argument))
    done = subprocess.run([sys.executable, "-P", "-m", __name__], input=job, capture_output=True, check=False)
    if done.returncode != 0:
        raise TooCostly
    outcome: Result | Exception = pickle.loads(done.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _work() -> None:
    sys.path[:] = pickle.load(sys.stdin.buffer)
    function, argument = pickle.load(sys.stdin.buffer)
    seconds = math.ceil(time.process_time()) + CPU_SECONDS
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    # The kernel's own limits on memory count what is merely reserved, which depends on the machine.
    threading.Thread(target=_exit_past, args=[_peak_megabytes() + MEGABYTES], daemon=True).start()
    try:
        outcome = function(argument)
    except Exception as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


def _exit_past(megabytes: float) -> None:
    while _peak_megabytes() < megabytes:
        time.sleep(0.01)
    os._exit(1)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MEGABYTE


if __name__ == "__main__":
    _work()
