"""Brings batches that have names and types of their own to the declared columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.formats.headers import folded, require_columns
from jvrunner.formats.key_paths import Nested, PathFinder
from jvrunner.formats.new_columns import NewColumns
from jvrunner.formats.stand_ins import as_if_written
from jvrunner.formats.typed import Typing
from jvrunner.rows import as_text, at_least_empty, shown, traced_like
from jvrunner.schema import RowType
from jvrunner.values.ambiguity import settled
from jvrunner.values.arrays import only, storage_of
from jvrunner.values.cells import Spelling

Columns = dict[str, pa.Array]


def conformed(
    name: str,
    items: Iterable[Any],
    row_type: RowType,
    spelling: Spelling,
    new_columns: NewColumns,
    *,
    are_events: bool,
    kept: int = 0,
) -> Iterator[Any]:
    """The batches with the declared columns, after the first `kept` ones, which stay as they are.

    Keys vary by record, so one counts as missing only at the end, and among events never.
    """
    typing = Typing(row_type, spelling, name, new_columns)
    keys = list(dict.fromkeys(column.keys[0] for column in row_type.columns))
    finders = {column: PathFinder(column.keys) for column in row_type.columns}
    seen: dict[str, None] = {}

    def work(batch: pa.RecordBatch) -> list[Any]:
        own = batch.select(range(kept, batch.num_columns))
        seen.update(dict.fromkeys(own.schema.names))
        found, others = _sorted_out(own, keys)
        nested = {key: Nested(values) for key, values in found.items()}
        cells = {c.name: finder.follow(nested[c.keys[0]]) for c, finder in finders.items() if c.keys[0] in found}
        others = {f"{key}_2" if key in typing.schema.names else key: values for key, values in others.items()}
        results = typing.apply(batch, cells, others, dict(zip(batch.schema.names[:kept], batch.columns, strict=False)))
        return [replace(each, rows=_readable(each.rows)) if isinstance(each, Rejection) else each for each in results]

    for result in at_least_empty(settled(items, partial(as_if_written, work), typing.ambiguities), typing.schema):
        if isinstance(result, Rejection):
            seen.update(dict.fromkeys(filter(None, result.rows.schema.names)))
        yield result
    if seen and not are_events:
        needed = [column for column in row_type.columns if not column.optional]
        require_columns(name, list(dict.fromkeys(column.keys[0] for column in needed)), list(seen))
        for column in needed:
            finders[column].require_found(name)


def _sorted_out(batch: pa.RecordBatch, keys: list[str]) -> tuple[Columns, Columns]:
    """The values of the declared keys, in whatever case they are written, and of the others."""
    declared, spellings, others = set(map(folded, keys)), defaultdict(list), {}
    for key, values in zip(batch.schema.names, batch.columns, strict=True):
        if key in keys:
            continue
        if folded(key) in declared:
            spellings[folded(key)].append((key, values))
        else:
            others[key] = values
    found: Columns = {}
    for wanted in keys:
        exact = [(wanted, batch.column(index)) for index in batch.schema.get_all_field_indices(wanted)]
        for key, values in exact + spellings[folded(wanted)]:
            if wanted not in found:
                found[wanted] = values
                continue
            # In a record that has both spellings, the second is a column of its own.
            if (surplus := only(found[wanted].is_valid(), values)).null_count < len(surplus):
                others[key] = surplus
            found[wanted] = _either(found[wanted], values)
    return found, others


def _either(one: pa.Array, other: pa.Array) -> pa.Array:
    if one.type == other.type:
        return pc.coalesce(storage_of(one), storage_of(other)).cast(one.type)
    return pc.coalesce(as_text(one), as_text(other))


def _readable(rows: pa.RecordBatch) -> pa.RecordBatch:
    return traced_like(pa.record_batch(list(map(shown, rows.columns)), rows.schema.names), rows)
