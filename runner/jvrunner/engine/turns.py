"""An endless source's side of its transactions. The coordinator grants one turn at a time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

from jvrunner.channels.messages import Mark
from jvrunner.diagnostics import Failure
from jvrunner.engine.ledger import Transaction


@dataclass
class _Turn:
    transaction: Transaction
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    sent: asyncio.Event = field(default_factory=asyncio.Event)
    recalled: asyncio.Future[list[frozenset[str]]] = field(default_factory=asyncio.Future)


class Turns:
    def __init__(self, source: str, send_mark: Callable[[Mark], Awaitable[None]], *, allowed: bool) -> None:
        self._source, self._send_mark, self._allowed = source, send_mark, allowed
        self._numbers = count(1)
        self._wishes: asyncio.Queue[_Turn | None] = asyncio.Queue()
        self.stop = asyncio.Event()
        self.broken = False
        """Whether there was an error within a transaction."""
        self.abandoned: asyncio.Future[BaseException | None] = asyncio.Future()
        """Done once the source has had the time to raise that error itself."""

    @asynccontextmanager
    async def transaction(self, receipts: frozenset[str]) -> AsyncIterator[None]:
        async with self._turn(receipts):
            yield

    async def recall(self) -> list[frozenset[str]]:
        async with self._turn(frozenset(), recall=True) as turn:
            pass
        return turn.recalled.result()

    async def wanted(self) -> bool:
        """Wait until the source wants to commit. False once it has ended."""
        if turn := await self._wishes.get():
            self._current = turn
        return turn is not None

    async def grant(self) -> Transaction:
        """Returns once the source has sent its data and the mark behind it."""
        self._current.granted.set()
        await self._current.sent.wait()
        return self._current.transaction

    def end(self, recalled: list[frozenset[str]]) -> None:
        self._current.recalled.set_result(recalled)

    def close(self) -> None:
        self._wishes.put_nowait(None)

    @asynccontextmanager
    async def _turn(self, receipts: frozenset[str], recall: bool = False) -> AsyncIterator[_Turn]:
        if not self._allowed:
            raise Failure("only a processor declared with jvm:endless true can start transactions")
        mark = Mark(self._source, next(self._numbers))
        self._wishes.put_nowait(turn := _Turn(Transaction(mark, receipts, recall)))
        try:
            await turn.granted.wait()
            yield turn
            await self._send_mark(mark)
        except (Exception, asyncio.CancelledError):
            # What was sent cannot be called back, so the run must fail even if the source catches this.
            self.broken = True
            asyncio.get_running_loop().call_later(1, self.abandoned.cancel)
            raise
        except BaseException:
            # The source ends because nobody reads it any more. What got through is committed, but not acknowledged.
            turn.transaction = Transaction(mark)
            turn.sent.set()
            raise
        turn.sent.set()
        await asyncio.shield(turn.recalled)
