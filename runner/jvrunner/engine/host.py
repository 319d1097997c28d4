"""The processors of one process. The same code runs in the caller, in a child process and in a Ray actor."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from jvrunner.channels.messages import Mark
from jvrunner.diagnostics import InvalidPipeline
from jvrunner.engine.commit.model import Applied, Committed, Recalled, Report, Scope, StateOrder, TargetInfo
from jvrunner.engine.commit.participant import Participant
from jvrunner.engine.commit.receipts import Receipts
from jvrunner.engine.commit.state import State, Update
from jvrunner.engine.commit.state_file import NoTarget
from jvrunner.engine.commit.transactions import Request
from jvrunner.engine.context import Context
from jvrunner.engine.loading import load_class
from jvrunner.engine.processor_task import ProcessorTask
from jvrunner.engine.rejects import RejectsFile
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import Cause, RunFailed, Tally
from jvrunner.engine.wiring import Wiring
from jvrunner.planning import MAIN, Plan

P = ParamSpec("P")
T = TypeVar("T")


class Host:
    """The coordinator calls `open`, then `run`, meanwhile the steps of each commit, and at last `close`."""

    def __init__(self, name: str, plan: Plan, settings: Settings) -> None:
        pipeline = plan.pipeline
        self._secrets = pipeline.secrets
        self._participant = Participant(name, pipeline, full_refresh=settings.full_refresh)
        suffix = "" if name == MAIN else "-" + re.sub(r"[^\w-]+", "-", name).strip("-")
        rejects = RejectsFile(settings.rejects / f"{pipeline.path.stem}-{settings.name}{suffix}.csv")
        shared: dict[Hashable, object] = {}
        self._contexts = {
            copy.name: Context(copy, plan, settings, self._participant, rejects, shared)
            for copy in plan.copies.values()
            if copy.host == name
        }
        self._wiring = Wiring(plan, settings, self._contexts)
        self._tasks: list[ProcessorTask] = []
        self._running: asyncio.Task[None] | None = None

    async def open(self) -> dict[int, str]:
        """Load the classes and wire the ports. Returns the URL of each HTTP route that ends here."""
        faults = set()
        for context in self._contexts.values():
            try:
                self._tasks.append(ProcessorTask(context, await load_class(context.step, self._secrets)))
            except InvalidPipeline as invalid:
                faults.update(invalid.diagnostics)
        if faults:
            raise InvalidPipeline(sorted(faults))
        return await self._wiring.connect()

    async def run(self, urls: Mapping[int, str]) -> None:
        """Returns when every processor has ended cleanly and all that they sent has arrived."""
        self._running = asyncio.current_task()
        try:
            async with asyncio.TaskGroup() as group:
                for sending in self._wiring.senders(urls):
                    group.create_task(sending)
                for task in self._tasks:
                    group.create_task(task.run())
        except ExceptionGroup as errors:
            raise min(errors.exceptions, key=_is_broken_channel) from None
        finally:
            self._running = None

    async def drain(self) -> None:
        """Ask the endless sources to end."""
        for context in self._contexts.values():
            context.stop.set()
        self._participant.hurry()

    async def close(self) -> RunFailed | None:
        """Stop whatever still runs, and drop whatever is not committed. Returns what has failed here, if anything."""
        failures = [*(task.failure for task in self._tasks), self._wiring.failure]
        if running := self._running:
            running.cancel()
            await asyncio.wait([running])
        for context in self._contexts.values():
            for inbox in context.readers.inboxes.values():
                inbox.close()
        await self._participant.close()
        for context in self._contexts.values():
            await context.rejects.end_transaction()
        await self._wiring.close()
        return min(filter(None, failures), key=_is_broken_channel, default=None)

    def tallies(self) -> dict[str, Tally]:
        """Safe to call from any thread."""
        return {name: context.tally() for name, context in self._contexts.items()}

    # For the transactions of an endless source on this host.

    async def next_request(self, source: str) -> Request | None:
        return await self._contexts[source].transactions.next_request()

    async def answer(self, source: str, answer: object) -> None:
        self._contexts[source].transactions.answer(answer)

    async def send_mark(self, source: str, mark: Mark) -> None:
        self._contexts[source].send_mark(mark)

    async def count_failure(self, source: str, reason: str) -> None:
        self._contexts[source].count_failure(reason)

    # For stateful processors.

    async def ready_to_read(self) -> None:
        """Returns once each finite processor here has enlisted its targets. They get no rows until `let_read`."""
        for task in self._tasks_in(Scope()):
            if task.context.pipeline.inputs[task.context.step.name]:
                await task.context.readers.has_begun.wait()

    async def let_read(self) -> None:
        for context in self._contexts.values():
            context.readers.may_begin.set()

    async def enlist_nothing(self, step: str) -> None:
        context = self._contexts[step]
        self._participant.enlist(NoTarget, (context.pipeline.path.name,), context)

    async def recall_versions(self, target: int, scope: Scope) -> list[Recalled]:
        return await self._participant.recall_versions(target, scope)

    async def recall_state(self, target: int, destination: str, step: str) -> tuple[dict[str, str], int]:
        return await self._participant.recall_state(target, destination, step)

    async def give_state(self, step: str, entries: dict[str, str], version: int) -> None:
        self._contexts[step].give_state(State(entries, version))

    async def set_state_time(self, step: str, time: float) -> None:
        self._contexts[step].state_time = time

    async def resume_state(self, step: str, version: int) -> bool:
        return self._contexts[step].resume_state(version)

    async def state_update(self, step: str) -> Update:
        return self._contexts[step].state_update()

    # The steps of a commit. A target goes by its number on this host.

    async def settle(self, scope: Scope) -> None:
        for task in self._tasks_in(scope):
            await task.settled(scope)

    async def reports(self, scope: Scope) -> dict[str, Report]:
        return {task.context.name: report for task in self._tasks_in(scope) if (report := task.report())}

    async def survey(self, scope: Scope) -> list[TargetInfo]:
        return await self._participant.survey(scope)

    async def recall(self, target: int, scope: Scope, keys: Collection[str] | None) -> list[Mapping[str, str]]:
        return await self._participant.recall(target, scope, keys)

    async def apply(self, target: int, scope: Scope, keys: Collection[str], state: StateOrder) -> Applied:
        return await self._participant.apply(target, scope, keys, state)

    async def prepare(self, target: int, receipts: Receipts) -> None:
        await self._participant.prepare(target, receipts)

    async def commit(self, target: int, receipts: Receipts) -> Committed:
        return await self._participant.commit(target, receipts)

    async def committed(self, scope: Scope) -> None:
        for task in self._tasks_in(scope):
            await task.end_transaction()

    async def abort(self, scope: Scope, forget_rejects: bool) -> None:
        await self._participant.abort(scope)
        for task in self._tasks_in(scope):
            if forget_rejects:
                task.context.rejects.forget_transaction()
            await task.abort_transaction()

    def _tasks_in(self, scope: Scope) -> list[ProcessorTask]:
        return [task for task in self._tasks if scope.covers(task.context.streams)]


def _is_broken_channel(error: Exception) -> bool:
    return isinstance(error, RunFailed) and error.cause is Cause.BROKEN_CHANNEL


class HostHandle(Protocol):
    """How the coordinator reaches a host, in its own process or in another."""

    async def call(self, method: Callable[Concatenate[Host, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a method of `Host` on it."""

    def tallies(self) -> dict[str, Tally]: ...

    async def close(self) -> RunFailed | None: ...


class LocalHost:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def call(self, method: Callable[Concatenate[Host, P], Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        return await method(self._host, *args, **kwargs)

    def tallies(self) -> dict[str, Tally]:
        return self._host.tallies()

    async def close(self) -> RunFailed | None:
        return await self._host.close()
