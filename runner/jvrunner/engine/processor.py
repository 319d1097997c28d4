"""The class that every processor extends."""

import asyncio
from collections.abc import AsyncIterable, Callable, Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, TypeVar, cast

from jvrunner.channels.reader import Reader
from jvrunner.channels.writer import Writer
from jvrunner.diagnostics import did_you_mean
from jvrunner.engine.commit.errors import Fatal
from jvrunner.engine.commit.state import State
from jvrunner.engine.commit.target import Target
from jvrunner.engine.commit.transactions import Transaction, Transactions
from jvrunner.engine.context import Context
from jvrunner.engine.pump import pump
from jvrunner.engine.rejects import Rejection
from jvrunner.engine.repeating import Read, repeat
from jvrunner.pipeline import Step

T = TypeVar("T")
AnyTarget = TypeVar("AnyTarget", bound=Target)


class Processor:
    """Takes its declared properties as keyword arguments, and does its work in `run`.

    The methods work from when `run` begins, not yet in the constructor.
    """

    _jvrunner_context: Context

    async def run(self) -> None:
        """Read, work and write. To return is to end cleanly; to raise is to fail the run.

        Behind an endless source, raising fails only the open transaction, and a new instance takes the next.
        It is cancelled when something else ends the run. It ends at its next `send` once nobody reads any more.
        """
        raise NotImplementedError

    async def flush(self) -> None:
        """Send on whatever is held back. It is called as the input ends, and in an endless run before each commit."""

    async def on_abort(self) -> None:
        """Forget what was read since the last commit: that transaction has failed elsewhere, and may come again."""

    def get_reader(self, name: str = "input") -> Reader:
        return _port(self.get_readers(), name, "reader")

    def get_readers(self) -> Mapping[str, Reader]:
        return self._jvrunner_context.readers.by_name

    def get_writer(self, name: str = "output") -> Writer:
        return _port(self.get_writers(), name, "writer")

    def get_writers(self) -> Mapping[str, Writer]:
        return self._jvrunner_context.writers

    def get_name(self) -> str:
        """What the summary calls this processor."""
        return self._jvrunner_context.name

    def get_identity(self, *properties: str, in_any_file: bool = False) -> str:
        """Text that tells this processor from others, and stays the same while the rest of its pipeline is edited.

        It holds the values of `properties` less their secrets, the processor's rank among those of its kind that
        have the same, and, unless it is to hold `in_any_file`, the name of the pipeline's file.
        """
        context = self._jvrunner_context

        def described(step: Step) -> str:
            return self.mask_secrets(repr([step.kind, *(step.arguments.get(name) for name in properties)]))

        ours = described(context.step)
        alike = sorted(name for name, step in context.pipeline.steps.items() if described(step) == ours)
        file = "" if in_any_file else context.pipeline.path.name
        return f"{file} {ours} {alike.index(context.step.name)}"

    def get_loader_arguments(self) -> list[Mapping[str, Any]]:
        """Those of each processor at which its output ends. They may tell that rows can safely be sent again."""
        pipeline, reached = self._jvrunner_context.pipeline, {self._jvrunner_context.step.name}
        ends: list[Mapping[str, Any]] = []
        for name in pipeline.order:
            if name in reached:
                consumers = {channel.consumer for channel in pipeline.outputs[name] if channel.writer != "rejected"}
                reached |= consumers
                if not consumers:
                    ends.append(pipeline.steps[name].arguments)
        return ends

    def get_pipeline_file(self) -> Path:
        return self._jvrunner_context.pipeline.path.absolute()

    def is_dry_run(self) -> bool:
        """Whether nothing will be committed, as in a preview or a test. A source should then leave no trace."""
        return self._jvrunner_context.is_dry_run

    def is_replica(self) -> bool:
        """Whether it is one of several copies, and so gets only some of the messages."""
        return self._jvrunner_context.step.placement.replicas > 1

    def mask_secrets(self, text: str) -> str:
        """The text with the pipeline's secrets masked. The runner does this itself to errors, logs and rejects."""
        return self._jvrunner_context.pipeline.secrets.redact(text)

    def note_secret(self, secret: str) -> None:
        """Mask a secret that came up during the run, like an access token. The newest 100 are kept."""
        self._jvrunner_context.pipeline.secrets.add_short_lived(secret)

    def is_endless(self) -> bool:
        """Whether an endless source feeds this processor, or it is one."""
        return bool(self._jvrunner_context.streams)

    def is_stateful(self) -> bool:
        """Whether this use of it keeps state, as `jvm:stateful` in its declaration decides."""
        return bool(self._jvrunner_context.step.traits.state)

    def get_state_name(self) -> str:
        """What its state is stored under: its `jvm:stateName`, or else a digest that holds when its folder moves."""
        if not (identity := self._jvrunner_context.step.traits.state):
            raise Fatal("only a processor declared with jvm:stateful has a state")
        return identity.relative_name

    def gets_only_new_rows(self) -> bool:
        """Whether a stateful processor feeds this one, so that its input adds to that of earlier runs."""
        return bool(self._jvrunner_context.readers.with_news)

    def feeds_only_typed_targets(self) -> bool:
        """Whether all that read its output declare `jvm:storesTypes`, so that none asks for JSON as it was written."""
        pipeline = self._jvrunner_context.pipeline
        channels = [each for each in pipeline.outputs[self._jvrunner_context.step.name] if each.writer != "rejected"]
        return all(pipeline.steps[channel.consumer].traits.stores_types for channel in channels)

    async def get_state(self) -> State:
        """The state that was committed last. In an endless run, ask for it within each transaction."""
        return await self._jvrunner_context.get_state()

    async def read_with_state(
        self,
        read: Read,
        every: float | None = None,
        *,
        on_failure: Callable[[], bool] = lambda: False,
        least_pause: Callable[[], float] = lambda: 0,
    ) -> None:
        """For a stateful source: `read(state)` sends what is new, and notes that in the state.

        It is called once, or in an endless run at that interval in seconds, each time in a transaction. There a
        `Failure` costs only that time, and a stop cancels it. It is called again at once if it has returned true, or
        if its rows were refused and `on_failure()` returns true. Else it rests `least_pause()` seconds at least.
        """
        if every is None:
            await read(await self.get_state())
        else:
            _transactions(self._jvrunner_context)
            await repeat(self._jvrunner_context, read, every, on_failure, least_pause)

    async def reject(self, rows: Any, reason: Any, *, column: Any = None, value: Any = None) -> None:
        """Count and keep a message, or the rows of a record batch, that cannot be used. See `Rejection`."""
        await self._jvrunner_context.reject(Rejection(rows, reason, column, value))

    def require_whole_input(self, reason: str) -> None:
        """Refuse the open transaction at its commit if an earlier processor has rejected anything in it."""
        self._jvrunner_context.needs_whole_input = reason

    async def pump(
        self, stage: Callable[[Iterator[Any]], Iterable[Any]], source: AsyncIterable[Any] | None = None
    ) -> None:
        """Run blocking code in a thread: `stage` takes an iterator of messages and yields what to send.

        It reads `source`, by default the reader "input" if there is one, and writes "output". It may also
        yield a `Rejection`. In an endless run it is called anew for each transaction.
        """
        context = self._jvrunner_context

        async def emit(item: object) -> None:
            if isinstance(item, Rejection):
                await context.reject(item)
            else:
                await self.get_writer().send(item)

        if source is None and "input" in self.get_readers():
            async for segment in self.get_reader().segments():
                await pump(stage, segment, emit)
        else:
            await pump(stage, source, emit)

    def enlist(self, kind: Callable[..., AnyTarget], *arguments: Hashable) -> AnyTarget:
        """The target `kind(*arguments)`, which the runner will commit or abort. Call it before reading.

        A loader that starts anew after a failed transaction gets the same object again.
        """
        return cast(AnyTarget, self._jvrunner_context.enlist(kind, arguments))

    def share(self, kind: Callable[..., T], *arguments: Hashable) -> T:
        """The object `kind(*arguments)`, made once for all processors of this host and run that ask for it."""
        shared, key = self._jvrunner_context.shared, (kind, arguments)
        if key not in shared:
            shared[key] = kind(*arguments)
        return cast(T, shared[key])

    def cite(self, source: Path | str) -> Callable[[bytes], None]:
        """Record a file or URL as read, for provenance. Give a URL's bytes to the function returned."""
        return self._jvrunner_context.sources_read.add(source)

    def transaction(
        self, receipts: Collection[str] = (), *, combined: bool = False
    ) -> AbstractAsyncContextManager[Transaction]:
        """For an endless source: the block is left once every target has committed what was sent in it.

        Each destination stores the `receipts` with the data, and one that has them already skips the data.
        An error in the block aborts the transaction. One that fails downstream raises `TransactionFailed`.
        If it is `combined` of inputs that are then tried apart, neither its failure nor its rejected rows count.
        """
        return _transactions(self._jvrunner_context).transaction(receipts, combined=combined)

    async def recall_receipts(self, keys: Collection[str] | None = None) -> list[Mapping[str, str]]:
        """For an endless source: the receipts that each destination downstream has, all or those among `keys`.

        It raises `TransactionFailed` while a target is unavailable, so it also tells when that is back.
        """
        return await _transactions(self._jvrunner_context).recall(keys)

    def may_combine_inputs(self) -> bool:
        """For an endless source: whether several senders' inputs may share a transaction.

        They may if each row that is rejected downstream still names its source, and no limit spans them.
        """
        context = self._jvrunner_context
        pipeline = context.pipeline
        for name, step in pipeline.steps.items():
            if context.name not in pipeline.streams[name]:
                continue
            sends_on = any(channel.writer != "rejected" for channel in pipeline.outputs[name])
            if step.traits.max_rejected or (sends_on and not step.traits.traces_rows):
                return False
        return True

    def skip_input(self, reason: str, *, quiet: bool = False) -> None:
        """For an endless source: report and count an input that never became a transaction, like a failed poll.

        `quiet` only counts it, where the runner has reported the reason already.
        """
        self._jvrunner_context.skip_input(reason, quiet=quiet)

    def get_stop(self) -> asyncio.Event:
        """For an endless source: set when it should finish its transaction and return."""
        return self._jvrunner_context.stop


def _transactions(context: Context) -> Transactions:
    if not context.step.traits.endless:
        raise Fatal("only a processor declared with jvm:endless true can start transactions")
    return context.transactions


def _port(ports: Mapping[str, T], name: str, role: str) -> T:
    if name not in ports:
        raise Fatal(f'it asks for the {role} "{name}", which its declaration lacks' + did_you_mean(name, ports, '"'))
    return ports[name]
