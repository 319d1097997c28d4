"""A script that has Linux kill it when its parent dies, and then becomes the program that it was given.

That takes a call between fork and exec. `preexec_fn` would make it in a copy of the runner, where a lock that another
thread held stays locked for good.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1


def _become(parent: int, report: int, command: list[str]) -> None:
    """If the program cannot be started, the error's number is written to `report`."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    # Python ignores these signals and may set LC_CTYPE as it starts. The program must inherit neither.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as given:  # noqa: PTH123 (pathlib is slow to import)
        entries = (entry.partition(b"=") for entry in given.read().split(b"\0"))
    environment = {name: value for name, _, value in entries if name}
    os.set_inheritable(report, False)
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        os.write(report, str(error.errno).encode())


if __name__ == "__main__":
    _become(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
    sys.exit(127)
