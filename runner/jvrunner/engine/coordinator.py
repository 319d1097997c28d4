"""Drives the hosts of one run: one summary, one outcome, and one commit across them all."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar, cast

from jvrunner.diagnostics import InvalidPipeline, counted
from jvrunner.engine.host import Host
from jvrunner.engine.ledger import Transaction
from jvrunner.engine.remote import Line, RemoteHost
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed, Summary, Tally, Written
from jvrunner.planning import MAIN, Plan

T = TypeVar("T")
Launch = Callable[[str, Plan, Settings], Awaitable[Line]]

_ECHO_SECONDS = 3


class _Rehearsed(Exception):
    """A run that is not to commit has come to where it would."""


class Coordinator:
    def __init__(self, plan: Plan, settings: Settings, launch: Launch | None = None) -> None:
        self.plan, self._settings, self._launch = plan, settings, launch
        self.committing = False
        """True while stopping would leave some targets new and others old."""
        self._hosts: dict[str, Host] = {}
        self._written: dict[tuple[str, str], Written] = {}
        self._turn = asyncio.Lock()
        self._draining = asyncio.Event()
        self._started = time.time()
        self._finished = False
        self._ended: float | None = None

    async def run(self) -> Summary:
        """Raises `RunFailed`, or `InvalidPipeline` for a class at odds with its declaration.

        Cancelling aborts the run. Once the last commit has begun it comes too late, and the run succeeds.
        """
        failure = None
        try:
            await self._all(self._start(name) for name in self.plan.hosts())
            opened = await self._all(host.open() for host in self._hosts.values())
            await self._work({number: url for urls in opened for number, url in urls.items()})
            await self._commit(Transaction())
        except _Rehearsed:
            pass
        except RunFailed as error:
            failure = error
        except asyncio.CancelledError:
            if not self._finished:
                raise
        finally:
            with suppress(*[asyncio.CancelledError] * (self._finished or failure is not None)):
                await _uninterrupted(self._close())
        if failure:
            failure.summary = self.summary()
            raise failure
        return self.summary()

    def drain(self) -> None:
        """Have the endless sources end, so that the run commits what it has and returns."""
        self._draining.set()

    def summary(self) -> Summary:
        """As of now, or of a moment ago for other processes."""
        tallies = {name: tally for host in self._hosts.values() for name, tally in host.tallies().items()}
        return Summary(
            processors={name: tallies[name] for name in self.plan.copies if name in tallies},
            written=list(self._written.values()),
            started=self._started,
            seconds=(self._ended or time.time()) - self._started,
            warnings=self.plan.pipeline.warnings,
        )

    async def _start(self, name: str) -> None:
        if name == MAIN:
            self._hosts[name] = Host(name, self.plan, self._settings)
            return
        from jvrunner.engine.processes import start_process

        line = await (self._launch or start_process)(name, self.plan, self._settings)
        self._hosts[name] = cast(Host, RemoteHost(name, self.plan, line))

    async def _work(self, urls: dict[int, str]) -> None:
        async def run(host: Host) -> None:
            try:
                await host.run(urls)
            except RunFailed as failure:
                # Give the cause, which is on its way from another host, the time to be the one reported.
                await asyncio.sleep(_ECHO_SECONDS if failure.echo and len(self._hosts) > 1 else 0)
                raise

        work = [run(host) for host in self._hosts.values()]
        if sources := [copy for copy in self.plan.copies.values() if copy.step.traits.endless]:
            work += [self._serve(source.name, self._hosts[source.host]) for source in sources]
            work.append(self._commit_finite_part())
        draining = asyncio.create_task(self._pass_on_drain())
        try:
            await self._all(work)
        finally:
            draining.cancel()

    async def _pass_on_drain(self) -> None:
        await self._draining.wait()
        await asyncio.gather(*(host.drain() for host in self._hosts.values()), return_exceptions=True)

    async def _serve(self, source: str, host: Host) -> None:
        """With one transaction under way at a time, nothing can overtake its mark."""
        while await host.await_turn(source):
            async with self._turn:
                transaction = await host.grant_turn(source)
                await self._all(each.settle(transaction) for each in self._hosts.values())
                recalled = []
                if transaction.recall:
                    recalled = await self._all(each.recall(transaction) for each in self._hosts.values())
                else:
                    await self._commit(transaction)
                await host.end_turn(source, [receipts for found in recalled for receipts in found])

    async def _commit_finite_part(self) -> None:
        transaction = Transaction(finite_part=True)
        await self._all(host.settle(transaction) for host in self._hosts.values())
        async with self._turn:
            await self._commit(transaction)

    async def _commit(self, transaction: Transaction) -> None:
        if self._settings.rehearsal:
            if transaction.finite_part:
                return
            raise _Rehearsed
        if transaction.mark is None:
            await self._require_rows()
        await self._all(host.prepare(transaction) for host in self._hosts.values())
        self.committing = True
        try:
            await _uninterrupted(self._commit_prepared(transaction))
        finally:
            self.committing = False

    async def _require_rows(self) -> None:
        """A table whose every row is rejected is a mistake in the pipeline, and must not replace a good one."""
        shares: dict[str, list[Tally]] = {}
        for tallies in await self._all(host.final_tallies() for host in self._hosts.values()):
            for name, tally in tallies.items():
                shares.setdefault(self.plan.copies[name].step.name, []).append(tally)
        for name, copies in shares.items():
            read, rejected = sum(each.read for each in copies), sum(each.rejected for each in copies)
            has_table = any(each.reads == "row" for each in copies) and not self.plan.pipeline.streams[name]
            if has_table and 0 < read <= rejected and not any(each.sent for each in copies):
                title = self.plan.pipeline.steps[name].title
                raise RunFailed(f"{title} failed: every row was rejected ({counted(read, 'row')})", name)

    async def _commit_prepared(self, transaction: Transaction) -> None:
        done: list[Written] = []
        try:
            for host in self._hosts.values():
                done += await host.commit(transaction)
            self._finished = transaction == Transaction()
        except RunFailed as failure:
            if done := [*done, *failure.summary.written]:
                failure.args = (f"{failure}\nalready committed: {'; '.join(each.target for each in done)}",)
            raise
        finally:
            for each in done:
                earlier = self._written.get(key := (each.processor, each.target))
                self._written[key] = replace(each, count=each.count + (earlier.count if earlier else 0))

    async def _close(self) -> None:
        await asyncio.gather(*(host.close() for host in self._hosts.values()), return_exceptions=True)
        self._ended = time.time()

    async def _all(self, work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """The results, or the failure that is most likely the cause of any others."""
        if len(pending := list(work)) == 1:
            return [await pending[0]]
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(each) for each in pending]
        except ExceptionGroup as errors:
            if invalid := [error for error in errors.exceptions if isinstance(error, InvalidPipeline)]:
                raise InvalidPipeline(sorted({found for each in invalid for found in each.diagnostics})) from None
            raise min(errors.exceptions, key=lambda error: getattr(error, "echo", False)) from None
        return [task.result() for task in tasks]


async def _uninterrupted(work: Coroutine[Any, Any, None]) -> None:
    """Finish `work` even if cancelled meanwhile, and only then give in."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        task.result()
        raise
