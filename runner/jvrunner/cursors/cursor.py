"""Tells new rows from those that earlier runs have sent, by a column that only grows."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator, MutableMapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection, did_you_mean
from jvrunner.cursors.identities import Layout, SentRows, SentRowsWithKey
from jvrunner.cursors.orders import ORDERS, Key, ascending, is_blank, order_of
from jvrunner.rows import as_text, select

_SINCE, _ORDER, _TYPES = "cursor", "cursor order", "column types"


class Cursor:
    """For one reading of a source. The rows may come in any order.

    Rows before `since` have been sent. Of those from `since` on, and of those without a value, the state knows each
    that has. With `is_unique` no two rows share a value, so a row that has changed in another column is not new.
    With a `layout`, neither is a row whose columns have since been dropped, renamed or given other types.
    """

    def __init__(
        self, state: MutableMapping[str, str], column: str, *, is_unique: bool = False, layout: Layout | None = None
    ) -> None:
        self._state, self._column, self._layout = state, column, layout
        self.since = state.get(_SINCE)
        """The least value that a new row can have, as the source spelled it. None if all rows are wanted."""
        self.order = state.get(_ORDER)
        """How values compare: as "number", as "time", or as "token". None until one has been seen."""
        self._tied = SentRows(state, "tied", [column]) if is_unique else self._sent_rows("tied")
        self._blank = self._sent_rows("blank")
        self._rejected = SentRows(state, "rejected")
        self._start = self._end = self.key(self.since)
        self._next_since = self.since
        self._is_held = self._has_column = False
        self._other_columns: set[str] = set()
        self.is_ahead = self._start is not None
        """Whether no row so far has reached `since`."""

    def key(self, value: str | None) -> Key | None:
        """What a value is compared by. None if it has no place in the order."""
        return None if value is None or self.order is None else ORDERS[self.order](value)

    def greatest(self, values: pa.Array, earlier: str | None = None) -> str | None:
        """Of the values and an earlier one, as it is spelled."""
        placed, _ = self._ranked(values)
        texts = [each for each in (earlier, *placed[-1:].to_pylist()) if each is not None]
        keys = {text: key for text in texts if (key := self.key(text)) is not None}
        return max(keys, key=keys.__getitem__, default=None)

    def hold_at(self, value: str | None) -> None:
        """Before the first row: rows from `value` on may still come late, so `since` moves there and no further."""
        self._is_held = True
        self._move_to(value)

    def new_rows(self, items: Iterable[Any]) -> Iterator[Any]:
        """The batches without the rows that have been sent, and the `Rejection`s without those that are known."""
        for item in items:
            if isinstance(item, Rejection):
                yield from self._new_rejections(item)
            else:
                yield select(item, self.is_new(item))

    def is_new(self, batch: pa.RecordBatch, values: pa.Array | None = None) -> pa.Array:
        """A mask. Give each row once. `values` stand in for the column, where the batch has lost their spelling."""
        if values is None:
            values = self._values(batch)
        placed, ranks = self._ranked(values)

        def reaching(bound: Key | None) -> pa.Array:
            least = 0 if bound is None else bisect_left(placed, bound, key=lambda text: self.key(text.as_py()))
            return pc.greater_equal(ranks, least).fill_null(False)

        if len(placed) and not self._is_held:
            self._move_to(placed[-1].as_py())
        blank, recent, kept = ranks.is_null(), reaching(self._start), reaching(self._end)
        if recent.true_count:
            self.is_ahead = False
        is_sent = pc.or_(self._tied.match(batch, recent), self._blank.match(batch, blank))
        self._tied.add(batch, kept)
        self._blank.add(batch, blank)
        return pc.and_not(pc.or_(recent, blank), is_sent)

    def advance(self, *, has_seen_all: bool = False, has_missed_some: bool = False) -> None:
        """After the last row: note in the state what has been sent.

        A source that `has_seen_all` rows from `since` on, and all without a value, lets the others be forgotten.
        One that `has_missed_some` keeps them known, even as `since` moves.
        """
        if self._other_columns and not self._has_column:
            problem = f'no row has the column "{self._column}" of its jvm:cursor'
            raise Failure(problem + did_you_mean(self._column, self._other_columns, '"'))
        self._tied.save(forget_earlier=has_seen_all or (self._end != self._start and not has_missed_some))
        self._blank.save(forget_earlier=has_seen_all)
        self._rejected.save()
        if self._next_since is not None and self.order is not None:
            self._state[_SINCE], self._state[_ORDER] = self._next_since, self.order
        if self._layout and self._state:
            self._state[_TYPES] = json.dumps(self._layout.types)

    def _sent_rows(self, name: str) -> SentRows | SentRowsWithKey:
        if self._layout is None:
            return SentRows(self._state, name)
        earlier = json.loads(self._state.get(_TYPES, "{}"))
        has_changed = not earlier.items() <= self._layout.types.items()
        return SentRowsWithKey(self._state, name, self._layout, by_key=has_changed and not self._layout.may_resend)

    def _values(self, batch: pa.RecordBatch) -> pa.Array:
        if self._column in batch.schema.names:
            self._has_column = True
            return batch[self._column]
        if batch.num_rows:
            self._other_columns.update(batch.schema.names)
        return pa.nulls(batch.num_rows)

    def _ranked(self, values: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The distinct texts that have a place in the order, the least first, and the index of each value there."""
        encoded = as_text(values).dictionary_encode()
        if self.order is None and (texts := [text for text in encoded.dictionary.to_pylist() if not is_blank(text)]):
            self.order = order_of(texts)
            if self.order is None:
                problem = f'the jvm:cursor "{self._column}" has values like "{texts[0]}", whose order is not known'
                raise Failure(f"{problem}; make them numbers, or times in ISO 8601")
        indices = ascending(encoded.dictionary, self.order)
        return encoded.dictionary.take(indices), pc.index_in(encoded.indices, indices.cast(encoded.indices.type))

    def _move_to(self, value: str | None) -> None:
        key = self.key(value)
        if key is not None and (self._end is None or key > self._end):
            self._end, self._next_since = key, value
            self._tied.forget_added()

    def _new_rejections(self, rejection: Rejection) -> Iterator[Rejection]:
        """A rejected row may have no value that can be read, so it is known by its cells alone."""
        every = pa.repeat(True, rejection.rows.num_rows)
        is_new = pc.invert(self._rejected.match(rejection.rows, every))
        self._rejected.add(rejection.rows, every)
        if is_new.true_count:
            yield rejection.select(is_new)
