"""Stages the rows of one transaction, and works out what they change in a measure."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jvrunner_processors.lake.store.columns import conformed, fits, widened
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.measure import Change
from jvrunner_processors.lake.store.parts import PART_BYTES, Part, make_part
from jvrunner_processors.lake.store.snapshot import Snapshot


class Writing:
    """Holds at most a part's worth of rows in memory. The measure is not touched."""

    def __init__(self, layout: Layout, scratch: Scratch) -> None:
        self.rows = 0
        self._layout, self.scratch = layout, scratch
        self._held: list[pa.Table] = []
        self._weight = 0
        self._staged: dict[Part, pa.Schema] = {}
        self._planned: tuple[Snapshot, Change | None] | None = None

    def add(self, table: pa.Table) -> None:
        self._layout = replace(self._layout, schema=widened(self._layout.schema, table.schema))
        self.rows += table.num_rows
        step = max(1, table.num_rows * PART_BYTES // max(table.nbytes, PART_BYTES))
        for start in range(0, table.num_rows, step):
            self._held.append(piece := table.slice(start, step))
            # A batch of one row takes far more than its values.
            self._weight += max(piece.nbytes, 256 * piece.num_columns)
            if self._weight >= PART_BYTES * 0.9:
                self.stage()

    def change_to(self, snapshot: Snapshot, receipts: Collection[str]) -> Change | None:
        """For what is staged. Asked again about the same snapshot, it does not do the work again."""
        if self._planned is None or self._planned[0] is not snapshot:
            self._planned = snapshot, self._plan(snapshot, receipts)
        return self._planned[1]

    def stage(self) -> None:
        """Write out what is held in memory."""
        if self._held:
            layout = self._layout
            table = concatenated([conformed(table, layout.schema) for table in self._held])
            table = _last_of_each(table, layout.key) if layout.key else table
            self._staged[make_part(table, layout, self.scratch)] = table.schema
            self._held, self._weight = [], 0

    def _plan(self, snapshot: Snapshot, receipts: Collection[str]) -> Change | None:
        before = snapshot.layout or self._layout
        layout = before.joined_by(self._layout)
        if layout == snapshot.layout and not (self._staged or receipts):
            return None
        stored = parts = list(snapshot.parts.values())
        # Delta has no way to widen a column in place.
        if not fits(before.schema, layout.schema):
            parts = [self._fitted(part, pq.read_schema(part.path), layout) for part in stored]
        for part, schema in self._staged.items():
            part = self._fitted(part, schema, layout)
            parts = [*(self._without_keys_of(part, parts, layout) if layout.key else parts), part]
        old, new = set(stored), set(parts)
        added, removed = [p for p in parts if p not in old], [p for p in stored if p not in new]
        return Change("WRITE", layout, added, removed, receipts)

    def _fitted(self, part: Part, schema: pa.Schema, layout: Layout) -> Part:
        return part if fits(schema, layout.schema) else make_part(part.read(layout.schema), layout, self.scratch)

    def _without_keys_of(self, newer: Part, parts: list[Part], layout: Layout) -> list[Part]:
        key = pa.schema(layout.schema.field(name) for name in layout.key)
        kept, new_keys = [], None
        for part in parts:
            if part.may_share(newer, layout.key) and (keys := part.read(key)).num_columns == len(key):
                new_keys = new_keys or _numbered(newer.read(key))
                numbered = _numbered(keys)
                hits = numbered.join(new_keys, numbered.column_names[:-1], join_type="left semi")["row"]
                if len(hits) == part.rows:
                    continue
                if len(hits):
                    stays = pc.invert(pc.is_in(numbered["row"], hits))
                    part = make_part(part.read(layout.schema).filter(stays), layout, self.scratch)
            kept.append(part)
        return kept


def concatenated(tables: list[pa.Table]) -> pa.Table:
    """Null where a table lacks a column."""
    return tables[0] if len(tables) == 1 else pa.concat_tables(tables, promote_options="default")


def _last_of_each(table: pa.Table, key: tuple[str, ...]) -> pa.Table:
    numbered = _numbered(table.select(key))
    last = numbered.group_by(numbered.column_names[:-1]).aggregate([("row", "max")])["row_max"]
    return table if len(last) == table.num_rows else table.take(last.sort())


def _numbered(keys: pa.Table) -> pa.Table:
    """With the number of each row, and under names that cannot clash with that."""
    names = [f"key{n}" for n in range(keys.num_columns)]
    return keys.rename_columns(names).append_column("row", pa.arange(0, keys.num_rows))
