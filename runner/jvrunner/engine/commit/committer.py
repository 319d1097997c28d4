"""The steps of one commit, across all hosts: settle, apply, prepare and commit, or else abort."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Concatenate, ParamSpec, TypeVar

from jvrunner.engine.commit.conflicts import Conflicts
from jvrunner.engine.commit.limits import check_rejections
from jvrunner.engine.commit.model import Report, Scope, StateOrder, TargetInfo
from jvrunner.engine.commit.receipts import Receipts
from jvrunner.engine.commit.transactions import Review
from jvrunner.engine.concurrency import all_of, uninterrupted
from jvrunner.engine.host import Host, HostHandle
from jvrunner.engine.summary import Cause, RunFailed, Written
from jvrunner.planning import Plan

P = ParamSpec("P")
T = TypeVar("T")

_log = logging.getLogger("jvrunner")


@dataclass
class Commit:
    """One that is under way."""

    scope: Scope
    targets: list[TargetInfo] = field(default_factory=list)
    """Those that hold their locks, and have something to commit."""
    state: StateOrder = field(default_factory=StateOrder)
    maybe_stored: bool = False
    stored_everywhere: bool = False


class Committer:
    """Each step raises `RunFailed`. The caller then aborts, or ends the run."""

    def __init__(self, plan: Plan, hosts: Mapping[str, HostHandle]) -> None:
        self._plan, self._hosts = plan, hosts
        self._conflicts = Conflicts(plan)
        self.written: dict[tuple[str, str], Written] = {}
        self.unknown: dict[str, None] = {}
        """The targets of which a commit may or may not have happened."""
        self.under_way = 0
        """How many commits are at the point where stopping would leave some targets new and others old."""
        self.awaited: list[TargetInfo] = []
        """The targets that are busy with a step of a commit."""

    async def settle(self, scope: Scope) -> None:
        """Returns once no processor in the scope has anything more to add."""
        await all_of(host.call(Host.settle, scope) for host in self._hosts_in(scope))

    async def survey(self, scope: Scope) -> list[TargetInfo]:
        """The targets, in the order in which every run takes their locks, so that no two runs wait for each other."""
        found = await all_of(host.call(Host.survey, scope) for host in self._hosts_in(scope))
        targets = [target for of_host in found for target in of_host]
        self._conflicts.check(targets)
        return sorted(targets, key=lambda target: target.lock_order)

    async def reports(self, scope: Scope) -> dict[str, Report]:
        found = await all_of(host.call(Host.reports, scope) for host in self._hosts_in(scope))
        return {name: report for of_host in found for name, report in of_host.items()}

    async def check(self, scope: Scope, *, is_whole: bool) -> list[Report]:
        """Raises for a processor that has failed or has rejected too much."""
        reports = await self.reports(scope)
        if any(report.failure for report in reports.values()):
            # A failure upstream leaves those downstream with half of the data, which they may well fail on.
            failures = (reports[name].failure for name in self._plan.copies if name in reports)
            raise min(filter(None, failures), key=lambda failure: failure.cause is not Cause.FATAL)
        check_rejections(self._plan, reports, is_whole=is_whole)
        return list(reports.values())

    async def recall(self, scope: Scope, keys: Collection[str] | None) -> list[Mapping[str, str]]:
        recalled: list[Mapping[str, str]] = []
        for target in await self.survey(scope):
            recalled += await self._hosts[target.host].call(Host.recall, target.number, scope, keys)
        return recalled

    async def apply(self, commit: Commit, keys: Collection[str] = (), *, is_whole: bool) -> Review:
        scope = commit.scope
        reports = await self.check(scope, is_whole=is_whole)
        targets = await self.survey(scope)
        notes: dict[str, str] = {}
        for target in targets:
            applied = await self._step(target, Host.apply, scope, keys, commit.state)
            notes |= applied.notes
            if applied.is_new:
                commit.targets.append(target)
            if applied.rejected:
                reports = await self.check(scope, is_whole=is_whole)
        rejections = [batch for report in reports for batch in report.rejections]
        stored = frozenset(source for report in reports for source in report.stored_sources)
        return Review(rejections, notes, is_repeat=bool(notes) and not commit.targets, stored_sources=stored)

    async def commit(self, commit: Commit, receipts: Receipts) -> None:
        await all_of(self._step(each, Host.prepare, receipts) for each in commit.targets)
        self.under_way += 1
        try:
            await uninterrupted(self._commit_prepared(commit, receipts))
        finally:
            self.under_way -= 1
        if commit.scope.sources:
            await all_of(host.call(Host.committed, commit.scope) for host in self._hosts_in(commit.scope))

    async def abort(self, scope: Scope, *, forget_rejects: bool = False) -> None:
        await all_of(host.call(Host.abort, scope, forget_rejects) for host in self._hosts_in(scope))

    async def _commit_prepared(self, commit: Commit, receipts: Receipts) -> None:
        done: list[Written] = []
        for target in sorted(commit.targets, key=lambda target: (not target.remote, target.host, target.number)):
            try:
                committed = await self._step(target, Host.commit, receipts)
            except RunFailed as failure:
                lines = [str(failure)]
                if not failure.not_committed:
                    commit.maybe_stored = True
                    self.unknown[target.title] = None
                if done:
                    lines.append(f"already committed: {'; '.join(each.target for each in done)}")
                failure.args = ("\n".join(lines),)
                raise
            commit.maybe_stored = True
            done += committed.written
            self._record(committed.written)
            if committed.warning:
                _log.warning("%s", committed.warning)
        commit.stored_everywhere = True

    async def _step(
        self,
        target: TargetInfo,
        method: Callable[Concatenate[Host, int, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        self.awaited.append(target)
        try:
            return await self._hosts[target.host].call(method, target.number, *args, **kwargs)
        finally:
            self.awaited.remove(target)

    def _record(self, written: list[Written]) -> None:
        for each in written:
            key = each.processor, each.target
            earlier = self.written[key].count if key in self.written else 0
            self.written[key] = replace(each, count=earlier + each.count)

    def _hosts_in(self, scope: Scope) -> list[HostHandle]:
        streams = self._plan.pipeline.streams
        names = {copy.host for copy in self._plan.copies.values() if scope.covers(streams[copy.step.name])}
        return [host for name, host in self._hosts.items() if name in names]
