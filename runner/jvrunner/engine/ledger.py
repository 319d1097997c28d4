"""The targets of one host, and its half of each commit."""

import asyncio
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from jvrunner.channels.messages import Mark
from jvrunner.engine.failures import failure_of
from jvrunner.engine.summary import RunFailed, Written
from jvrunner.engine.target import Target
from jvrunner.secrets import Secrets


@dataclass(frozen=True)
class Transaction:
    """What a commit covers. With no mark it is the last one, and covers all that has ended."""

    mark: Mark | None = None
    receipts: frozenset[str] = frozenset()
    recall: bool = False
    """Whether it only asks which receipts the targets have."""
    finite_part: bool = False
    """Whether, in an endless run, it covers just the processors that no endless source feeds."""

    def covers(self, streams: frozenset[str]) -> bool:
        return self.mark.source in streams if self.mark else not (self.finite_part and streams)


@dataclass
class _Entry:
    target: Target
    owner: str
    streams: frozenset[str]
    known: frozenset[str] = field(default_factory=frozenset)


class Ledger:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._entries: dict[Hashable, _Entry] = {}
        self._prepared: list[_Entry] = []
        self._finished: list[_Entry] = []

    def enlist(
        self,
        kind: Callable[..., Target],
        arguments: tuple[Hashable, ...],
        owner: str,
        streams: frozenset[str],
    ) -> Any:
        # Loaders that commit at different times cannot share a transaction.
        key = kind, arguments, streams, None if getattr(kind, "shared", False) else owner
        if key not in self._entries:
            self._entries[key] = _Entry(kind(*arguments), owner, streams)
        return self._entries[key].target

    async def recall(self, transaction: Transaction) -> list[frozenset[str]]:
        entries = self._covered(transaction)
        for entry in entries:
            entry.known = frozenset(await self._call(entry, "read", lambda t=entry.target: list(t.receipts())))
        return [entry.known for entry in entries]

    async def prepare(self, transaction: Transaction) -> None:
        receipts = transaction.receipts
        for entry in sorted(self._covered(transaction), key=lambda entry: not entry.target.remote):
            if receipts and receipts <= entry.known:
                await self._call(entry, "write", entry.target.abort)
            else:
                await entry.target._staging.acquire()
                self._prepared.append(entry)
        results = await asyncio.gather(
            *(self._call(entry, "write", entry.target.prepare, receipts) for entry in self._prepared),
            return_exceptions=True,
        )
        for error in filter(None, results):
            raise error

    async def commit(self, transaction: Transaction) -> list[Written]:
        written: list[Written] = []
        while self._prepared:
            entry = self._prepared.pop(0)
            try:
                done = await self._call(entry, "commit", lambda t=entry.target: list(t.commit()))
            except RunFailed as failure:
                failure.summary.written = written
                raise
            entry.target._staging.release()
            for each in done:
                target, address = self._secrets.redact(each.target), self._secrets.redact(each.address)
                written.append(replace(each, target=target, address=address, processor=each.processor or entry.owner))
        if transaction.mark is None:
            self._finished += self._covered(transaction)
        return written

    async def close(self) -> None:
        """Whatever is not committed by now is dropped."""
        for entry in self._entries.values():
            for method in (entry.target.abort, entry.target.close):
                with suppress(Exception):
                    await entry.target._run(method)
            entry.target._thread.shutdown(wait=False)
        self._entries.clear()

    def _covered(self, transaction: Transaction) -> list[_Entry]:
        return [e for e in self._entries.values() if transaction.covers(e.streams) and e not in self._finished]

    async def _call(self, entry: _Entry, verb: str, method: Callable[..., Any], *arguments: object) -> Any:
        try:
            return await entry.target._run(method, *arguments)
        except Exception as error:
            subject = f"{entry.owner} could not {verb} {entry.target}"
            raise failure_of(error, subject, entry.owner, type(entry.target), self._secrets) from None
