"""Calls a host in another process, however that was started, and notices when it dies or freezes."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from jvrunner.engine.host import Host
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed, Tally
from jvrunner.planning import Plan

P = ParamSpec("P")
T = TypeVar("T")

SILENCE_SECONDS = 10.0
"""A host that gives no sign of life for this long is taken to be frozen."""
_HEARTBEAT_SECONDS = 0.25
_START_SECONDS = 60.0
_CLOSE_SECONDS = 10.0
_MOST_NOTICES = 100_000

_log = logging.getLogger("jvrunner")


class HostLost(Exception):
    """The process is gone. The text says how, like "was killed by SIGKILL"."""


class Connection(Protocol):
    """The way to a `ServedHost`."""

    async def call(self, method: str, *arguments: object) -> Any:
        """Raises what the method raised, or `HostLost`."""

    async def kill(self) -> None:
        """End the process, and return once it has."""


class _Notices(logging.Handler):
    """Keeps what a host logs for the next heartbeat."""

    def __init__(self) -> None:
        super().__init__()
        self._kept: deque[tuple[int, str]] = deque(maxlen=_MOST_NOTICES)

    def emit(self, record: logging.LogRecord) -> None:
        self._kept.append((record.levelno, self.format(record)))

    def take(self) -> list[tuple[int, str]]:
        return [self._kept.popleft() for _ in range(len(self._kept))]


class ServedHost:
    """A host on its own event loop, which other threads call."""

    def __init__(self, loop: asyncio.AbstractEventLoop, name: str, plan: Plan, settings: Settings) -> None:
        async def create() -> Host:
            return Host(name, plan, settings)

        self._loop, self._notices = loop, _Notices()
        _log.addHandler(self._notices)
        _log.setLevel(settings.log_level)
        self._host = asyncio.run_coroutine_threadsafe(create(), loop).result()

    def submit(self, method: str, *arguments: object) -> Future[Any]:
        if method != "heartbeat":
            return asyncio.run_coroutine_threadsafe(getattr(self._host, method)(*arguments), self._loop)
        # Answered off the loop, so that a processor that keeps it busy is not taken for dead.
        answer: Future[Any] = Future()
        answer.set_result((self._host.tallies(), self._notices.take()))
        return answer


class RemoteHost:
    """The `HostHandle` of a host in another process."""

    def __init__(self, name: str, plan: Plan, connection: Connection) -> None:
        self._connection = connection
        self._title = f'the host "{name}" ({", ".join(c.name for c in plan.copies.values() if c.host == name)})'
        self._tallies: dict[str, Tally] = {}
        self._heard = time.monotonic()
        self._watching = asyncio.create_task(self._watch())

    async def call(self, method: Callable[Concatenate[Host, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        result: T = await self._call(method.__name__, *args)
        return result

    def tallies(self) -> dict[str, Tally]:
        age = time.monotonic() - self._heard
        return {name: each if each.ended else replace(each, age_seconds=age) for name, each in self._tallies.items()}

    async def close(self) -> RunFailed | None:
        failure = None
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                failure = await self.call(Host.close)
                await self._heartbeat()
        except RunFailed as lost:
            failure = lost
        except (TimeoutError, HostLost):
            pass
        self._watching.cancel()
        for tally in self._tallies.values():
            if not tally.ended:
                tally.state = "failed" if tally.started else "stopped"
                tally.ended, tally.is_blocking = time.time(), False
        await self._connection.kill()
        return failure

    async def _call(self, method: str, *arguments: object) -> Any:
        call = asyncio.ensure_future(self._connection.call(method, *arguments))
        try:
            await asyncio.wait([call, self._watching], return_when=asyncio.FIRST_COMPLETED)
            if call.done():
                return call.result()
            raise HostLost(self._watching.result())
        except HostLost as lost:
            raise RunFailed(f"{self._title} {lost}") from None
        finally:
            call.cancel()

    async def _heartbeat(self) -> None:
        self._tallies, notices = await self._connection.call("heartbeat")
        self._heard = time.monotonic()
        for level, text in notices:
            _log.log(level, "%s", text)

    async def _watch(self) -> str:
        """Returns how the host was lost.

        Silence is counted in heartbeats, not seconds, since this process may stall too.
        """
        patience = _START_SECONDS
        while True:
            asking = asyncio.ensure_future(self._heartbeat())
            try:
                for _ in range(int(patience / _HEARTBEAT_SECONDS)):
                    await asyncio.sleep(_HEARTBEAT_SECONDS)
                    if asking.done():
                        break
                else:
                    return f"gave no sign of life for {patience:g} seconds"
                asking.result()
                patience = SILENCE_SECONDS
            except HostLost as lost:
                return str(lost)
            finally:
                if not asking.cancel() and not asking.cancelled():
                    asking.exception()
