"""The end of a channel that a processor reads."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from operator import length_hint
from typing import TYPE_CHECKING, Any

from jvrunner.channels.messages import Packet, is_batch
from jvrunner.channels.position import Position

if TYPE_CHECKING:
    from jvrunner.channels.readers import Readers


class Reader:
    """Messages in the order sent: `async for message in reader`.

    The loop ends when every producer has ended cleanly. If one fails, the reading task is cancelled or gets
    `BrokenChannel`. Leaving a loop early loses nothing: the next goes on where it stopped. Asking for another
    message says that the earlier ones are dealt with, which is what lets an endless run commit them.
    """

    def __init__(self, position: Position, siblings: "Readers") -> None:
        self._position, self._inbox, self._siblings = position, position.inbox, siblings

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
        if length_hint(self._position.slice) or await self._next_slice(pass_marks=True):
            return next(self._position.slice)
        raise StopAsyncIteration

    async def batches(self) -> AsyncIterator[list[Any]]:
        """The messages that have arrived, in lists. A list is never empty, and is never delayed to make it longer."""
        while length_hint(self._position.slice) or await self._fill(pass_marks=True):
            yield self._position.take_all()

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
            self._position.task = asyncio.current_task()
            await siblings.pass_mark(inbox)

    def close(self) -> None:
        """Stop reading. What producers send afterwards is dropped, so they never wait."""
        self._position.drop_all()
        self._inbox.close()

    async def _messages(self, *, pass_marks: bool) -> AsyncIterator[Any]:
        while length_hint(self._position.slice) or await self._next_slice(pass_marks=pass_marks):
            for message in self._position.slice:
                yield message

    async def _next_slice(self, *, pass_marks: bool) -> bool:
        self._position.end_slice()
        if not await self._fill(pass_marks=pass_marks):
            return False
        self._position.begin_slice()
        return True

    async def _fill(self, *, pass_marks: bool) -> bool:
        """Let other tasks run, then fetch messages. False at the end of the input, or at a mark that ends a segment."""
        position, inbox, siblings = self._position, self._inbox, self._siblings
        position.task = asyncio.current_task() if pass_marks else None
        position.is_unread = False
        await siblings.begin()
        if position.has_more_slices or inbox.entries:
            await asyncio.sleep(0)
        while not position.has_more_slices:
            position.hold([])
            if packet := await inbox.take():
                siblings.has_taken = True
                siblings.count += packet.count
                position.tabular |= packet.batches > 0
                if siblings.by_source is not None:
                    siblings.by_source.update(_by_source(packet))
                position.hold(packet.messages)
            elif inbox.mark and not pass_marks:
                return False
            elif await siblings.pass_mark(inbox):
                continue
            elif inbox.ended:
                position.has_ended = True
                await siblings.require_news(inbox)
                await siblings.pass_end()
                return False
            else:
                await siblings.wait()
        return True


def _by_source(packet: Packet) -> Counter[str]:
    counts = Counter({"": len(packet.messages) - packet.batches})
    if packet.batches:
        from jvrunner.rows import source_of

        for batch in filter(is_batch, packet.messages):
            counts[source_of(batch)] += batch.num_rows
    return counts
