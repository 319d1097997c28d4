"""The end of a channel that a processor reads."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from itertools import accumulate
from operator import length_hint
from typing import Any

from jvrunner.channels.batch_size import BatchSize
from jvrunner.channels.inbox import BrokenChannel, Inbox
from jvrunner.channels.messages import Mark, Packet, is_batch


class NothingNew(BaseException):
    """Ends a processor to which stateful sources have sent nothing, not even the columns of an empty table."""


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
        self._slice: Iterator[Any] = iter(())
        self._slice_size = 0
        self._progress: tuple[Sequence[int], Iterator[Any]] = [0], self._slice
        """What is taken in all before and after each message of the slice, and the slice. One value, for threads."""
        self._batch_size = BatchSize()
        self._task: asyncio.Task[Any] | None = None
        """The task that passes its marks."""
        self._is_unread = True
        self._has_ended = False

    @property
    def is_endless(self) -> bool:
        """Whether an endless source feeds it."""
        return self._inbox.is_stream

    @property
    def is_merged(self) -> bool:
        """Whether several channels or replicas feed it."""
        return len(self._inbox.feeds) > 1

    def __aiter__(self) -> AsyncIterator[Any]:
        return self._messages(pass_marks=True)

    async def __anext__(self) -> Any:
        if length_hint(self._slice) or await self._next_slice(pass_marks=True):
            return next(self._slice)
        raise StopAsyncIteration

    async def batches(self) -> AsyncIterator[list[Any]]:
        """The messages that have arrived, in lists. A list is never empty, and is never delayed to make it longer."""
        while length_hint(self._slice) or await self._fill(pass_marks=True):
            taken = self._taken()
            batch = self._held if self._offset == 0 else [*self._slice, *self._held[self._offset :]]
            self._progress = [taken, self._totals(taken, batch)[-1]], iter(())
            self._held, self._offset = [], 0
            yield batch

    async def segments(self) -> AsyncIterator[AsyncIterator[Any]]:
        """One segment of messages for each transaction: one in a finite run, many in an endless one."""
        if not self._inbox.is_stream:
            yield aiter(self)
            return
        inbox, siblings = self._inbox, self._siblings
        while True:
            has_messages = await self._fill(pass_marks=False)
            if not has_messages and inbox.mark is None:
                return
            if has_messages or (siblings.is_polled and inbox.mark and inbox.mark.number > 0):
                siblings.has_taken = True
                yield self._messages(pass_marks=False)
                async for _ in self._messages(pass_marks=False):
                    pass
            self._task = asyncio.current_task()
            await siblings.pass_mark(self)

    def close(self) -> None:
        """Stop reading. What producers send afterwards is dropped, so they never wait."""
        self._drop_what_is_in_hand()
        self._inbox.close()

    def _taken(self) -> int:
        """The rows or messages that the processor has got. Nothing is counted for each message, which would show."""
        totals, rest = self._progress
        return totals[-1 - length_hint(rest)]

    def _last_taken(self) -> int:
        """How many of those came with the latest message or list."""
        totals, rest = self._progress
        position = len(totals) - 1 - length_hint(rest)
        return totals[position] - totals[max(0, position - 1)]

    def _backlog(self) -> int:
        totals, rest = self._progress
        in_slice = totals[-1] - totals[-1 - length_hint(rest)]
        return self._totals(self._inbox.count + in_slice, self._held[self._offset :])[-1]

    def _totals(self, start: int, messages: list[Any]) -> Sequence[int]:
        if not self._siblings.tabular:
            return range(start, start + len(messages) + 1)
        return list(accumulate((each.num_rows if is_batch(each) else 1 for each in messages), initial=start))

    def _drop_what_is_in_hand(self) -> None:
        self._held, self._offset, self._slice = [], 0, iter(())
        self._progress = [self._taken()], self._slice

    def _has_in_hand(self) -> bool:
        return length_hint(self._slice) > 0 or self._offset < len(self._held)

    async def _messages(self, *, pass_marks: bool) -> AsyncIterator[Any]:
        while length_hint(self._slice) or await self._next_slice(pass_marks=pass_marks):
            for message in self._slice:
                yield message

    async def _next_slice(self, *, pass_marks: bool) -> bool:
        self._batch_size.end(self._slice_size)
        if not await self._fill(pass_marks=pass_marks):
            return False
        messages = self._held[self._offset : self._offset + self._batch_size.messages]
        self._offset += len(messages)
        self._slice, self._slice_size = iter(messages), len(messages)
        self._progress = self._totals(self._taken(), messages), self._slice
        self._batch_size.begin()
        return True

    async def _fill(self, *, pass_marks: bool) -> bool:
        """Let other tasks run, then fetch messages. False at the end of the input, or at a mark that ends a segment."""
        inbox, siblings = self._inbox, self._siblings
        self._task = asyncio.current_task() if pass_marks else None
        self._is_unread = False
        await siblings.begin()
        if self._offset < len(self._held) or inbox.entries:
            await asyncio.sleep(0)
        while self._offset >= len(self._held):
            self._held, self._offset = [], 0
            if packet := await inbox.take():
                siblings.has_taken = True
                siblings.count += packet.count
                siblings.tabular |= packet.batches > 0
                if siblings.by_source is not None:
                    siblings.by_source.update(_by_source(packet))
                self._held = packet.messages
            elif inbox.mark and not pass_marks:
                return False
            elif await siblings.pass_mark(self):
                continue
            elif inbox.ended:
                self._has_ended = True
                await siblings.require_news(inbox)
                await siblings.pass_end()
                return False
            else:
                await siblings.wait()
        return True


class Readers:
    """The readers of one processor.

    They pass marks together. While one waits for input, the others may spill to disk.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        on_mark: Callable[[Mark], Awaitable[None]],
        on_end: Callable[[], Awaitable[None]],
        *,
        spill: bool,
    ) -> None:
        self._arrived = asyncio.Event()
        self._on_mark, self._on_end = on_mark, on_end
        self.is_polled = False
        """Whether each transaction stands for all the data, so that one with no messages is a segment too."""
        self.has_taken = False
        """Whether any input has been handed to the processor."""
        self._passing: Mark | None = None
        """The mark that all readers have reached. Set while `on_mark` runs, and left set if that fails."""
        self._mark: Mark | None = None
        self._marked: set[Inbox] = set()
        self._ended = False
        self.count = 0
        """The rows or messages that have left the inboxes."""
        self.by_source: Counter[str] | None = None
        """How much of the open transaction has come from each source, if that is being counted."""
        self.tabular = False
        self.starving = 0
        self.has_begun = asyncio.Event()
        """Set once the processor asks for input, by when it has enlisted its targets."""
        self.may_begin = asyncio.Event()
        self.may_begin.set()
        self.with_news: set[str] = set()
        """The readers that a stateful processor feeds."""
        self.inboxes = {name: Inbox(self._arrived) for name in names}
        self.by_name = {name: Reader(inbox, self) for name, inbox in self.inboxes.items()}
        self._may_spill = spill and len(names) > 1
        for inbox in self.inboxes.values():
            inbox.must_spill = lambda: self._may_spill and self.starving > 0 and not self._arrived.is_set()

    @property
    def streams(self) -> list[Inbox]:
        return [inbox for inbox in self.inboxes.values() if inbox.is_stream]

    @property
    def finite(self) -> list[Inbox]:
        return [inbox for inbox in self.inboxes.values() if inbox.feeds and not inbox.is_stream]

    @property
    def taken(self) -> int:
        return sum(reader._taken() for reader in self.by_name.values())

    @property
    def in_hand(self) -> int:
        return 0 if self.is_waiting else sum(reader._last_taken() for reader in self.by_name.values())

    @property
    def backlog(self) -> int:
        """The rows or messages that have arrived and are not taken."""
        return sum(reader._backlog() for reader in self.by_name.values())

    @property
    def is_waiting(self) -> bool:
        return self.starving > 0 or (self.has_begun.is_set() and not self.may_begin.is_set())

    @property
    def has_left_news(self) -> bool:
        return not all(self.by_name[name]._has_ended for name in self.with_news)

    async def begin(self) -> None:
        self.has_begun.set()
        await self.may_begin.wait()

    async def require_news(self, ended: Inbox) -> None:
        """Raises `NothingNew`. To know that, it may have to wait for the other readers."""
        inboxes = [self.inboxes[name] for name in self.with_news]
        if ended not in inboxes or self.streams:
            return
        while all(inbox.is_untouched for inbox in inboxes):
            if all(inbox.ended for inbox in inboxes):
                for name in self.with_news:
                    self.by_name[name]._has_ended = True
                raise NothingNew
            await self.wait()
            for inbox in inboxes:
                if inbox.broken:
                    raise BrokenChannel(inbox.broken)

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
        in_hand = any(reader._has_in_hand() for reader in self.by_name.values())
        if all(inbox.ended for inbox in self.inboxes.values()) and not in_hand and not self._ended:
            self._ended = True
            await self._on_end()

    async def pass_mark(self, caller: Reader) -> bool:
        """Take the marks that the calling task has read up to, and pass one on once all readers have it."""
        task, moved = asyncio.current_task(), False
        for reader in self.by_name.values():
            # A reader that has not been used yet does not delay a mark, unless the processor is still reading a finite
            # input.
            is_idle = reader._is_unread and caller._inbox.is_stream
            if is_idle or (reader._task is task and not reader._has_in_hand()):
                moved |= self._take_mark(reader._inbox)
        if mark := self._complete_mark():
            self._passing = mark
            await self._on_mark(mark)
            self._passing = None
            return True
        return moved

    async def discard_transaction(self) -> Mark | None:
        """Drop all input up to the next mark, and return that. None if the input ends first."""
        for reader in self.by_name.values():
            reader._drop_what_is_in_hand()
        mark, self._passing = self._passing, None
        while mark is None:
            self._arrived.clear()
            for inbox in self.streams:
                while await inbox.take():
                    pass
                self._take_mark(inbox)
            mark = self._complete_mark()
            if mark is None:
                if all(inbox.ended for inbox in self.streams):
                    return None
                await self._arrived.wait()
        return mark

    async def wait_for_input(self) -> bool:
        """Wait until a stream has brought something. False if they all end first."""
        while not any(inbox.entries for inbox in self.streams):
            if all(inbox.ended for inbox in self.streams):
                return False
            await self.wait()
        self.has_taken = True
        return True

    def _take_mark(self, inbox: Inbox) -> bool:
        if inbox.mark is None:
            return False
        self._mark = inbox.mark
        self._marked.add(inbox)
        inbox.entries.popleft()
        return True

    def _complete_mark(self) -> Mark | None:
        """The mark that has been taken, once no reader expects it any more."""
        mark = self._mark
        if mark is None or any(inbox not in self._marked and inbox.expects(mark) for inbox in self.inboxes.values()):
            return None
        self._mark, self._marked = None, set()
        return mark


def _by_source(packet: Packet) -> Counter[str]:
    counts = Counter({"": len(packet.messages) - packet.batches})
    if packet.batches:
        from jvrunner.rows import source_of

        for batch in filter(is_batch, packet.messages):
            counts[source_of(batch)] += batch.num_rows
    return counts
