"""All that one processor can ask of the runner: its ports, its rejects, its targets and its transactions."""

import asyncio
import logging
import socket
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from jvrunner.channels.messages import Mark
from jvrunner.channels.readers import Readers
from jvrunner.channels.writer import Outbox, Unwanted, Writer
from jvrunner.engine.commit.errors import Fatal
from jvrunner.engine.commit.model import Counts
from jvrunner.engine.commit.participant import Participant
from jvrunner.engine.commit.state import State, Update, resume, update_of
from jvrunner.engine.commit.target import Target
from jvrunner.engine.commit.transactions import Transactions
from jvrunner.engine.rejects import Rejection, Rejects, RejectsFile
from jvrunner.engine.settings import Settings
from jvrunner.engine.sources_read import SourcesRead
from jvrunner.engine.stopwatch import Stopwatch
from jvrunner.engine.summary import Activity, Tally
from jvrunner.pipeline import Channel
from jvrunner.planning import Copy, Plan


async def _nothing() -> None:
    pass


class Context:
    def __init__(
        self,
        copy: Copy,
        plan: Plan,
        settings: Settings,
        participant: Participant,
        file: RejectsFile,
        shared: dict[Hashable, object],
    ) -> None:
        pipeline, step = plan.pipeline, copy.step
        self.name, self.step, self.pipeline = copy.name, step, pipeline
        self.is_dry_run = settings.dry_run
        self.shared = shared
        """The same for all processors of this host."""
        self.streams = pipeline.streams[step.name]
        self.readers = Readers(step.readers, self._pass_mark, self._flush, spill=step.name in plan.rejoining)
        self.readers.is_polled = [pipeline.steps[source].traits.polled for source in self.streams] == [True]
        self.readers.with_news = {c.reader for c in pipeline.inputs[step.name] if pipeline.state_sources[c.producer]}
        if not self.streams and any(not pipeline.streams[name] for name in pipeline.stateful_steps):
            self.readers.may_begin.clear()
        self.outboxes = {
            name: Outbox(self._end_if_unwanted, traces_rows=step.traits.traces_rows) for name in step.writers
        }
        for outbox in self.outboxes.values():
            # One that sends much before it reads would wait for readers which wait for it to begin.
            outbox.on_blocked = self.readers.has_begun.set
        self.writers = {name: Writer(outbox) for name, outbox in self.outboxes.items()}
        self.sources_read = SourcesRead(pipeline.secrets, checksums=settings.checksums)
        self._is_told = any(pipeline.steps[source].traits.incremental for source in pipeline.data_streams[step.name])
        self.rejects = Rejects(self.name, pipeline.secrets, file, keep_for_source=self._is_told)
        self.transactions = Transactions(self.name, self._flush, self.send_mark)
        self.stop = asyncio.Event()
        self.flush: Callable[[], Awaitable[None]] = _nothing
        """The running processor's."""
        self.is_loader = False
        self.only_looks_up = False
        """Whether it has read its finite inputs before any stream, and sent nothing for them."""
        self.needs_whole_input = ""
        """Why the open transaction is wrong if an earlier processor has rejected anything in it."""
        self.last_mark: Mark | None = None
        self.changed = asyncio.Event()
        """Set when it passes a mark, and when it ends."""
        self.state = Tally(step.kind, copy.host, socket.gethostname())
        self.stopwatch = Stopwatch(lambda: self._activity() == "working") if settings.watched else None
        self.state_time = 0.0
        self._participant = participant
        self._kept_state, self._has_state = State(), asyncio.Event()
        self._has_resumed = False
        self._inputs = pipeline.inputs[step.name]
        self._outputs = [channel for channel in pipeline.outputs[step.name] if channel.writer != "rejected"]
        self._read_before = self._sent_before = self._rejects_sent_before = 0

    def tally(self) -> Tally:
        """Safe to call from any thread."""
        now = replace(self.state, state=self._activity(), sources=self.sources_read.sources[:])
        now.rejected, now.examples, now.rejects_file = self.rejects.count, self.rejects.examples[:], self.rejects.path
        now.newest_examples = self.rejects.newest[:]
        now.read, now.sent = self.readers.taken, self._sent()
        now.in_hand, now.backlog = self.readers.in_hand, self.readers.backlog
        now.found_nothing_new = bool(self.step.traits.state) and not (self.streams or now.sent or now.rejected)
        now.reads = _unit(self._inputs, self.readers.tabular)
        now.sends = _unit(self._outputs, any(outbox.tabular for outbox in self._data_outboxes()))
        now.queued = sum(inbox.weight for inbox in self.readers.inboxes.values())
        if self.stopwatch:
            now.busy_seconds, now.is_blocking = self.stopwatch.seconds, self.stopwatch.is_blocking and not now.ended
        return now

    @property
    def rows_in_transaction(self) -> int:
        return self.readers.count - self._read_before

    def counts(self) -> Counts:
        """Those of the open transaction, which in a finite run is the only one."""
        rejected, sent = self.rejects.count_in_transaction, self._sent() - self._sent_before
        rejects_what_it_reads = self.readers.tabular == self.rejects.tabular
        if rejects_what_it_reads and self._inputs and not any(channel.in_pieces for channel in self._inputs):
            seen = max(self.rows_in_transaction, rejected)
        else:
            seen = sent + rejected
        could_empty = self.rejects.tabular or self.is_loader or bool(self._outputs)
        return Counts(seen, rejected, sent, could_empty, self._has_resumed)

    def stored_sources(self) -> frozenset[str]:
        if self.readers.by_source is None or self.rejects.count_in_transaction >= self.rows_in_transaction:
            return frozenset()
        rejected = Counter(source for table in self.rejects.for_source for source in table["source"].to_pylist())
        return frozenset(self.readers.by_source - rejected)

    async def end_transaction(self) -> None:
        self._read_before, self._sent_before = self.readers.count, self._sent()
        self.needs_whole_input = ""
        if self.readers.by_source:
            self.readers.by_source.clear()
        await self.rejects.end_transaction()

    async def get_state(self) -> State:
        if not self.step.traits.state:
            raise Fatal("only a processor declared with jvm:stateful has a state")
        self.readers.has_begun.set()
        await self._has_state.wait()
        self._kept_state.time = self.state_time
        self._has_resumed = bool(self._kept_state)
        return self._kept_state

    def give_state(self, state: State) -> None:
        self._kept_state = state
        self._has_state.set()

    def resume_state(self, version: int) -> bool:
        """Spares an endless run the reading of a state that it has stored itself."""
        return self._has_state.is_set() and resume(self._kept_state, version)

    def state_update(self) -> Update:
        return update_of(self._kept_state)._replace(has_sent=self._sent() > self._sent_before)

    def enlist(self, kind: Callable[..., Target], arguments: tuple[Hashable, ...]) -> Target:
        if self.step.placement.replicas > 1 and not getattr(kind, "replicable", False):
            raise Fatal("it is a loader, so its replicas would overwrite each other; remove jvm:replicas")
        self.is_loader = True
        if self._is_told and self.readers.by_source is None:
            self.readers.by_source = Counter()
        return self._participant.enlist(kind, arguments, self)

    async def reject(self, rejection: Rejection) -> None:
        outbox = self.outboxes.get("rejected")
        if outbox and outbox.wanted:
            table = await asyncio.to_thread(self.rejects.count_in, rejection)
            if table.num_rows:
                await outbox.send(table)
        else:
            await asyncio.to_thread(self.rejects.keep_in_file, rejection)

    async def send_no_rejects(self) -> None:
        """If there were none, an empty table, so that a loader of rejected rows replaces those that it has."""
        outbox = self.outboxes.get("rejected")
        if outbox and outbox.wanted and outbox.count == self._rejects_sent_before:
            from jvrunner.rows.rejects import NO_REJECTS

            await outbox.send(NO_REJECTS)

    def reject_in_commit(self, rejection: Rejection) -> None:
        """On a target's thread. The writer "rejected" is past the transaction by then, so the file gets the rows."""
        self.rejects.keep_in_file(rejection)

    def count_failure(self, reason: str) -> None:
        self.state.failed_inputs += 1
        self.state.last_failure = self.pipeline.secrets.redact(reason)

    def skip_input(self, reason: str, *, quiet: bool = False) -> None:
        self.count_failure(reason)
        if not quiet:
            logging.getLogger("jvrunner").warning("%s: %s", self.name, self.state.last_failure)

    def send_mark(self, mark: Mark) -> None:
        for outbox in self.outboxes.values():
            outbox.mark(mark)
        if "rejected" in self.outboxes:
            self._rejects_sent_before = self.outboxes["rejected"].count
        self.last_mark = mark
        self.changed.set()

    def _activity(self) -> Activity:
        if self.state.state != "working":
            return self.state.state
        if any(outbox.blocked for outbox in self.outboxes.values()):
            return "waiting for room"
        if self.step.traits.endless and not self.transactions.takes_data:
            return "waiting for commit" if self.transactions.is_open else "waiting for input"
        return "waiting for input" if self.readers.is_waiting else "working"

    async def _pass_mark(self, mark: Mark) -> None:
        await self.flush()
        if self.readers.is_polled and mark.number > 0:
            await self.send_no_rejects()
        self.send_mark(mark)
        if mark.number == 0 and not self._sent():
            self.only_looks_up = all(inbox.ended for inbox in self.readers.finite)

    async def _flush(self) -> None:
        await self.flush()

    def _data_outboxes(self) -> list[Outbox]:
        return [outbox for name, outbox in self.outboxes.items() if name != "rejected"]

    def _sent(self) -> int:
        return sum(outbox.count for outbox in self._data_outboxes())

    def _end_if_unwanted(self) -> None:
        if not self.is_loader and not any(outbox.wanted for outbox in self.outboxes.values()):
            raise Unwanted


def _unit(channels: list[Channel], tabular: bool) -> str | None:
    if not channels:
        return None
    return channels[0].unit or ("row" if tabular else "message")
