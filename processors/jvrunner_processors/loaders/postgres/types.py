"""PostgreSQL's types, the text by which values travel, and the proof that a column gives a value back as it came."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jvrunner.rows import as_text, bytes_of, concatenate
from jvrunner.storing.types import TIMESTAMP, cast_exactly, plain_type
from jvrunner_processors.loaders.database.sql import sql_name
from jvrunner_processors.loaders.database.table import UNTYPED
from jvrunner_processors.loaders.postgres.catalog import PostgresColumn
from jvrunner_processors.loaders.postgres.json_lists import from_json_list
from jvrunner_processors.loaders.postgres.session import literal

_TYPES = {
    pa.string(): "text",
    pa.int64(): "bigint",
    pa.uint64(): "bigint",
    pa.float64(): "double precision",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    TIMESTAMP: "timestamp with time zone",
    pa.binary(): "bytea",
    pa.null(): UNTYPED,
}
_SENT_AS_TEXT = {pa.time64("us"): "time without time zone", pa.uuid(): "uuid", pa.json_(): "json"}
"""Unlike jsonb, json keeps a value as written. People also make such columns to check the text that they load."""
_MOST_DIGITS = 76
_INTEGERS = ("int2", "int4", "int8")
_WIDEST = {
    "float4": "numeric",
    "float8": "numeric",
    "date": "timestamptz",
    "timestamp": "timestamptz",
    "time": "timetz",
    "name": "text",
    "char": "text",
}
"""For each type that drops part of a text without a word, one that does not. Others do so only with a modifier."""
_HAVE_SECONDS = ("date", "timestamp", "timestamptz", "time", "timetz", "interval")
_HAVE_DATES = ("date", "timestamp", "timestamptz")
_HOLD_NUMBERS = (*_INTEGERS, "numeric", "float4", "float8", "json", "jsonb", "bpchar")
_CLOCK = r"\m(now|today|tomorrow|yesterday)\M"
_ONE_READING = (
    r"^\s*(\d{4}\D|\d{8}|[+-]?infinity|epoch)",
    r"^(?=.*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)).*\d{4}",
    r"^\s*((1[3-9]|[23]\d)\D\d\d?|\d\d?\D(1[3-9]|[23]\d))\D\d{4}",
)
"""The year comes first, the month has its name, or the day is past 12. DateStyle decides about other dates."""
_CSV_ROWS = 2048


def stored_type(kind: pa.DataType) -> pa.DataType | None:
    # The column may be wider than the bigint of a new table.
    if kind == pa.uint64():
        return kind
    if pa.types.is_decimal(kind) and 0 <= kind.scale <= kind.precision:
        return plain_type(kind) or pa.decimal256(_MOST_DIGITS, kind.scale)
    return plain_type(kind)


def type_for(kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision},{kind.scale})"
    return _SENT_AS_TEXT.get(kind) or _TYPES[kind]


def is_own_type(declared: str) -> bool:
    """Whether a column of this type may be taken for one that a loader has made."""
    return declared in _TYPES.values() or re.fullmatch(r"numeric\((38|76),\d+\)", declared) is not None


def takes_as_it_is(column: PostgresColumn, kind: pa.DataType) -> bool:
    """Whether it holds every value of this type, with no conversion."""
    if kind == pa.null():
        return is_own_type(column.type)
    return type_for(kind) == column.type and kind != pa.uint64()


def proof(kind: pa.DataType, column: PostgresColumn, text: str) -> str | None:
    """SQL that is false if the column would alter the value in `text`. None if it stores exactly all that it takes."""
    holds_any_text = column.base in ("text", "varchar") and not column.is_modified and not column.is_array
    if kind == pa.null() or holds_any_text or type_for(kind) == column.declared:
        return None
    stored = f"{text}::{column.declared}"
    if column.base == "money" and not column.is_array:
        return f"abs({stored}::numeric) = regexp_replace({text}, '[^0-9.]', '', 'g')::numeric"
    if kind == pa.string() or kind in _SENT_AS_TEXT:
        return _proof_for_text(column, text)
    if not _is_number(kind):
        return f"{stored}::text::{type_for(kind)} = {text}::{type_for(kind)}"
    if column.base in (*_INTEGERS, "numeric") and not column.is_modified:
        return None
    if column.base not in _HOLD_NUMBERS:
        return f"{stored}::text = {text}"
    return f"{stored}::text::numeric = {text}::numeric"


def has_one_reading(kind: pa.DataType, column: PostgresColumn, text: str) -> str | None:
    """SQL that is false if a date or time in `text` depends on the server's DateStyle or its clock."""
    base = column.bounds or column.base
    if kind not in (pa.string(), pa.json_()) or base not in (*_HAVE_DATES, "time", "timetz"):
        return None
    part = "part" if column.bounds or column.is_array else text
    condition = f"{part} !~* {literal(_CLOCK)}"
    if base in _HAVE_DATES:
        condition += f" AND {part} ~* {literal('|'.join(_ONE_READING))}"
    return condition if part == text else _for_each_part(column, text, condition)


def _for_each_part(column: PostgresColumn, text: str, condition: str) -> str:
    """Whether `condition` holds for each bound of a range, or else each member of an array, as `part`."""
    if not column.bounds:
        return f"NOT EXISTS (SELECT FROM unnest({text}::text[]) AS part WHERE NOT ({condition}))"
    delimiters = literal(r'[][(){},"\\]')
    return f"""NOT EXISTS (SELECT FROM regexp_split_to_table({text}, {delimiters}) AS part
        WHERE CASE WHEN lower(btrim(part)) NOT IN ('', 'empty', 'null') THEN NOT ({condition}) END)"""


def _proof_for_text(column: PostgresColumn, text: str) -> str | None:
    if column.is_composite:
        # Its fields are not taken apart, so only the server's own spelling is known to be exact.
        return f"""replace({text}::{column.declared}::text, '"', '') = replace({text}, '"', '')"""
    if column.bounds:
        bound = replace(column, base=column.bounds, declared=sql_name(column.bounds), bounds=None)
        condition = _proof_for_text(replace(bound, is_array=False, is_modified=False), "part")
        return condition and _for_each_part(column, text, condition)
    conditions = []
    if column.base in _WIDEST or column.is_modified:
        widest = _WIDEST.get(column.base, column.unmodified) + ("[]" if column.is_array else "")
        conditions.append(f"{text}::{column.declared}::text::{widest} = {text}::{widest}")
    # No type is wider in these two respects.
    if column.base in _HAVE_SECONDS:
        conditions.append(f"{text} !~ '[.][0-9]{{6}}0*[1-9]'")
    if column.base in ("time", "timetz"):
        conditions.append(f"{text} !~ '[0-9]+[-/][0-9]+[-/][0-9]'")
    return " AND ".join(conditions) or None


def for_column(values: pa.Array, column: PostgresColumn) -> pa.Array:
    """`values` in a type whose plain cast to a string is the text that the column should get."""
    if values.type in _SENT_AS_TEXT:
        values = as_text(values)
    kind = values.type
    if kind == TIMESTAMP:
        # The session is in UTC, and Arrow writes a time without a zone many times faster.
        return values.cast(pa.timestamp("us")) if column.base == "timestamptz" else as_text(values)
    if kind == pa.string() and column.is_array and pc.any(pc.starts_with(values, "[")).as_py():
        holds_json = column.base in ("json", "jsonb")
        return pa.array([text and from_json_list(text, holds_json) for text in values.to_pylist()], pa.string())
    if kind == pa.binary():
        return pa.array([None if each is None else f"\\x{each.hex()}" for each in values.to_pylist()], pa.string())
    if pa.types.is_decimal(kind) and column.base != "numeric":
        text = as_text(values)
        return pc.replace_substring_regex(text, r"\.0+$", "") if column.base in _INTEGERS else text
    if column.base in _INTEGERS and kind == pa.float64():
        whole, altered = cast_exactly(values, pa.int64())
        return whole if altered is None else pc.if_else(altered, as_text(values), as_text(whole))
    return values


def as_csv(columns: list[pa.Array]) -> Iterator[memoryview]:
    """In pieces, so that the server reads one while the next is written. Only a null is empty and has no quotes."""
    batch = pa.record_batch(columns, names=[""] * len(columns))
    for start in range(0, batch.num_rows, _CSV_ROWS):
        sink = pa.BufferOutputStream()
        csv.write_csv(batch.slice(start, _CSV_ROWS), sink, csv.WriteOptions(include_header=False, batch_size=_CSV_ROWS))
        yield memoryview(sink.getvalue())


def as_array(values: pa.Array) -> str:
    """The text of one array with all the values."""
    text = values.cast(pa.string())
    if values.type == pa.string():
        for special in ("\\", '"'):
            if special.encode() in bytes_of(text):
                text = pc.replace_substring(text, special, "\\" + special)
        text = concatenate('"', text, '"')
    members = pa.ListArray.from_arrays([0, len(text)], text.fill_null("NULL"))
    return f"{{{pc.binary_join(members, ',')[0].as_py()}}}"


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))
