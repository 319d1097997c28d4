"""The process of a runner, from its start to its end."""

import asyncio
import os
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jvrunner import Fatal, child_process, first_error, how_it_ended
from jvrunner_processors.rdf_connect.console import Console
from jvrunner_processors.rdf_connect.grpc import Call, Connection
from jvrunner_processors.rdf_connect.launching import PYTHON_WRAPPER, command_of, environment_of, is_wrapped
from jvrunner_processors.rdf_connect.model import Runner
from jvrunner_processors.rdf_connect.session import Member, Session
from jvrunner_processors.rdf_connect.waiting import first_of

_PATIENCE_VARIABLE, _PATIENCE_SECONDS = "JVRUNNER_CONNECT_SECONDS", 30
_EXIT_SECONDS, _ORDERLY_EXIT_SECONDS = 1.5, 30
_FIT_FOR_A_SOCKET = re.compile(r"[\w/.-]{1,60}", re.ASCII)
"""A socket's path has at most about 100 bytes, and runners take it for a URL."""


class RunnerProcess:
    """It starts with the first of its processors, and ends with the last.

    All processors of a host begin at once, so they have all joined by the time that it connects.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._running: asyncio.Task[None] | None = None
        self._is_deserted = asyncio.Event()
        self._is_dismissed = False

    @asynccontextmanager
    async def hosting(self, member: Member, mask: Callable[[str], str]) -> AsyncIterator[Session]:
        if not self._running:
            self._console = Console(self._runner.name, mask)
            self._session = Session(self._runner, self._console)
            self._running = asyncio.create_task(self._run())
        session = self._session
        session.add(member)
        try:
            yield session
        except (Exception, asyncio.CancelledError):
            # The run is over, so the runner gets no chance to save progress that was never committed.
            self._kill()
            raise
        finally:
            member.has_left = True
            member.is_abandoned = any(member.loose_ends()) and not member.is_finished
            if all(each.has_left for each in session.members.values()):
                self._is_deserted.set()
                await self._wait()
        if failure := member.failure or session.failure:
            raise Fatal(failure)

    def _kill(self) -> None:
        if self._running and not self._running.cancelling():
            self._running.cancel()

    async def _wait(self) -> None:
        assert self._running
        try:
            await asyncio.wait([self._running])
        except asyncio.CancelledError:
            self._kill()
            await asyncio.wait([self._running])
            raise

    async def _run(self) -> None:
        calls: asyncio.Queue[Call] = asyncio.Queue()
        try:
            # Only this user can enter the folder.
            with tempfile.TemporaryDirectory(prefix="jvrunner-", dir=_short_temporary_folder()) as folder:
                socket = Path(folder, "socket")
                server = await asyncio.get_running_loop().create_unix_server(
                    lambda: Connection(calls.put_nowait), socket
                )
                try:
                    await self._supervise(socket, calls)
                finally:
                    server.close()
        except Exception as error:
            self._session.fail_all(f"{self._runner.name} could not be run: {first_error(error)}")

    async def _supervise(self, socket: Path, calls: asyncio.Queue[Call]) -> None:
        runner, pipe = self._runner, asyncio.subprocess.PIPE
        options = {"cwd": runner.folder, "env": environment_of(runner), "stdin": pipe, "stdout": pipe, "stderr": pipe}
        async with asyncio.TaskGroup() as group:
            serving = group.create_task(self._serve(calls))
            async with child_process(command_of(runner, socket), **options) as child:
                assert child.stdout and child.stderr
                printing = [
                    group.create_task(self._console.copy_output(child.stdout)),
                    group.create_task(self._console.copy_errors(child.stderr, self._on_errors)),
                ]
                how = await self._await_end(child)
            # A daemon that it has started may keep its output open for ever.
            await asyncio.wait(printing, timeout=_EXIT_SECONDS)
            while self._console.is_printing:
                await asyncio.wait(printing, timeout=_EXIT_SECONDS)
            for task in (serving, *printing):
                task.cancel()
        self._judge(how)

    async def _serve(self, calls: asyncio.Queue[Call]) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                group.create_task(self._session.serve(await calls.get()))

    async def _await_end(self, child: asyncio.subprocess.Process) -> str | None:
        """How it has ended, or None if that was in good order."""
        session, patience = self._session, float(os.environ.get(_PATIENCE_VARIABLE) or _PATIENCE_SECONDS)
        try:
            await asyncio.wait_for(first_of(_exit_of(child), session.until(lambda: session.call)), patience)
        except TimeoutError:
            return f"did not connect within {patience:g} s (set {_PATIENCE_VARIABLE} if it needs longer)"
        await first_of(_exit_of(child), session.until(lambda: session.has_ended), self._dismiss(child))
        has_finished = all(member.is_finished for member in session.members.values())
        has_said_goodbye = bool(session.call and session.call.is_complete)
        with suppress(TimeoutError):
            async with asyncio.timeout(_ORDERLY_EXIT_SECONDS if has_finished or has_said_goodbye else _EXIT_SECONDS):
                await _exit_of(child)
                await session.until(lambda: session.has_ended or not session.call)
        if child.returncode:
            return how_it_ended(child.returncode)
        if self._is_dismissed or (session.call and session.call.is_complete):
            return None
        return "lost its connection" if child.returncode is None else how_it_ended(0)

    async def _dismiss(self, child: asyncio.subprocess.Process) -> None:
        """Once no processor is needed, the wrappers are told to exit. Other runners end when their work is done."""
        await self._is_deserted.wait()
        if not (is_wrapped(self._runner) or any(each.is_abandoned for each in self._session.members.values())):
            await asyncio.Future()
        assert child.stdin
        child.stdin.close()
        self._is_dismissed = True

    def _judge(self, how: str | None) -> None:
        session, name = self._session, self._runner.name
        members = [member for member in session.members.values() if not member.is_abandoned]
        said = f"; it last said:\n{words}" if (words := self._console.last_words.strip()) else ""
        if unfinished := [member for member in members if not member.is_finished and any(member.loose_ends())]:
            suspect = min(unfinished, key=_innocence)
            session.fail(suspect, f"its runner {name} {how or 'ended'} before {next(suspect.loose_ends())}{said}")
        elif how and members:
            session.fail_all(f"its runner {name} {how}{said}")
        else:
            for member in members:
                member.is_finished = True
                member.notify()

    def _on_errors(self, text: str) -> None:
        # Python's runner hangs when an import fails, and tells of it in no other way.
        if f"No module named '{PYTHON_WRAPPER}'" in text:
            self._session.fail_all(f"the command of {self._runner.name} must hand PYTHONPATH on to Python")


async def _exit_of(child: asyncio.subprocess.Process) -> None:
    """`wait` alone would also wait for any process that has inherited its output."""
    while child.returncode is None:
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), 0.2)


def _innocence(member: Member) -> tuple[bool, bool]:
    """A runner is likeliest to have died of the processor that was starting, or else of one that had a message."""
    return member.is_initialized, not any(inlet.unprocessed for inlet in member.inlets.values())


def _short_temporary_folder() -> str:
    folder = tempfile.gettempdir()
    return folder if _FIT_FOR_A_SOCKET.fullmatch(folder) else "/tmp"
