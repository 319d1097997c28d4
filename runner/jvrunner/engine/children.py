"""Child processes that do not outlive the runner."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

_LAUNCHER = Path(__file__).with_name("launcher.py")


async def start_child(command: Sequence[str], **options: Any) -> asyncio.subprocess.Process:
    """Start a program in a process group of its own, where Ctrl-C does not reach it before the runner.

    On Linux the kernel kills it when the runner dies, even by `kill -9`.
    """
    options.setdefault("stdin", asyncio.subprocess.DEVNULL)
    if sys.platform == "linux":
        return await _launch(command, **options)
    return await asyncio.create_subprocess_exec(*command, process_group=0, **options)


async def _launch(command: Sequence[str], pass_fds: Sequence[int] = (), **options: Any) -> asyncio.subprocess.Process:
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            launcher = [sys.executable, "-I", "-S", str(_LAUNCHER), str(os.getpid()), str(theirs.fileno())]
            process = await asyncio.create_subprocess_exec(
                *launcher, *command, process_group=0, pass_fds=[*pass_fds, theirs.fileno()], **options
            )
        ours.setblocking(False)
        try:
            # The launcher's end of the pipe closes when it executes the program.
            if error := await asyncio.get_running_loop().sock_recv(ours, 16):
                raise OSError(int(error), os.strerror(int(error)), command[0])
        except BaseException:
            await end_group(process)
            raise
    return process


@asynccontextmanager
async def child_process(command: Sequence[str], **options: Any) -> AsyncIterator[asyncio.subprocess.Process]:
    """A program that is killed, with all that it has started, when the block is left or the runner dies."""
    process = await start_child(command, **options)
    try:
        async with _watchdog(process.pid):
            yield process
    finally:
        await end_group(process)


@asynccontextmanager
async def _watchdog(group: int) -> AsyncIterator[None]:
    """The kernel ends only our own child when we die. This shell then finds its input closed, and kills the rest."""
    script = f"read -r _; kill -s KILL -- -{group} 2>/dev/null"
    shell = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", script, stdin=asyncio.subprocess.PIPE, process_group=0
    )
    try:
        yield
    finally:
        await end_group(shell)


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
