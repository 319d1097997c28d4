"""What the readers of one processor do together."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from jvrunner.channels.inbox import BrokenChannel, Inbox
from jvrunner.channels.messages import Mark
from jvrunner.channels.position import Position
from jvrunner.channels.reader import Reader


class NothingNew(BaseException):
    """Ends a processor to which stateful sources have sent nothing, not even the columns of an empty table."""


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
        self.starving = 0
        self.has_begun = asyncio.Event()
        """Set once the processor asks for input, by when it has enlisted its targets."""
        self.may_begin = asyncio.Event()
        self.may_begin.set()
        self.with_news: set[str] = set()
        """The readers that a stateful processor feeds."""
        self.inboxes = {name: Inbox(self._arrived) for name in names}
        self._positions = {name: Position(inbox) for name, inbox in self.inboxes.items()}
        self.by_name = {name: Reader(position, self) for name, position in self._positions.items()}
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
    def tabular(self) -> bool:
        return any(position.tabular for position in self._positions.values())

    @property
    def taken(self) -> int:
        return sum(position.taken for position in self._positions.values())

    @property
    def in_hand(self) -> int:
        return 0 if self.is_waiting else sum(position.last_taken for position in self._positions.values())

    @property
    def backlog(self) -> int:
        """The rows or messages that have arrived and are not taken."""
        return sum(position.backlog for position in self._positions.values())

    @property
    def is_waiting(self) -> bool:
        return self.starving > 0 or (self.has_begun.is_set() and not self.may_begin.is_set())

    @property
    def has_left_news(self) -> bool:
        return not all(self._positions[name].has_ended for name in self.with_news)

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
                    self._positions[name].has_ended = True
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
        in_hand = any(position.has_in_hand for position in self._positions.values())
        if all(inbox.ended for inbox in self.inboxes.values()) and not in_hand and not self._ended:
            self._ended = True
            await self._on_end()

    async def pass_mark(self, caller: Inbox) -> bool:
        """Take the marks that the calling task has read up to, and pass one on once all readers have it."""
        task, moved = asyncio.current_task(), False
        for position in self._positions.values():
            # A reader that has not been used yet does not delay a mark, unless the processor is still reading a finite
            # input.
            is_idle = position.is_unread and caller.is_stream
            if is_idle or (position.task is task and not position.has_in_hand):
                moved |= self._take_mark(position.inbox)
        if mark := self._complete_mark():
            self._passing = mark
            await self._on_mark(mark)
            self._passing = None
            return True
        return moved

    async def discard_transaction(self) -> Mark | None:
        """Drop all input up to the next mark, and return that. None if the input ends first."""
        for position in self._positions.values():
            position.drop_all()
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
