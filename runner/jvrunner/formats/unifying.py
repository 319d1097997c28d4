"""Brings batches that differ in their columns and types to one schema."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.rows import as_text, as_type, as_written, json_values, traced_like
from jvrunner.rows.nested import is_list
from jvrunner.rows.written import records_of, with_records
from jvrunner.values.arrays import is_huge
from jvrunner.values.spool import Spool

__all__ = ["NoRecords", "unified"]

JSON = pa.json_()
NO_KEY = ""
"""The column of a batch whose records have no keys, since a batch without columns would have no rows either."""
MOST_COLUMNS, MOST_FIELDS = 10_000, 1000
_NEGATIVE_ZERO = re.compile(rb"-0[,}\]\s]")
"""It loses its sign as an integer, and must not as a float."""

Place = tuple[str, ...]
"""The name of a column, and of the fields that lead to a part of it."""


class NoRecords(Failure):
    """So there are no columns either."""


class CommonTypes:
    """The columns that any batch has, each with a type that holds all its values: at worst text, or JSON if nested."""

    def __init__(self, name: str) -> None:
        self.types: dict[str, pa.DataType] = {}
        self.extremes: set[Place] = set()
        self._name = name
        self._has_batches = self._has_rejections = False

    def add(self, item: Any) -> None:
        if not isinstance(item, pa.RecordBatch):
            self._has_rejections = True
            return
        self._has_batches = True
        for key, values in zip(item.schema.names, item.columns, strict=True):
            self.extremes.update(_extremes(values, (key,)))
            self.types[key] = common_type(self.types.get(key, values.type), values.type)
        if len(self.types) > MOST_COLUMNS:
            raise Failure(f"{self._name} has over {MOST_COLUMNS:,} keys; name those that you want in jvm:columns")

    def schema(self) -> pa.Schema | None:
        """None if all was rejected. A column of only nulls gets no type, so that it fixes none in a target."""
        types = {key: kind for key, kind in self.types.items() if (key, kind) != (NO_KEY, pa.null())}
        if types:
            return pa.schema((key, _final(kind, (key,), self.extremes)) for key, kind in types.items())
        if self._has_rejections and not self._has_batches:
            return None
        raise NoRecords(f"{self._name} has no records, so only jvm:columns can say what its table is")


def unified(name: str, items: Iterable[Any]) -> Iterator[Any]:
    """The rejections, and then the batches in their `CommonTypes`."""
    common = CommonTypes(name)
    with Spool() as spool:
        for item in items:
            common.add(item)
            if isinstance(item, pa.RecordBatch):
                spool.add(item)
            else:
                yield item
        schema = common.schema()
        for batch in spool.drain():
            yield in_schema(batch, schema)


def common_type(one: pa.DataType, other: pa.DataType, *, is_nested: bool = False) -> pa.DataType:
    """It holds the values of both, except those that `_extremes` finds."""
    if one == other or other == pa.null():
        return one
    if one == pa.null():
        return other
    if is_list(one) and is_list(other):
        return pa.list_(common_type(one.value_type, other.value_type, is_nested=True))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = common_type(fields.get(field.name, field.type), field.type, is_nested=True)
        return pa.struct(fields) if width_of(pa.struct(fields)) <= MOST_FIELDS else JSON
    if any(pa.types.is_nested(each) or each == JSON for each in (one, other)):
        return JSON
    return _common_scalar(one, other) or _any_scalar(is_nested=is_nested)


def holds_json(kind: pa.DataType) -> bool:
    return kind == JSON or any(holds_json(kind.field(index).type) for index in range(kind.num_fields))


def width_of(kind: pa.DataType) -> int:
    return sum(width_of(kind.field(index).type) for index in range(kind.num_fields)) or 1


def _common_scalar(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    pair = (one, other)
    if any(map(pa.types.is_floating, pair)) and any(map(pa.types.is_decimal, pair)):
        return None
    if pa.uint64() in pair and any(map(pa.types.is_signed_integer, pair)):
        return pa.decimal128(20, 0)
    try:
        return pa.unify_schemas([pa.schema({"": each}) for each in pair], promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _any_scalar(*, is_nested: bool) -> pa.DataType:
    return JSON if is_nested else pa.string()


def _extremes(values: pa.Array, place: Place) -> Iterator[Place]:
    """Where there is an integer that a float would round, or a time that cannot be counted in nanoseconds."""
    kind = values.type
    if pa.types.is_integer(kind) and is_huge(values):
        yield place
    elif pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        try:
            values.cast(pa.timestamp("ns", kind.tz) if pa.types.is_timestamp(kind) else pa.duration("ns"))
        except pa.ArrowInvalid:
            yield place
    elif is_list(kind):
        yield from _extremes(values.values, place)
    elif pa.types.is_struct(kind):
        for index, field in enumerate(kind):
            yield from _extremes(values.field(index), (*place, field.name))


def _final(kind: pa.DataType, place: Place, extremes: set[Place], *, is_nested: bool = False) -> pa.DataType:
    """Less the types that would alter an extreme value, and the structs without fields, which Parquet cannot hold."""
    if place in extremes and (kind == pa.float64() or getattr(kind, "unit", None) == "ns"):
        return _any_scalar(is_nested=is_nested)
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_final(kind.value_type, place, extremes, is_nested=True)))
    if pa.types.is_struct(kind):
        fields = [each.with_type(_final(each.type, (*place, each.name), extremes, is_nested=True)) for each in kind]
        return pa.struct(fields) if fields else JSON
    return kind


def in_schema(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.equals(schema):
        return batch
    from jvrunner.formats.json_columns import read_as

    records, unchanged = records_of(batch)
    found = dict(zip(batch.schema.names, batch.columns, strict=True))
    types = dict(zip(schema.names, schema.types, strict=True))
    unchanged = [key for key in unchanged if key in types]
    retyped = {key for key in unchanged if found[key].type != types[key]}
    if retyped and not _NEGATIVE_ZERO.search(records):
        retyped = {key for key in retyped if _keeps_text(types[key])}
    written = as_written(batch, retyped)
    columns = []
    for key, kind in types.items():
        if key not in found:
            columns.append(pa.nulls(len(batch), kind))
        elif key in retyped:
            columns.append(read_as(written[key].storage, kind))
        else:
            columns.append(as_type(found[key], kind, _cast))
    rows = traced_like(pa.record_batch(columns, schema=schema), batch)
    return with_records(rows, records, unchanged)


def _keeps_text(kind: pa.DataType) -> bool:
    return kind == pa.string() or holds_json(kind)


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == JSON:
        from jvrunner.rows.json_texts import nulled

        return nulled(json_values(values)).cast(JSON)
    return as_text(values) if kind == pa.string() else values.cast(kind)
