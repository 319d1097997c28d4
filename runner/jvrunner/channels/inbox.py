"""The bounded queue before a reader, and the feeds that fill it."""

import asyncio
from collections import deque
from collections.abc import Callable

from jvrunner.channels.messages import Mark, Packet
from jvrunner.channels.spill import Spill, Spilled

CAPACITY = 8 * 2**20
"""The weight at which producers wait: 8 MB, or 32,768 messages."""
_MOST_AT_ONCE = CAPACITY // 4


def tune_allocator() -> None:
    """For a process that is jvrunner's own.

    Until glibc has seen a larger block freed, it hands each message's memory back, only to fault it in for the next.
    """
    bytes(2 * CAPACITY)


class BrokenChannel(Exception):
    """The other end of a channel failed, so what was read is not all that there is."""


class Inbox:
    def __init__(self, arrived: asyncio.Event | None = None) -> None:
        self.arrived = arrived or asyncio.Event()
        """Set whenever something arrives or ends. The inboxes of one processor share it."""
        self.drained = asyncio.Event()
        self.must_spill: Callable[[], bool] = lambda: False
        self.feeds: list[Feed] = []
        self.entries: deque[Packet | Spilled | Mark] = deque()
        self.weight = 0
        self.count = 0
        """The rows or messages in line, in memory or on disk."""
        self.is_untouched = True
        """Whether no message has ever arrived."""
        self.closed = False
        self.broken: str | None = None
        self._open_feeds = 0
        self._mark: Mark | None = None
        self._spill = Spill()
        self._history: list[Spilled] | None = None

    def feed(self, streams: frozenset[str] = frozenset()) -> "Feed":
        """Add a feed. `streams` are the endless sources whose marks arrive through it."""
        self.feeds.append(feed := Feed(self, streams))
        self._open_feeds += 1
        return feed

    @property
    def is_stream(self) -> bool:
        return any(feed.streams for feed in self.feeds)

    @property
    def ended(self) -> bool:
        return self.closed or not (self.entries or self._open_feeds)

    @property
    def mark(self) -> Mark | None:
        """The mark that is next in line."""
        return self.entries[0] if self.entries and isinstance(self.entries[0], Mark) else None

    def expects(self, mark: Mark) -> bool:
        """Whether `mark` is in line or still to come."""
        coming = any(mark.source in feed.streams and not feed.ended for feed in self.feeds)
        return not self.closed and (coming or mark in self.entries)

    async def take(self) -> Packet | None:
        """The queued messages before the next mark, up to a quarter of the capacity. Does not wait for more."""
        if self.broken:
            raise BrokenChannel(self.broken)
        entries = self.entries
        if not entries or isinstance(packet := entries[0], Mark):
            return None
        entries.popleft()
        if isinstance(packet, Spilled):
            self.count -= packet.count
            return await self._spill.load(packet)
        while entries and isinstance(more := entries[0], Packet) and packet.weight + more.weight <= _MOST_AT_ONCE:
            packet.extend(more)
            entries.popleft()
        self.weight -= packet.weight
        self.count -= packet.count
        self.drained.set()
        return packet

    def record(self) -> None:
        """Keep on disk all that arrives from now on, for `rewind`."""
        self._history = []

    def rewind(self) -> None:
        """Queue all that was recorded, to be read again."""
        self.entries, self.weight = deque(self._history or ()), 0
        self.count = sum(spilled.count for spilled in self._history or ())

    def close(self) -> None:
        """The reader has closed: drop the queued messages and all later ones."""
        self.closed = True
        self.entries.clear()
        self.weight = self.count = 0
        self._spill.close()
        self.drained.set()
        self.arrived.set()

    def _put(self, packet: Packet) -> None:
        if self._history is not None:
            self._history.append(self._spill.store(packet.copy()))
        self.is_untouched = False
        self.entries.append(packet)
        self.weight += packet.weight
        self.count += packet.count
        self.arrived.set()

    async def _room(self) -> None:
        while self.weight >= CAPACITY:
            if self.must_spill():
                await self._move_to_disk()
            else:
                self.drained.clear()
                await self.drained.wait()

    async def _move_to_disk(self) -> None:
        # What was spilled before stands at the front, so the walk from the back is short.
        tail: list[Packet | Spilled | Mark] = []
        while self.weight:
            entry = self.entries.pop()
            if isinstance(entry, Packet):
                self.weight -= entry.weight
            tail.append(entry)
        self.entries += (self._spill.store(e) if isinstance(e, Packet) else e for e in reversed(tail))
        await self._spill.written()

    def _align(self) -> None:
        """A mark is queued once it has arrived on every feed of its source, and every finite feed has ended."""
        mark = self._mark
        if mark and not any(feed.holds_up(mark) for feed in self.feeds):
            self._mark = None
            self.entries.append(mark)
        self.arrived.set()


class Feed:
    """One channel's way into an inbox."""

    def __init__(self, inbox: Inbox, streams: frozenset[str]) -> None:
        self._inbox = inbox
        self.streams = streams
        self.last: Mark | None = None
        self.ended = False

    @property
    def closed(self) -> bool:
        return self._inbox.closed

    @property
    def space(self) -> int:
        return CAPACITY - self._inbox.weight

    def holds_up(self, mark: Mark) -> bool:
        if self.ended or self.last == mark:
            return False
        return mark.source in self.streams or not self.streams

    async def room(self) -> None:
        await self._inbox._room()

    def put(self, packet: Packet) -> None:
        if packet.messages and not self.closed:
            self._inbox._put(packet)

    def mark(self, mark: Mark) -> None:
        if not self.closed:
            self.last = self._inbox._mark = mark
            self._inbox._align()

    def end(self) -> None:
        if not self.ended:
            self.ended = True
            self._inbox._open_feeds -= 1
            self._inbox._align()

    def abort(self, reason: str) -> None:
        if not self.ended:
            self._inbox.broken = reason
            self._inbox.arrived.set()
