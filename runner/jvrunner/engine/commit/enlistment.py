"""One target in the runner's hands: its thread, its lock, and its part in each step of a commit."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Protocol, TypeVar

from jvrunner.diagnostics import Failure
from jvrunner.engine.commit.errors import Fatal, is_outage
from jvrunner.engine.commit.model import Applied, Committed, Place, Scope, StateOrder
from jvrunner.engine.commit.receipts import Receipts, ReceiptsFolder, digest
from jvrunner.engine.commit.state_keeper import StateKeeper
from jvrunner.engine.commit.target import Destination, Target
from jvrunner.engine.commit.worker import Worker
from jvrunner.engine.failures import explain
from jvrunner.engine.rejects import Rejection
from jvrunner.pipeline import Pipeline, Step

T = TypeVar("T")

LOCK_SECONDS = 60
STREAM_LOCK_SECONDS = 5
_STOPPING_SECONDS = 5
ROWS_A_SECOND = 10_000


def cannot_be_async(function: str) -> Fatal:
    return Fatal(f"{function} runs on the target's thread, so it cannot be `async def`")


class Loader(Protocol):
    """What a target's enlistment needs of each processor that fills it."""

    name: str
    step: Step
    streams: frozenset[str]

    @property
    def rows_in_transaction(self) -> int: ...

    def reject_in_commit(self, rejection: Rejection) -> None: ...


class Enlistment:
    """The methods that are not async run on the target's thread."""

    def __init__(self, target: Target, first: Loader, pipeline: Pipeline, *, full_refresh: bool) -> None:
        self.target = target
        self.loaders = {first.name: first}
        self.owner = first.name
        self.is_plugin = not (first.step.implementation.built_in or type(target).__module__.startswith("jvrunner."))
        self.staged = False
        """Whether a loader has called the target since the last commit."""
        self._is_stream = bool(first.streams)
        self._worker = Worker(type(target).__name__, target.on_timeout)
        self._started = False
        self._timeouts = 0
        self._is_hurried = False
        self._free = asyncio.Event()
        self._free.set()
        self._pipeline, self._full_refresh = pipeline, full_refresh
        self._local_folder = pipeline.path.absolute().parent / ".jvrunner"
        self._keepers: dict[str, StateKeeper] = {}
        self._local_receipts: dict[str, ReceiptsFolder] = {}
        self._taking: list[Destination] = []
        """The destinations that the commit under way gives rows and receipts."""
        target._jvrunner_call = self._call_for_loader

    def is_in(self, scope: Scope) -> bool:
        if scope.staged_only and not self.staged:
            return False
        return any(scope.covers(loader.streams) for loader in self.loaders.values())

    async def run(self, job: Callable[[], T]) -> T:
        def started_job() -> T:
            self._start()
            result = job()
            if inspect.iscoroutine(result):
                result.close()
                raise cannot_be_async(result.__qualname__)
            return result

        was_frozen = self._worker.frozen
        try:
            return await self._worker.run(started_job, self._seconds())
        finally:
            if self._worker.frozen and not was_frozen:
                self._timeouts += 1

    def hurry(self) -> None:
        """The run is to end, so a target that is frozen gets only a few more seconds."""
        self._is_hurried = True
        if seconds := self._seconds():
            self._worker.shorten(seconds)

    def hold(self) -> None:
        """Keep the loaders away from the target until `release`."""
        self._free.clear()

    def release(self, *, committed: bool) -> None:
        self.staged = False
        self._free.set()
        if committed:
            self._timeouts = 0

    async def abort(self) -> None:
        await self._tidy(self.target.abort)
        self.release(committed=False)

    async def close(self) -> None:
        await self._tidy(self.target.abort)
        await self._tidy(self.target.close)
        self._worker.stop()

    def places(self) -> tuple[Place, ...]:
        return tuple(
            Place(each.identity(), str(each), tuple(each.loader_names or self.loaders), each.replaces_rows)
            for each in self.target.destinations()
        )

    def places_named_by_rows(self) -> tuple[Place, ...]:
        return tuple(
            Place(each.identity(), str(each), tuple(self.loaders), each.replaces_rows, named_by_rows=True)
            for each in self.target.named_by_rows()
        )

    def recall(self, scope: Scope, keys: Collection[str] | None) -> list[Mapping[str, str]]:
        self._lock()
        destinations = [each for each in self.target.destinations() if self._is_fed(each, scope)]
        if keys is not None and not keys:
            return [{} for _ in destinations]
        return [dict(self._receipts_of(each).stored_receipts(keys)) for each in destinations]

    def stateful_steps(self, scope: Scope, loaders: Collection[str] = ()) -> list[str]:
        """Those in the scope that feed these loaders, or any of the target's."""
        pipeline = self._pipeline
        fed_by = (pipeline.state_sources[self.loaders[name].step.name] for name in loaders or self.loaders)
        return sorted(step for step in set[str]().union(*fed_by) if scope.covers(pipeline.streams[step]))

    def recall_versions(self, scope: Scope) -> list[tuple[str, Destination, dict[str, int]]]:
        self._lock()
        found = []
        for each in self.target.destinations():
            if steps := self.stateful_steps(scope, each.loader_names):
                found.append((self._name_of(each), each, self._keeper_of(each).versions(each, steps)))
        return found

    def recall_state(self, name: str, step: str) -> tuple[dict[str, str], int]:
        self._lock()
        destination = next(each for each in self.target.destinations() if self._name_of(each) == name)
        return self._keeper_of(destination).entries(destination, step)

    def apply(self, scope: Scope, keys: Collection[str], state: StateOrder) -> Applied:
        """The receipts are looked up under the lock, so not even another run can store the same in between."""
        applied, skipped, self._taking = Applied(), [], []
        if not any(state.concerns(self._name_of(each)) for each in self.target.destinations()):
            return applied
        self._lock()
        for destination in self.target.destinations():
            if not self._is_fed(destination, scope) or not state.concerns(self._name_of(destination)):
                skipped.append(destination)
                continue
            stored = self._receipts_of(destination).stored_receipts(keys) if keys else {}
            if stored and len(stored) < len(keys):
                raise Failure("it has some of the receipts of this transaction but not all; send each part apart")
            applied.notes.update(stored)
            (skipped if stored else self._taking).append(destination)
        if not self._taking:
            return applied
        applied.is_new = True
        for destination in skipped:
            destination.skip_staged()
        for destination in self._taking:
            steps = self.stateful_steps(scope, destination.loader_names) if state.updates else []
            self._keeper_of(destination).stage(destination, {step: state.updates[step] for step in steps})
        for rejection in self.target.apply_staged():
            self.loaders[rejection.processor or self.owner].reject_in_commit(rejection)
            applied.rejected = True
        return applied

    def commit(self, receipts: Receipts) -> Committed:
        committed = Committed([replace(each, processor=each.processor or self.owner) for each in self.target.commit()])
        for destination in self._taking:
            self._keeper_of(destination).committed(destination, is_replaced=destination.replaces_rows and self.staged)
            folder = self._receipts_of(destination)
            if not isinstance(folder, ReceiptsFolder):
                continue
            try:
                if destination.replaces_rows and self.staged:
                    folder.clear()
                if receipts:
                    folder.add(receipts)
            except OSError as error:
                committed.warning = f"the receipts for {destination} will be forgotten at a restart: {explain(error)}"
        return committed

    async def _call_for_loader(self, job: Callable[[], T]) -> T:
        while not self._free.is_set():
            await self._free.wait()
        self.staged = True
        return await self.run(job)

    async def _tidy(self, job: Callable[[], None]) -> None:
        if self._worker.frozen:
            self._worker.submit(job)
        else:
            with suppress(Exception):
                await self._worker.run(job, self._seconds())

    def _seconds(self) -> float | None:
        """How long a method may take. It doubles after each timeout, so work that is merely long gets done at last."""
        if not self._is_stream or self.target.answers_within is None:
            return None
        rows = sum(loader.rows_in_transaction for loader in self.loaders.values())
        if self._is_hurried:
            return min(self.target.answers_within, _STOPPING_SECONDS) + rows / ROWS_A_SECOND
        return (self.target.answers_within + rows / ROWS_A_SECOND) * 2.0**self._timeouts

    def _start(self) -> None:
        if self._started:
            return
        try:
            self.target.on_start()
        except Exception as error:
            if is_outage(error):
                raise
            raise Fatal(explain(error)) from error
        self._started = True

    def _lock(self) -> None:
        self.target.acquire_lock(STREAM_LOCK_SECONDS if self._is_stream else LOCK_SECONDS)

    def _is_fed(self, destination: Destination, scope: Scope) -> bool:
        return any(scope.covers(self.loaders[name].streams) for name in destination.loader_names or self.loaders)

    def _receipts_of(self, destination: Destination) -> Destination | ReceiptsFolder:
        if destination.keeps_receipts:
            return destination
        name = self._name_of(destination)
        if name not in self._local_receipts:
            self._local_receipts[name] = ReceiptsFolder(self._local_folder / "receipts" / digest(name))
        return self._local_receipts[name]

    def _keeper_of(self, destination: Destination) -> StateKeeper:
        name = self._name_of(destination)
        if name not in self._keepers:
            file = self._local_folder / "state" / f"{digest(name)}.sqlite"
            self._keepers[name] = StateKeeper(name, file, self._pipeline, refresh=self._full_refresh)
        return self._keepers[name]

    def _name_of(self, destination: Destination) -> str:
        # With nothing to tell one destination from another, the loader's name has to.
        named = type(destination).__str__ is not object.__str__
        return destination.identity() or f"{self.owner} {destination if named else ''}"
