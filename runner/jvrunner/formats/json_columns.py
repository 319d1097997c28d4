"""Gives the values of one key, in JSON or in messages, a type that holds them exactly."""

import json
import math
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

import pyarrow as pa

from jvrunner.channels.text import as_json, scalar_text
from jvrunner.formats.message_columns import BEYOND_JSON, members_of, nests_beyond_json, typed_column

MAX_DEPTH = 60
_FLOAT_DIGITS = 15
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Written(float):
    """A number that remembers its digits."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


WITH_DIGITS = json.JSONDecoder(parse_float=_Written)
"""Slower than the plain decoder, so it reads only the records that turn out to need it."""


def kind_of(value: Any) -> object:
    """The same for values that can share a column."""
    if isinstance(value, list | dict):
        return getattr(typed_values([value], None), "type", str)
    if type(value) is int:
        if abs(value) <= 2**53:
            return float
        return int if -(2**63) <= value < 2**63 else str
    return float if isinstance(value, float) else type(value)


def typed_values(values: list[Any], base: str | None) -> pa.Array | None:
    """None if the values have no one type, or if only their digits say exactly what they are as `base`."""
    kinds = set(map(type, values)) - {type(None)}
    if base == "text" and kinds & {_Written, Decimal}:
        return None
    if base == "integer" and _Written in kinds and any(map(_may_be_rounded, values)):
        return None
    if kinds & BEYOND_JSON:
        return typed_column(values)
    if len(kinds) < 2 or kinds <= {int, float, _Written}:
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            if not kinds & {list, dict} or (max(map(_depth, values)) < MAX_DEPTH and not nests_beyond_json(values)):
                return pa.array(values)
    return None


def as_texts(values: list[Any], base: str | None) -> pa.Array:
    if base in ("integer", "decimal"):
        # In a column with text like "1,5", the number 1.234 would be read as 1234. Written as 1.2340, it cannot be.
        values = [f"{each}0" if _has_three_decimals(each) else each for each in values]
    return pa.array(map(text_of, values), pa.string())


def _may_be_rounded(value: object) -> bool:
    return isinstance(value, _Written) and (len(value.text) > _FLOAT_DIGITS or "e" in value.text.lower())


def _has_three_decimals(value: object) -> bool:
    return isinstance(value, float | Decimal) and re.fullmatch(r"-?\d+\.\d{3}", str(value)) is not None


def has_surrogate(value: Any) -> bool:
    text = as_json(value) if isinstance(value, list | dict) else value
    return isinstance(text, str) and not text.isascii() and _SURROGATE.search(text) is not None


def has_infinity(values: list[Any], kind: pa.DataType | None) -> bool:
    """The type of their column, if it is known, saves a search."""
    if kind is not None and not (pa.types.is_floating(kind) or pa.types.is_nested(kind)):
        return False
    while values:
        if math.inf in values or -math.inf in values:
            return True
        values = [] if kind == pa.float64() else members_of(values)
    return False


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := members_of(level):
        depth += 1
    return depth


def text_of(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, _Written):
        return value.text
    if isinstance(value, list | dict):
        return escaped(as_json(value, compact=True))
    return escaped(json.dumps(value) if isinstance(value, int | float) else scalar_text(value))


def escaped(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
