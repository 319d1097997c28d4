"""Child processes that do not outlive the runner."""

import asyncio
import ctypes
import os
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

_PR_SET_PDEATHSIG = 1


async def start_child(command: Sequence[str], **options: Any) -> asyncio.subprocess.Process:
    """Start a program in a process group of its own, where Ctrl-C does not reach it before the runner.

    On Linux the kernel kills it when the runner dies, even by `kill -9`.
    """
    if sys.platform == "linux":
        options["preexec_fn"] = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    options.setdefault("stdin", asyncio.subprocess.DEVNULL)
    return await asyncio.create_subprocess_exec(*command, process_group=0, **options)


@asynccontextmanager
async def child_process(command: Sequence[str], **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """A program that is killed, with all that it has started, when the block is left or the runner dies."""
    process = await start_child(command, **options)
    try:
        yield process
    finally:
        await end_group(process)


async def end_group(process: asyncio.subprocess.Process, patience: float = 0) -> None:
    """Give a child `patience` seconds to exit, then kill it and all that it has started."""
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), patience)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.wait(), 1)


def how_it_ended(code: int) -> str:
    return f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
