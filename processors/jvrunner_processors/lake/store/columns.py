"""The types that a measure's columns can have, how they widen, and how Delta spells them."""

from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.rows import as_text

TIME = pa.timestamp("us", "UTC")
MOST_COLUMNS = 2000

_TYPES = [
    (pa.string(), "string", "text"),
    (pa.int64(), "long", "integer"),
    (pa.float64(), "double", "decimal"),
    (pa.bool_(), "boolean", "boolean"),
    (pa.date32(), "date", "date"),
    (TIME, "timestamp", "timestamp"),
    (pa.binary(), "binary", "binary"),
]
_DELTA_NAMES = {kind: name for kind, name, _ in _TYPES}
_BY_DELTA_NAME = {name: kind for kind, name, _ in _TYPES}
_WORDS = {kind: word for kind, _, word in _TYPES}
_WIDENINGS = {(pa.int64(), pa.float64()): pa.float64(), (pa.date32(), TIME): TIME}
_EMPTY_LISTS = pa.list_(pa.binary())
"""Delta has no type for lists that have never had a member. This one stands for it, and widens to any."""
_FAMILIES = [
    (pa.types.is_integer, pa.int64()),
    (pa.types.is_floating, pa.float64()),
    (pa.types.is_timestamp, TIME),
    (pa.types.is_date, pa.date32()),
    (lambda kind: str(kind) in ("large_string", "string_view"), pa.string()),
    (lambda kind: str(kind).startswith(("large_binary", "binary_view", "fixed_size_binary")), pa.binary()),
]


def type_name(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return "list" if kind == _EMPTY_LISTS else f"list of {type_name(kind.value_type)}"
    return _WORDS.get(kind, "decimal")


def is_number(kind: pa.DataType) -> bool:
    return type_name(kind) in ("integer", "decimal")


def storable(batch: pa.RecordBatch) -> pa.Table:
    """`batch` in the lake's types. What has none, like an object or a list of lists, becomes its text in JSON."""
    columns = [
        _cast(name, column, kind) if (kind := _stored_type(column.type)) else as_text(column)
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    ]
    return pa.table(columns, names=batch.schema.names)


def unstored(column: pa.Array) -> pa.Array:
    """A stored column as `storable` takes it again: lists that never had a member get their own type back."""
    if column.type != _EMPTY_LISTS:
        return column
    return pa.array(column.to_pylist(), pa.list_(pa.null()))


def widened(known: pa.Schema, arriving: pa.Schema) -> pa.Schema:
    """The columns of both, each with a type that holds the values of both. One with no type yet is left out."""
    if known.equals(arriving):
        return known
    fields = {field.name.lower(): field for field in known}
    for field in arriving:
        if not field.name or arriving.get_field_index(field.name) < 0:
            raise Failure(f'each field needs a name of its own, which "{field.name}" is not')
        if pa.types.is_null(field.type):
            continue
        old = fields.get(field.name.lower(), pa.field(field.name, pa.null()))
        if old.name != field.name:
            raise Failure(f'the field "{field.name}" differs only in case from "{old.name}"; rename it')
        if (kind := _wider(old.type, field.type)) is None:
            conflict = f"is {type_name(old.type)} so far, but now arrives as {type_name(field.type)}"
            raise Failure(f'the field "{field.name}" {conflict}; convert it, or give it another name')
        fields[field.name.lower()] = pa.field(field.name, kind)
    if len(fields) > MOST_COLUMNS:
        raise Failure(f"a measure holds at most {MOST_COLUMNS:,} fields")
    return pa.schema(fields.values())


def conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns of `table` that `schema` has, in its types and order."""
    if table.schema.equals(schema):
        return table
    present = set(table.schema.names)
    return pa.table({f.name: _cast(f.name, table[f.name], f.type) for f in schema if f.name in present})


def fits(stored: pa.Schema, schema: pa.Schema) -> bool:
    """Whether a file with the columns `stored` can be part of a table with `schema`. It may lack some."""
    return stored.equals(schema) or all(field.type == schema.field(field.name).type for field in stored)


def to_delta(schema: pa.Schema) -> dict[str, Any]:
    fields = [{"name": f.name, "type": _to_delta(f.type), "nullable": True, "metadata": {}} for f in schema]
    return {"type": "struct", "fields": fields}


def from_delta(struct: dict[str, Any]) -> pa.Schema:
    return pa.schema((field["name"], _from_delta(field["type"])) for field in struct["fields"])


def _stored_type(kind: pa.DataType) -> pa.DataType | None:
    if kind in _WORDS or pa.types.is_null(kind):
        return kind
    if pa.types.is_dictionary(kind):
        return _stored_type(kind.value_type)
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        member = _stored_type(kind.value_type)
        if member is None or member == pa.binary() or pa.types.is_list(member):
            return None
        return _EMPTY_LISTS if pa.types.is_null(member) else pa.list_(member)
    if pa.types.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= 38:
        return pa.decimal128(38, kind.scale)
    return next((stored for belongs, stored in _FAMILIES if belongs(kind)), None)


def _wider(old: pa.DataType, new: pa.DataType) -> pa.DataType | None:
    if old == new or pa.types.is_null(old):
        return new
    if pa.types.is_list(old) and pa.types.is_list(new):
        if _EMPTY_LISTS in (old, new):
            return new if old == _EMPTY_LISTS else old
        return (member := _wider(old.value_type, new.value_type)) and pa.list_(member)
    return _WIDENINGS.get((old, new)) or _WIDENINGS.get((new, old))


def _cast(name: str, column: Any, kind: pa.DataType) -> Any:
    if column.type == kind:
        return column
    try:
        # Arrow casts text to every type, but not bytes.
        return (column.cast(pa.list_(pa.string())) if column.type == _EMPTY_LISTS else column).cast(kind)
    except pa.ArrowInvalid as error:
        raise Failure(f'the field "{name}" cannot be stored as {type_name(kind)} without loss: {error}') from None


def _to_delta(kind: pa.DataType) -> Any:
    if pa.types.is_list(kind):
        return {"type": "array", "elementType": _to_delta(kind.value_type), "containsNull": True}
    return _DELTA_NAMES.get(kind) or f"decimal({kind.precision},{kind.scale})"


def _from_delta(kind: Any) -> pa.DataType:
    match kind:
        case {"type": "array", "elementType": member}:
            return pa.list_(_from_delta(member))
        case str() if kind in _BY_DELTA_NAME:
            return _BY_DELTA_NAME[kind]
        case str() if kind.startswith("decimal("):
            return pa.decimal128(*map(int, kind.removeprefix("decimal(").removesuffix(")").split(",")))
    raise Failure(f"another tool gave it a column of the type {kind}, which the lake does not have")
