"""Brings batches that have names and types of their own to one schema."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection
from jvrunner.formats.headers import folded, require_columns
from jvrunner.formats.new_columns import NewColumns
from jvrunner.formats.typed import Typing
from jvrunner.rows import as_text, at_least_empty, traced_like
from jvrunner.schema import RowType
from jvrunner.values.ambiguity import settled
from jvrunner.values.arrays import is_huge, only
from jvrunner.values.cells import Spelling
from jvrunner.values.spool import Spool

__all__ = ["unified"]

NO_KEY = ""
"""The column of a batch whose records have no keys, since a batch without columns would have no rows either."""


def conformed(
    name: str, items: Iterable[Any], row_type: RowType, spelling: Spelling, needed: list[str], new_columns: NewColumns
) -> Iterator[Any]:
    """The batches with the declared columns.

    Keys vary by record, so a `needed` one counts as missing only at the end.
    """
    typing, declared = Typing(row_type, spelling, name, new_columns), row_type.bases()
    declared_folded = set(map(folded, declared))
    seen: dict[str, None] = {}

    def work(batch: pa.RecordBatch) -> list[Any]:
        seen.update(dict.fromkeys(batch.schema.names))
        spellings: dict[str, list[tuple[str, pa.Array]]] = {}
        others = {}
        for key, values in zip(batch.schema.names, batch.columns, strict=True):
            if key in declared:
                continue
            if folded(key) in declared_folded:
                spellings.setdefault(folded(key), []).append((key, values))
            else:
                others[key] = values
        cells = {}
        for column in declared:
            found = [(column, batch.column(index)) for index in batch.schema.get_all_field_indices(column)]
            for key, values in found + spellings.get(folded(column), []):
                if column not in cells:
                    cells[column] = values
                    continue
                # In a record that has both spellings, the second is a column of its own.
                if (surplus := only(cells[column].is_valid(), values)).null_count < len(surplus):
                    others[key] = surplus
                cells[column] = pc.coalesce(as_text(cells[column]), as_text(values))
        return typing.apply(batch, cells, others)

    for result in at_least_empty(settled(items, work, typing.ambiguities), typing.schema):
        if isinstance(result, Rejection):
            seen.update(dict.fromkeys(filter(None, result.rows.schema.names)))
        yield result
    if seen:
        require_columns(name, needed, list(seen))


def unified(name: str, items: Iterable[Any]) -> Iterator[Any]:
    """To the columns that any batch has, each with a type that holds all its values, at worst text.

    A column of only nulls gets no type, so that it fixes none in a target.
    """
    types: dict[str, pa.DataType] = {}
    huge: set[str] = set()
    has_rejections = False
    with Spool() as spool:
        for item in items:
            if isinstance(item, pa.RecordBatch):
                spool.add(item)
                huge |= {field.name for field in item.schema if field.type == pa.int64() and is_huge(item[field.name])}
                types |= {field.name: _common(types.get(field.name, field.type), field.type) for field in item.schema}
            else:
                has_rejections = True
                yield item
        if types.get(NO_KEY) == pa.null():
            del types[NO_KEY]
        if not types:
            if has_rejections and not spool:
                return
            raise Failure(f"{name} has no records, so only jvm:columns can say what its table is")
        types |= {key: pa.string() for key in huge if types[key] == pa.float64()}
        for batch in spool.drain():
            found = dict(zip(batch.schema.names, batch.columns, strict=True))
            columns = {key: _as(found.get(key, pa.nulls(len(batch))), kind) for key, kind in types.items()}
            yield traced_like(pa.record_batch(columns), batch)


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if pa.float64() in (one, other) and (pa.types.is_decimal(one) or pa.types.is_decimal(other)):
        return pa.string()
    try:
        return pa.unify_schemas([pa.schema({"": one}), pa.schema({"": other})], promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _as(values: pa.Array, kind: pa.DataType) -> pa.Array:
    return as_text(values) if kind == pa.string() else values.cast(kind, safe=False)
