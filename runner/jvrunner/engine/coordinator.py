"""Drives the hosts of one run: one summary, one outcome, and one commit across them all."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from dataclasses import replace

from jvrunner.engine.commit.committer import Commit, Committer
from jvrunner.engine.commit.model import Recalled, Scope
from jvrunner.engine.commit.passes import Passes
from jvrunner.engine.commit.receipts import Receipts
from jvrunner.engine.commit.streams import DryRunEnded, StreamGroup
from jvrunner.engine.concurrency import all_of, uninterrupted
from jvrunner.engine.host import Host, HostHandle, LocalHost
from jvrunner.engine.inspection import StoredState
from jvrunner.engine.remote import Connection, RemoteHost
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import Cause, RunFailed, Summary
from jvrunner.planning import MAIN, Plan

Launch = Callable[[str, Plan, Settings], Awaitable[Connection]]


class Coordinator:
    def __init__(
        self, plan: Plan, settings: Settings, launch: Launch | None = None, behind: Collection[Recalled] = ()
    ) -> None:
        self.plan, self._settings, self._launch = plan, settings, launch
        self._hosts: dict[str, HostHandle] = {}
        self._committer = Committer(plan, self._hosts)
        self._passes = Passes(Scope(), plan, self._hosts, self._committer, settings, behind)
        self._next_pass: Coordinator | None = None
        # In an endless run, the last commit has only what processors sent as their input ended.
        sources = frozenset(plan.pipeline.stream_groups)
        self._last_commit = Commit(Scope(sources, staged_only=bool(sources)))
        self._failure: RunFailed | None = None
        self._draining = asyncio.Event()
        self._started = time.time()
        self._ended: float | None = None

    @property
    def committing(self) -> bool:
        """True while stopping would leave some targets new and others old."""
        return self._committer.under_way > 0 or bool(self._next_pass and self._next_pass.committing)

    async def run(self) -> Summary:
        """Raises `RunFailed`, or `InvalidPipeline` for a class at odds with its declaration.

        Cancelling aborts the run. Once the last commit has begun it comes too late, and the run succeeds.
        """
        try:
            await self._run_and_close()
        except asyncio.CancelledError:
            is_complete = self._last_commit.stored_everywhere and not self._passes.leaves_some_out
            if not (is_complete or self._failure):
                raise
        if not self._failure and not self.plan.pipeline.endless:
            try:
                await self._catch_up()
            except RunFailed as failure:
                self._failure = failure
        if self._failure:
            self._failure.summary = self.summary()
            raise self._failure
        return self.summary()

    async def inspect(self) -> list[StoredState]:
        """In place of `run`, for a pipeline whose sources are idle."""

        async def recall() -> None:
            await self._ready_to_read()
            found.extend(await self._passes.stored_states())
            raise DryRunEnded

        found: list[StoredState] = []
        try:
            urls = await self._open()
            with suppress(DryRunEnded):
                await all_of([recall(), *(host.call(Host.run, urls) for host in self._hosts.values())])
        finally:
            await uninterrupted(self._close())
        return found

    def drain(self) -> None:
        """Have the endless sources end, so that the run commits what it has and returns."""
        self._draining.set()

    def summary(self) -> Summary:
        """Current for this process, and as last reported for the others. Safe to call from any thread."""
        tallies = {name: tally for host in list(self._hosts.values()) for name, tally in host.tallies().items()}
        # A processor is done before its target commits, and before its rejects are judged.
        committing = {name for each in self._committer.awaited[:] for place in each.places for name in place.loaders}
        for name, tally in tallies.items():
            if self._failure and self._failure.processor == name:
                tallies[name] = replace(tally, state="failed")
            elif name in committing:
                tallies[name] = replace(tally, state="committing")
        summary = Summary(
            processors={name: tallies[name] for name in self.plan.copies if name in tallies},
            written=list(self._committer.written.values()),
            started=self._started,
            seconds=(self._ended or time.time()) - self._started,
            warnings=self.plan.pipeline.warnings,
            unknown=list(self._committer.unknown),
        )
        return summary.followed_by(self._next_pass.summary()) if self._next_pass else summary

    async def _run_and_close(self) -> None:
        try:
            await self._work(await self._open())
            await self._commit(self._last_commit)
        except DryRunEnded:
            pass
        except RunFailed as failure:
            self._failure = failure
        finally:
            await uninterrupted(self._close())

    async def _open(self) -> dict[int, str]:
        """Returns the URL of each HTTP route."""
        await all_of(self._start(name) for name in self.plan.hosts())
        opened = await all_of(host.call(Host.open) for host in self._hosts.values())
        return {number: url for urls in opened for number, url in urls.items()}

    async def _start(self, name: str) -> None:
        if name == MAIN:
            self._hosts[name] = LocalHost(Host(name, self.plan, self._settings))
            return
        from jvrunner.engine.processes import start_process

        connection = await (self._launch or start_process)(name, self.plan, self._settings)
        self._hosts[name] = RemoteHost(name, self.plan, connection)

    async def _work(self, urls: dict[int, str]) -> None:
        work = [host.call(Host.run, urls) for host in self._hosts.values()]
        groups = [
            StreamGroup(sources, self.plan, self._hosts, self._committer, self._settings)
            for sources in dict.fromkeys(self.plan.pipeline.stream_groups.values())
        ]
        if self._passes.steps:
            work.append(self._hand_out_state())
        if groups:
            work += [group.serve() for group in groups]
            work.append(self._commit_finite_part(groups))
        draining = asyncio.create_task(self._pass_on_drain())
        try:
            await all_of(work)
        finally:
            draining.cancel()

    async def _ready_to_read(self) -> None:
        await all_of(host.call(Host.ready_to_read) for host in self._hosts.values())

    async def _hand_out_state(self) -> None:
        await self._ready_to_read()
        await self._passes.begin()
        await all_of(host.call(Host.let_read) for host in self._hosts.values())

    async def _catch_up(self) -> None:
        """Run what feeds the destinations that had another state again, for them alone."""
        behind = self._passes.behind
        if not behind:
            return
        loaders = {self.plan.copies[name].step.name for each in behind for name in each.loaders}
        plan = self.plan.only(self.plan.pipeline.upstream(loaders))
        settings = replace(self._settings, name=f"{self._settings.name}-again")
        self._next_pass = Coordinator(plan, settings, self._launch, behind)
        await self._next_pass.run()

    async def _pass_on_drain(self) -> None:
        await self._draining.wait()
        await asyncio.gather(*(host.call(Host.drain) for host in self._hosts.values()), return_exceptions=True)

    async def _commit_finite_part(self, groups: list[StreamGroup]) -> None:
        await self._committer.settle(Scope())
        # Only then is it known whether this part would replace what a stream has stored.
        for group in groups:
            await group.opened.wait()
        await self._commit(Commit(Scope()))
        await self._catch_up()

    async def _commit(self, commit: Commit) -> None:
        if self._settings.dry_run:
            return
        is_finite = not commit.scope.sources
        if is_finite:
            await self._passes.end(commit)
        await self._committer.apply(commit, is_whole=is_finite)
        await self._committer.commit(commit, Receipts())
        if is_finite:
            self._passes.committed()

    async def _close(self) -> None:
        failures = await asyncio.gather(*(host.close() for host in self._hosts.values()), return_exceptions=True)
        self._ended = time.time()
        # A broken channel may be reported before its cause. By now the host at its other end knows the cause.
        if self._failure and self._failure.cause is Cause.BROKEN_CHANNEL:
            for failure in failures:
                if isinstance(failure, RunFailed) and failure.cause is not Cause.BROKEN_CHANNEL:
                    self._failure = failure
                    break
