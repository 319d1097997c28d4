"""How far a processor has got in the messages that its reader has taken from the inbox."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import length_hint
from typing import Any

from jvrunner.channels.batch_size import BatchSize
from jvrunner.channels.inbox import Inbox
from jvrunner.channels.messages import is_batch


class Position:
    """The runner's side of a reader. Nothing is counted for each message, which would slow it."""

    def __init__(self, inbox: Inbox) -> None:
        self.inbox = inbox
        self.slice: Iterator[Any] = iter(())
        """The messages that are handed out before other tasks get to run."""
        self.tabular = False
        self.task: asyncio.Task[Any] | None = None
        """The task that passes its marks."""
        self.is_unread = True
        self.has_ended = False
        self._held: list[Any] = []
        self._offset = self._slice_size = 0
        self._batch_size = BatchSize()
        self._progress: tuple[Sequence[int], Iterator[Any]] = [0], self.slice
        """What is taken in all before and after each message of the slice, and the slice. One value, for threads."""

    @property
    def has_more_slices(self) -> bool:
        return self._offset < len(self._held)

    @property
    def has_in_hand(self) -> bool:
        return length_hint(self.slice) > 0 or self.has_more_slices

    @property
    def taken(self) -> int:
        """The rows or messages that the processor has got."""
        totals, rest = self._progress
        return totals[-1 - length_hint(rest)]

    @property
    def last_taken(self) -> int:
        """How many of those came with the latest message or list."""
        totals, rest = self._progress
        index = len(totals) - 1 - length_hint(rest)
        return totals[index] - totals[max(0, index - 1)]

    @property
    def backlog(self) -> int:
        totals, rest = self._progress
        in_slice = totals[-1] - totals[-1 - length_hint(rest)]
        return self._totals(self.inbox.count + in_slice, self._held[self._offset :])[-1]

    def hold(self, messages: list[Any]) -> None:
        self._held, self._offset = messages, 0

    def end_slice(self) -> None:
        self._batch_size.end(self._slice_size)

    def begin_slice(self) -> None:
        messages = self._held[self._offset : self._offset + self._batch_size.messages]
        self._offset += len(messages)
        self.slice, self._slice_size = iter(messages), len(messages)
        self._progress = self._totals(self.taken, messages), self.slice
        self._batch_size.begin()

    def take_all(self) -> list[Any]:
        taken = self.taken
        messages = self._held if self._offset == 0 else [*self.slice, *self._held[self._offset :]]
        self._progress = [taken, self._totals(taken, messages)[-1]], iter(())
        self.hold([])
        return messages

    def drop_all(self) -> None:
        self.hold([])
        self.slice = iter(())
        self._progress = [self.taken], self.slice

    def _totals(self, start: int, messages: list[Any]) -> Sequence[int]:
        if not self.tabular:
            return range(start, start + len(messages) + 1)
        return list(accumulate((each.num_rows if is_batch(each) else 1 for each in messages), initial=start))
