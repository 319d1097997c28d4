"""The Parquet files of a measure: what the log knows of each, and how new ones are made."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jvrunner_processors.lake.store import times
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.conversion import conformed, loses_any
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.layout import Layout

PART_BYTES = 32 * 2**20
"""How much a full part takes in memory. Nothing holds more than a few parts at once."""
SMALL_PART_BYTES = PART_BYTES // 8
"""Parts below this are merged in time."""
PART_NAME = "jv-*.parquet"
_ROW_GROUP_ROWS = 2**16
_LONGEST_BOUND = 100


@dataclass(frozen=True, eq=False)
class Part:
    """One file, with its rows in order of time."""

    folder: Path
    action: dict[str, Any]
    """Its "add" in the log."""
    time: str
    _widens: dict[pa.Field, bool] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return int(self.action["size"])

    @cached_property
    def path(self) -> Path:
        return self.folder / unquote(self.action["path"])

    @cached_property
    def rows(self) -> int:
        return int(self._statistics.get("numRecords") or pq.read_metadata(self.path).num_rows)

    @cached_property
    def weight(self) -> int:
        """Its bytes in memory. What other tools wrote counts as full."""
        return int(dict(self.action.get("tags") or {}).get("jvrunner.weight", PART_BYTES))

    @cached_property
    def span(self) -> tuple[int, int]:
        """Its first and last time, rounded outwards to the millisecond."""
        if bounds := self._bounds(self.time):
            first, last = (times.from_datetime(datetime.fromisoformat(bound)) for bound in bounds)
        else:
            found = pc.min_max(self.read(pa.schema({self.time: TIME}))[self.time])
            first, last = found["min"].value or 0, found["max"].value or 0
        return first - first % 1000, last - last % 1000 + 999

    def may_share(self, other: "Part", names: tuple[str, ...]) -> bool:
        """False if the statistics show that no row here equals one of `other` in the named columns."""

        def overlap(name: str) -> bool:
            ours, theirs = (part.span if name == self.time else part._bounds(name) for part in (self, other))
            comparable = ours and theirs and type(ours[0]) is type(theirs[0])
            return not (comparable and ours and theirs and (ours[1] < theirs[0] or theirs[1] < ours[0]))

        return all(map(overlap, names))

    def read(self, schema: pa.Schema) -> pa.Table:
        """Those columns of `schema` that it has."""
        with self._open() as file:
            return conformed(file.read(schema.names, use_threads=False), schema)

    def widens_to(self, wider: pa.Field) -> bool:
        """Whether its values of that field would stay exact in that type."""
        if wider not in self._widens:
            with self._open() as file:
                table = file.read([wider.name], use_threads=False)
            has_field = wider.name in table.schema.names
            self._widens[wider] = not (has_field and loses_any(table[wider.name], wider.type))
        return self._widens[wider]

    def _open(self) -> pq.ParquetFile:
        # Reading ahead is for object stores, and takes a third of the time for a small file.
        return pq.ParquetFile(self.path, pre_buffer=False)

    @cached_property
    def _statistics(self) -> dict[str, Any]:
        return dict(json.loads(self.action.get("stats") or "{}"))

    def _bounds(self, name: str) -> tuple[Any, Any] | None:
        low, high = (self._statistics.get(end, {}).get(name) for end in ("minValues", "maxValues"))
        return None if low is None or high is None else (low, high)


def span_of(parts: Collection[Part]) -> tuple[int, int] | None:
    return (min(part.span[0] for part in parts), max(part.span[1] for part in parts)) if parts else None


def concatenated(tables: list[pa.Table]) -> pa.Table:
    """Null where a table lacks a column."""
    return tables[0] if len(tables) == 1 else pa.concat_tables(tables, promote_options="default")


def make_part(table: pa.Table, layout: Layout, scratch: Scratch) -> Part:
    table = _in_order(table, layout.time)
    # A dictionary of times or readings takes longer to build than all the rest, and is seldom smaller.
    repeating = [each.name for each in table.schema if each.type == pa.string() or each.name in layout.dimensions]
    weight = table.nbytes
    # A query gains little by skipping a small part.
    statistics = [layout.time] if weight < SMALL_PART_BYTES else True
    sink = pa.BufferOutputStream()
    pq.write_table(
        table, sink, _ROW_GROUP_ROWS, use_dictionary=repeating, write_statistics=statistics, store_schema=False
    )
    path = scratch.write(content := sink.getvalue(), PART_NAME)
    action = {
        "path": path.name,
        "partitionValues": {},
        "size": content.size,
        "modificationTime": times.now() // 1000,
        "stats": json.dumps(_statistics(table, layout)),
        "tags": {"jvrunner.weight": str(weight)},
    }
    return Part(path.parent, action, layout.time)


def _in_order(table: pa.Table, time: str) -> pa.Table:
    column = table[time]
    return table.sort_by(time) if pc.any(pc.less(column[1:], column[:-1])).as_py() else table


def _statistics(table: pa.Table, layout: Layout) -> dict[str, Any]:
    """Bounds of the columns by which the lake skips files: the time and the key."""
    time = table[layout.time]
    bounds = {layout.time: (times.to_iso(time[0].value), times.to_iso(time[-1].value))}
    for name in layout.key:
        if name in table.schema.names and table[name].type in (pa.int64(), pa.string()):
            low, high = pc.min_max(table[name]).as_py().values()
            if low is not None and max(len(str(low)), len(str(high))) <= _LONGEST_BOUND:
                bounds[name] = low, high
    return {
        "numRecords": table.num_rows,
        "minValues": {name: low for name, (low, _) in bounds.items()},
        "maxValues": {name: high for name, (_, high) in bounds.items()},
        "nullCount": {name: table[name].null_count for name in bounds},
    }
