"""One processor at work: its ports, its counts, and its part in transactions."""

import asyncio
import hashlib
import socket
import time
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

from jvrunner.channels.messages import Mark
from jvrunner.channels.reader import Readers
from jvrunner.channels.writer import Writer
from jvrunner.diagnostics import Failure
from jvrunner.engine.failures import failure_of, stdout_is_closed
from jvrunner.engine.ledger import Ledger, Transaction
from jvrunner.engine.loading import construct
from jvrunner.engine.processor import Processor
from jvrunner.engine.rejects import Rejection, RejectsFile, in_words
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import Source, Tally
from jvrunner.engine.target import Target
from jvrunner.pipeline import Channel
from jvrunner.planning import Copy, Plan

_EXAMPLES = 3
_MOST_SOURCES = 10_000
_GRACE_SECONDS = 3


class _Unwanted(BaseException):
    """Ends a processor whose output nobody reads any more. `except Exception` lets it through."""


@dataclass
class Turn:
    """An endless source's wish to commit. The coordinator grants one at a time."""

    transaction: Transaction
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    sent: asyncio.Event = field(default_factory=asyncio.Event)
    recalled: asyncio.Future[list[frozenset[str]]] = field(default_factory=asyncio.Future)


class Station:
    def __init__(self, copy: Copy, plan: Plan, settings: Settings, ledger: Ledger, rejects: RejectsFile) -> None:
        self.name, self.step = copy.name, copy.step
        self.streams = plan.pipeline.streams[copy.step.name]
        self.readers = Readers(self.step.readers, self._pass, spill=self.step.name in plan.rejoining)
        traces = self.step.traits.traces_rows
        self.writers = {name: Writer(self._end_if_unwanted, traces_rows=traces) for name in self.step.writers}
        self._inputs = plan.pipeline.inputs[self.step.name]
        self._outputs = [channel for channel in plan.pipeline.outputs[self.step.name] if channel.writer != "rejected"]
        self.stop = asyncio.Event()
        self.turns: asyncio.Queue[Turn | None] = asyncio.Queue()
        self._secrets, self._settings, self._ledger, self._rejects = (
            plan.pipeline.secrets,
            settings,
            ledger,
            rejects,
        )
        self._tally = Tally(self.step.kind, copy.host, socket.gethostname())
        self._digests: list[tuple[Source, Any]] = []
        self._loads = False
        self._numbers = count(1)
        self._passed: Mark | None = None
        self._moved = asyncio.Event()
        self._abandoned: asyncio.Future[BaseException | None] = asyncio.Future()

    async def run(self, kind: type[Processor]) -> None:
        tally = self._tally
        tally.started = time.time()
        work = asyncio.create_task(self._work(kind), name=self.name)
        try:
            await asyncio.wait([work, self._abandoned], return_when=asyncio.FIRST_COMPLETED)
            error = work.result() if work.done() else Failure("it went on after an error in a transaction")
            tally.state = "failed" if error else "done"
        except asyncio.CancelledError:
            tally.state = "stopped"
            raise
        finally:
            await self._close(work)
        if error:
            title = self.step.title.replace(self.step.name, self.name, 1)
            raise failure_of(error, f"{title} failed", self.name, kind, self._secrets)

    async def settled(self, transaction: Transaction) -> None:
        """Returns once this processor has nothing more to add to `transaction`."""
        while self._tally.state != "done" and (transaction.mark is None or self._passed != transaction.mark):
            self._moved.clear()
            await self._moved.wait()

    def tally(self) -> Tally:
        """Safe to call from any thread."""
        tally, writers = self._tally, [w for name, w in self.writers.items() if name != "rejected"]
        now = replace(tally, examples=tally.examples[:], sources=tally.sources[:])
        now.read, now.sent = self.readers.count, sum(writer.count for writer in writers)
        now.reads = _unit(self._inputs, self.readers.tabular)
        now.sends = _unit(self._outputs, any(writer.tabular for writer in writers))
        now.queued = sum(inbox.weight for inbox in self.readers.inboxes.values())
        if tally.state == "working" and any(writer.blocked for writer in self.writers.values()):
            now.state = "waiting for room"
        elif tally.state == "working" and self.readers.starving:
            now.state = "waiting for input"
        return now

    def enlist(self, kind: Callable[..., Target], arguments: tuple[Hashable, ...]) -> Any:
        self._loads = True
        return self._ledger.enlist(kind, arguments, self.name, self.streams)

    def cite(self, place: Path | str) -> Callable[[bytes], None]:
        source = Source(place.as_uri() if isinstance(place, Path) else self._secrets.redact(place))
        if len(self._tally.sources) < _MOST_SOURCES:
            self._tally.sources.append(source)
            if self._settings.checksums:
                self._digests.append((source, digest := place if isinstance(place, Path) else hashlib.sha256()))
                return (lambda _: None) if isinstance(digest, Path) else digest.update
        return lambda _: None

    async def reject(self, rejection: Rejection) -> None:
        tally, writer = self._tally, self.writers.get("rejected")
        table = await asyncio.to_thread(rejection.table, self.name, self._secrets)
        tally.rejected += table.num_rows
        first = table.slice(0, _EXAMPLES - len(tally.examples)).to_pylist()
        tally.examples += [self._secrets.redact(in_words(reject)) for reject in first]
        if table.num_rows and writer and writer.wanted:
            await writer.send(table)
        elif table.num_rows:
            tally.rejects_file = self._rejects.path
            await asyncio.to_thread(self._rejects.append, table)

    @asynccontextmanager
    async def transaction(self, receipts: frozenset[str]) -> AsyncIterator[None]:
        async with self._turn(receipts=receipts):
            yield

    async def recall(self) -> list[frozenset[str]]:
        async with self._turn(recall=True) as turn:
            pass
        return turn.recalled.result()

    @asynccontextmanager
    async def _turn(self, receipts: frozenset[str] = frozenset(), recall: bool = False) -> AsyncIterator[Turn]:
        if not self.step.traits.endless:
            raise Failure("only a processor declared with jvm:endless true can start transactions")
        mark = Mark(self.name, next(self._numbers))
        self.turns.put_nowait(turn := Turn(Transaction(mark, receipts, recall)))
        try:
            await turn.granted.wait()
            yield turn
            await self._pass(mark)
        except BaseException:
            # What was sent cannot be called back, so the run must not go on to commit it.
            asyncio.get_running_loop().call_later(1, lambda: self._abandoned.done() or self._abandoned.cancel())
            raise
        turn.sent.set()
        await asyncio.shield(turn.recalled)

    async def _work(self, kind: type[Processor]) -> BaseException | None:
        try:
            self._processor = construct(kind, self.step)
            self._processor._station = self
            with suppress(_Unwanted):
                await self._processor.run()
            await self._finish()
        except BrokenPipeError as error:
            only_prints = not self._loads and not any(writer.wired for writer in self.writers.values())
            return None if only_prints and stdout_is_closed() else error
        except BaseException as error:
            unwanted = isinstance(error, BaseExceptionGroup) and not error.split(_Unwanted)[1]
            if not unwanted:
                return error
            await self._finish()
        return None

    async def _finish(self) -> None:
        if (rejected := self.writers.get("rejected")) and rejected.wired and not rejected.count:
            from jvrunner.rows.rejects import NO_REJECTS

            with suppress(_Unwanted):
                await rejected.send(NO_REJECTS)
        for writer in self.writers.values():
            writer.end()
        for source, digest in self._digests:
            source.sha256 = (
                await asyncio.to_thread(_hash_file, digest) if isinstance(digest, Path) else digest.hexdigest()
            )

    async def _close(self, work: asyncio.Task[BaseException | None]) -> None:
        if self._tally.state != "done":
            for writer in self.writers.values():
                writer.abort(f"{self.name} {self._tally.state}")
            for inbox in self.readers.inboxes.values():
                inbox.broken = "the run stopped"
        if work.cancel():
            await asyncio.wait([work], timeout=_GRACE_SECONDS)
        if self._tally.state == "done":
            for reader in self.readers.by_name.values():
                reader.close()
        self._tally.ended = time.time()
        self.turns.put_nowait(None)
        self._moved.set()

    async def _pass(self, mark: Mark) -> None:
        await self._processor.flush()
        for writer in self.writers.values():
            writer.mark(mark)
        self._passed = mark
        self._moved.set()

    def _end_if_unwanted(self) -> None:
        if not self._loads and not any(writer.wanted for writer in self.writers.values()):
            raise _Unwanted


def _unit(channels: list[Channel], tabular: bool) -> str | None:
    return (channels[0].unit or ("row" if tabular else "message")) if channels else None


def _hash_file(path: Path) -> str | None:
    """A pipe cannot be read again."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
