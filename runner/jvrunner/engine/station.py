"""One processor at work: its ports, its counts, and its part in transactions."""

import asyncio
import socket
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jvrunner.channels.messages import Mark
from jvrunner.channels.reader import Readers
from jvrunner.channels.writer import Writer
from jvrunner.diagnostics import Failure
from jvrunner.engine.citations import Citations
from jvrunner.engine.failures import failure_of, stdout_is_closed
from jvrunner.engine.ledger import Ledger, Transaction
from jvrunner.engine.loading import construct
from jvrunner.engine.processor import Processor
from jvrunner.engine.rejects import Rejection, RejectsFile, in_words
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import Tally
from jvrunner.engine.target import Target
from jvrunner.engine.turns import Turns
from jvrunner.pipeline import Channel
from jvrunner.planning import Copy, Plan

_EXAMPLES = 3
_GRACE_SECONDS = 3


class _Unwanted(BaseException):
    """Ends a processor whose output nobody reads any more. `except Exception` lets it through."""


class Station:
    def __init__(self, copy: Copy, plan: Plan, settings: Settings, ledger: Ledger, rejects: RejectsFile) -> None:
        self.name, self.step = copy.name, copy.step
        self.streams = plan.pipeline.streams[copy.step.name]
        self.readers = Readers(self.step.readers, self._pass, spill=self.step.name in plan.rejoining)
        traces = self.step.traits.traces_rows
        self.writers = {name: Writer(self._end_if_unwanted, traces_rows=traces) for name in self.step.writers}
        self._inputs = plan.pipeline.inputs[self.step.name]
        self._outputs = [channel for channel in plan.pipeline.outputs[self.step.name] if channel.writer != "rejected"]
        self.turns = Turns(self.name, self._pass, allowed=self.step.traits.endless)
        self.citations = Citations(plan.pipeline.secrets, checksums=settings.checksums)
        self._secrets, self._ledger, self._rejects = plan.pipeline.secrets, ledger, rejects
        self._tally = Tally(self.step.kind, copy.host, socket.gethostname())
        self._loads = False
        self._passed: Mark | None = None
        self._moved = asyncio.Event()

    async def run(self, kind: type[Processor]) -> None:
        tally = self._tally
        tally.started = time.time()
        work = asyncio.create_task(self._work(kind), name=self.name)
        try:
            await asyncio.wait([work, self.turns.abandoned], return_when=asyncio.FIRST_COMPLETED)
            error = work.result() if work.done() else None
            if self.turns.broken and not error:
                error = Failure("it went on after an error in a transaction")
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
        now = replace(tally, examples=tally.examples[:], sources=self.citations.sources[:])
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
        if self.step.placement.replicas > 1 and not getattr(kind, "replicable", False):
            raise Failure("it is a loader, so its replicas would overwrite each other; remove jvm:replicas")
        self._loads = True
        return self._ledger.enlist(kind, arguments, self.name, self.streams)

    async def reject(self, rejection: Rejection) -> None:
        tally, writer = self._tally, self.writers.get("rejected")
        table = await asyncio.to_thread(rejection.table, self.name, self._secrets)
        tally.rejected += table.num_rows
        first = table.slice(0, _EXAMPLES - len(tally.examples)).to_pylist()
        tally.examples += [self._secrets.redact(in_words(reject)) for reject in first]
        if table.num_rows and writer and writer.wanted:
            await writer.send(table)
        elif table.num_rows:
            await asyncio.to_thread(self._rejects.append, table)
            tally.rejects_file = self._rejects.path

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
        await self.citations.finish()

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
        self.turns.close()
        self._moved.set()

    async def _pass(self, mark: Mark | None) -> None:
        """None is the end of all input, which is the last mark."""
        await self._processor.flush()
        if mark is None:
            return
        for writer in self.writers.values():
            writer.mark(mark)
        self._passed = mark
        self._moved.set()

    def _end_if_unwanted(self) -> None:
        if not self._loads and not any(writer.wanted for writer in self.writers.values()):
            raise _Unwanted


def _unit(channels: list[Channel], tabular: bool) -> str | None:
    return (channels[0].unit or ("row" if tabular else "message")) if channels else None
