"""Reads messages that are dicts as the JSON that they would be, but keeps the types that JSON lacks."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import groupby, islice
from typing import Any
from uuid import UUID

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.channels.text import as_json, is_finite, scalar_text
from jvrunner.formats.json_blocks import Block
from jvrunner.formats.tabulating import Tabulator
from jvrunner.rows import lines_of

_MESSAGES_AT_ONCE = 2**13
_BEYOND_JSON = frozenset({date, datetime, time, Decimal, UUID})
_FLOAT_WITH_EXPONENT = r"(?m)(^|[:,\[])-?(\d(\.\d+)?e|0\.0000)"
"""Where Python has one, msgspec spells it differently or not at all."""
_encoder, _decoder = msgspec.json.Encoder(), msgspec.json.Decoder()


def batches_of_messages(name: str, messages: Iterator[Any], tabulator: Tabulator) -> Iterator[Any]:
    first = 1
    for is_text, alike in groupby(messages, lambda message: isinstance(message, str)):
        while some := list(islice(alike, _MESSAGES_AT_ONCE)):
            if is_text:
                lines = "".join(f"{_on_one_line(text)}\n" for text in some).encode(errors="backslashreplace")
                yield from tabulator.batches(name, Block.starting_at(first, lines, len(some)))
            else:
                yield from _batches(name, some, first, tabulator)
            first += len(some)


def _on_one_line(text: str) -> str:
    """Text that is no JSON becomes a string, which is then rejected like any other value that is no object."""
    try:
        return msgspec.json.format(text, indent=-1)
    except (ValueError, RecursionError):
        return as_json(text)


def _batches(name: str, messages: list[Any], first: int, tabulator: Tabulator) -> Iterator[Any]:
    try:
        lines, is_plain = _plain_lines(messages), True
    except (TypeError, ValueError, RecursionError):
        lines, is_plain = "".join(f"{_as_record(each)}\n" for each in messages).encode(errors="backslashreplace"), False
    for item in tabulator.batches(name, Block.starting_at(first, lines, len(messages))):
        if isinstance(item, pa.RecordBatch) and not is_plain:
            item = _with_own_types(item, [messages[line - first] for line in lines_of(item).to_pylist()], tabulator)
        yield item


def _plain_lines(messages: list[Any]) -> bytes:
    """Raises an error for values that JSON lacks. msgspec is much faster, but it converts those, so it is checked."""
    with suppress(TypeError, ValueError, OverflowError):
        lines = _encoder.encode_lines(messages)
        is_respelled = pc.match_substring_regex(pa.scalar(lines), _FLOAT_WITH_EXPONENT).as_py()
        if not is_respelled and _decoder.decode_lines(lines) == messages:
            return lines
    text = json.dumps(messages, ensure_ascii=False, check_circular=False, allow_nan=False, separators=(",", ":"))
    return b"\n".join([*msgspec.json.decode(text, type=list[msgspec.Raw]), b""])


def _as_record(message: Any) -> str:
    """A column holds a float that is not finite. Deeper down it is written out, so that it costs its row."""
    text = as_json(message, compact=True)
    if "null" in text and isinstance(message, dict):
        nested = [value for value in message.values() if not isinstance(value, float)]
        return text if is_finite(nested) else json.dumps(message, default=str, skipkeys=True)
    return text


def _with_own_types(batch: pa.RecordBatch, records: list[dict[str, Any]], tabulator: Tabulator) -> pa.RecordBatch:
    for index, key in enumerate(batch.schema.names):
        values = [record.get(key) for record in records]
        column = None
        if batch.column(index).null_count and not is_finite(values):
            column = _floats(values)
        elif not tabulator.is_declared(key) and not _BEYOND_JSON.isdisjoint(map(type, values)):
            column = _typed_column(values)
        if column is not None:
            batch = batch.set_column(index, key, column)
    return batch


def _floats(values: list[Any]) -> pa.Array:
    """Text, if there are other values among them."""
    with suppress(pa.ArrowException, OverflowError):
        if set(map(type, values)) <= {float, int, type(None)}:
            return pa.array(values, pa.float64())
    return _texts(values)


def _texts(values: list[Any]) -> pa.Array:
    return pa.array([None if value is None else _text(value) for value in values], pa.string())


def _text(value: object) -> str:
    return as_json(value, compact=True) if isinstance(value, bool | list | dict) else scalar_text(value)


def _typed_column(values: list[Any]) -> pa.Array | None:
    """None unless one Arrow type holds them all as they are. Left to guess, Arrow drops times of day and offsets."""
    kinds = {_kind(value) for value in values if value is not None}
    with suppress(pa.ArrowException, OverflowError):
        if kinds in ({"date"}, {"datetime"}, {"time"}, {"UUID"}):
            return pa.array(values)
        if kinds == {"zoned datetime"}:
            return pa.array(values, pa.timestamp("us", "UTC"))
        if kinds in ({"Decimal"}, {"Decimal", "int"}):
            return pa.array([None if value is None else Decimal(value) for value in values])
    return _texts(values) if "Decimal" in kinds else None


def _kind(value: object) -> str:
    if isinstance(value, datetime | time) and value.tzinfo:
        return f"zoned {type(value).__name__}"
    return type(value).__name__
