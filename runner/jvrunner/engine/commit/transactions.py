"""An endless source's side of its transactions. It asks, and the committer answers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from jvrunner.channels.messages import Mark
from jvrunner.channels.writer import Unwanted
from jvrunner.engine.commit.errors import TransactionFailed


@dataclass(frozen=True)
class Request:
    """A transaction is "begin", then "apply" and "commit", or "abort" at any point. "recall" stands alone."""

    action: Literal["begin", "apply", "commit", "abort", "recall"]
    mark: Mark | None = None
    receipts: Mapping[str, str] = field(default_factory=dict)
    keys: tuple[str, ...] | None = None
    """What to recall. None is all."""
    combined: bool = False
    """Whether the transaction that begins is of several inputs."""


@dataclass(frozen=True)
class Review:
    """What has become of a transaction's rows by the time that only the commit is left."""

    rejections: list[Any] = field(default_factory=list)
    """Record batches like the rejects file, less its column `row`, from all processors and targets.

    Only a source that is declared `jvm:incremental` gets them.
    """
    earlier_notes: Mapping[str, str] = field(default_factory=dict)
    """The notes of the receipts that some destination had already."""
    is_repeat: bool = False
    """Whether every destination had the receipts, so that nothing is stored."""
    is_skipped: bool = False
    """Whether it is a polled answer that was refused downstream. The runner has reported that, and stores nothing."""
    stored_sources: frozenset[str] = frozenset()
    """The sources of the rows that some loader has not rejected. "" stands for those that name none."""
    leaves_some_out: bool = False
    """Whether some destinations have another state, so that the next transaction is for them."""


class Transaction:
    """What `async with self.transaction()` gives."""

    def __init__(self, receipts: Collection[str], apply: Callable[[Mapping[str, str]], Awaitable[Review]]) -> None:
        if isinstance(receipts, str | bytes) or not all(isinstance(receipt, str) for receipt in receipts):
            raise TypeError('the receipts of a transaction are a list of strings, like ["key"]')
        self.receipts = dict.fromkeys(receipts, "")
        """The note to store with each receipt. After `review`, notes may be set and receipts removed."""
        self._apply = apply
        self._review: Review | None = None

    async def review(self) -> Review:
        """Send no more, and learn what was rejected downstream. Raising after this still aborts the transaction."""
        if self._review is None:
            self._review = await self._apply(self.receipts)
        return self._review


class Transactions:
    def __init__(self, source: str, flush: Callable[[], Awaitable[None]], send_mark: Callable[[Mark], None]) -> None:
        self._source, self._flush, self._send_mark = source, flush, send_mark
        self._numbers = count(1)
        self._one_at_a_time = asyncio.Lock()
        self._requests: asyncio.Queue[tuple[Request, asyncio.Future[Any]] | None] = asyncio.Queue()
        self._mark_to_send: Mark | None = None

    @property
    def is_open(self) -> bool:
        return self._one_at_a_time.locked()

    @property
    def takes_data(self) -> bool:
        return self._mark_to_send is not None

    @asynccontextmanager
    async def transaction(self, receipts: Collection[str], *, combined: bool = False) -> AsyncIterator[Transaction]:
        transaction = Transaction(receipts, self._apply)
        async with self._one_at_a_time:
            try:
                await self._ask(Request("begin", combined=combined))
                self._mark_to_send = Mark(self._source, next(self._numbers))
                yield transaction
                await transaction.review()
            except Unwanted:
                # Nobody reads any more, so the source ends. What got through is committed, but not acknowledged.
                self._tell(Request("apply", self._end_data()))
                self._tell(Request("commit"))
                raise
            except BaseException:
                self._tell(Request("abort", self._end_data()))
                raise
            await self._ask(Request("commit", receipts=transaction.receipts))

    async def recall(self, keys: Collection[str] | None) -> list[Mapping[str, str]]:
        request = Request("recall", keys=None if keys is None else tuple(keys))
        async with self._one_at_a_time:
            recalled: list[Mapping[str, str]] = await self._ask(request)
            return recalled

    async def next_request(self) -> Request | None:
        """None once the source has ended."""
        queued = await self._requests.get()
        if queued is None:
            self.close()
            return None
        request, self._answer = queued
        return request

    def answer(self, answer: object) -> None:
        """To the request that was taken last. A `TransactionFailed` is raised there."""
        if not self._answer.done():
            self._answer.set_result(answer)

    def close(self) -> None:
        self._requests.put_nowait(None)

    async def _apply(self, receipts: Mapping[str, str]) -> Review:
        await self._flush()
        review: Review = await self._ask(Request("apply", self._end_data(), dict(receipts)))
        return review

    def _end_data(self) -> Mark | None:
        """Send the mark of the open transaction, unless it has been sent."""
        mark, self._mark_to_send = self._mark_to_send, None
        if mark:
            self._send_mark(mark)
        return mark

    def _tell(self, request: Request) -> asyncio.Future[Any]:
        answer = asyncio.get_running_loop().create_future()
        self._requests.put_nowait((request, answer))
        return answer

    async def _ask(self, request: Request) -> Any:
        answer = await self._tell(request)
        if isinstance(answer, TransactionFailed):
            raise answer
        return answer
