"""The end of a channel that a processor reads."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from operator import length_hint
from typing import Any

from jvrunner.channels.inbox import Inbox
from jvrunner.channels.messages import Mark
from jvrunner.channels.pace import Pace


class Reader:
    """Messages in the order sent: `async for message in reader`.

    The loop ends when every producer has ended cleanly. If one fails, the reading task is cancelled or gets
    `BrokenChannel`. Leaving a loop early loses nothing: the next goes on where it stopped. Asking for another
    message says that the earlier ones are dealt with, which is what lets an endless run commit them.
    """

    def __init__(self, inbox: Inbox, siblings: "Readers") -> None:
        self._inbox, self._siblings = inbox, siblings
        self._held: list[Any] = []
        self._offset = 0
        self._turn: Iterator[Any] = iter(())
        self._turn_size = 0
        self._pace = Pace()
        self._task: asyncio.Task[Any] | None = None

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._messages(pass_marks=True)

    async def __anext__(self) -> Any:
        if length_hint(self._turn) or await self._next_turn(pass_marks=True):
            return next(self._turn)
        raise StopAsyncIteration

    async def batches(self) -> AsyncIterator[list[Any]]:
        """Lists of the messages that wait, never empty, and never held back to be fuller."""
        while length_hint(self._turn) or await self._fill(pass_marks=True):
            batch = self._held if self._offset == 0 else [*self._turn, *self._held[self._offset :]]
            self._held, self._offset = [], 0
            yield batch

    async def segments(self) -> AsyncIterator[AsyncIterator[Any]]:
        """The messages of each transaction apart: one segment in a finite run, many in an endless one."""
        if not self._inbox.streams:
            yield aiter(self)
            return
        while await self._fill(pass_marks=True):
            yield self._messages(pass_marks=False)
            async for _ in self._messages(pass_marks=False):
                pass

    def close(self) -> None:
        """Want no more. Producers are not held up by what they send afterwards."""
        self._held, self._offset, self._turn = [], 0, iter(())
        self._inbox.close()

    def _has_in_hand(self) -> bool:
        return length_hint(self._turn) > 0 or self._offset < len(self._held)

    async def _messages(self, *, pass_marks: bool) -> AsyncIterator[Any]:
        while length_hint(self._turn) or await self._next_turn(pass_marks=pass_marks):
            for message in self._turn:
                yield message

    async def _next_turn(self, *, pass_marks: bool) -> bool:
        self._pace.end(self._turn_size)
        if not await self._fill(pass_marks=pass_marks):
            return False
        turn = self._held[self._offset : self._offset + self._pace.messages]
        self._offset += len(turn)
        self._turn, self._turn_size = iter(turn), len(turn)
        self._pace.begin()
        return True

    async def _fill(self, *, pass_marks: bool) -> bool:
        """Have messages in hand, having let other tasks run. False at the end, or at a mark not to be passed."""
        inbox, siblings = self._inbox, self._siblings
        self._task = asyncio.current_task() if pass_marks else None
        if self._offset < len(self._held) or inbox.entries:
            await asyncio.sleep(0)
        while self._offset >= len(self._held):
            self._held, self._offset = [], 0
            if parcel := await inbox.take():
                siblings.count += parcel.count
                siblings.tabular |= parcel.batches > 0
                self._held = parcel.messages
            elif inbox.mark and not pass_marks:
                return False
            elif await siblings.pass_mark():
                continue
            elif inbox.ended:
                await siblings.pass_end()
                return False
            else:
                await siblings.wait()
        return True


class Readers:
    """The readers of one processor. They pass marks together, and one that starves lets the others spill."""

    def __init__(
        self, names: tuple[str, ...], on_mark: Callable[[Mark | None], Awaitable[None]], *, spill: bool
    ) -> None:
        self._arrived = asyncio.Event()
        self._on_mark = on_mark
        self._mark: Mark | None = None
        self._marked: set[Inbox] = set()
        self._ended = False
        self.count = 0
        self.tabular = False
        self.starving = 0
        self.inboxes = {name: Inbox(self._arrived) for name in names}
        self.by_name = {name: Reader(inbox, self) for name, inbox in self.inboxes.items()}
        self._may_spill = spill and len(names) > 1
        for inbox in self.inboxes.values():
            inbox.must_spill = lambda: self._may_spill and self.starving > 0 and not self._arrived.is_set()

    async def wait(self) -> None:
        self.starving += 1
        self._arrived.clear()
        if self._may_spill:
            for inbox in self.inboxes.values():
                inbox.drained.set()
        try:
            await self._arrived.wait()
        finally:
            self.starving -= 1

    async def pass_end(self) -> None:
        if not self._ended and all(r._inbox.ended and not r._has_in_hand() for r in self.by_name.values()):
            self._ended = True
            await self._on_mark(None)

    async def pass_mark(self) -> bool:
        """Take the marks that the calling task has read up to, and pass one on once all readers have it."""
        task, moved = asyncio.current_task(), False
        for reader in self.by_name.values():
            inbox = reader._inbox
            if inbox.mark and reader._task is task and not reader._has_in_hand():
                self._mark, moved = inbox.mark, True
                self._marked.add(inbox)
                inbox.entries.popleft()
        mark = self._mark
        if mark and all(inbox in self._marked or not inbox.expects(mark) for inbox in self.inboxes.values()):
            self._mark, self._marked = None, set()
            await self._on_mark(mark)
            return True
        return moved
