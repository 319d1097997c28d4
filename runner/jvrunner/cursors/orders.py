"""How the values of a cursor compare. They are kept as text, in which "10" would come before "9"."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of

Key: TypeAlias = Any
"""Comparable with the other keys of its order."""

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]\d{1,4})?", re.ASCII)
# It has a digit, and does not start like a date that has its day or month first.
_TOKEN = re.compile(r"(?=\D*\d)(?!\d\d?-)[\w-]+", re.ASCII)
_BLANKS = ("", "nan", "inf", "infinity")
_CASTS = {"number": [pa.int64()], "time": [pa.timestamp("us"), pa.timestamp("us", "UTC")]}
"""Arrow's types that sort the usual spellings as their keys do."""


def _number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _token(text: str) -> tuple[int, str] | None:
    """Like a ULID, or "A-9" and then "A-10"."""
    return (len(text), text) if _TOKEN.fullmatch(text) else None


ORDERS: dict[str, Callable[[str], Key | None]] = {"number": _number, "time": _time, "token": _token}


def ascending(texts: pa.Array, order: str | None) -> pa.Array:
    """The indices of the texts that have a place in the order, the least first. Equal ones go by their spelling."""
    if order is None or not len(texts):
        return pa.array([], pa.uint64())
    key = ORDERS[order]
    # Arrow also reads hexadecimal numbers, and the year 0.
    if b"x" not in bytes_of(texts).lower() and key(pc.min(texts).as_py()) is not None:
        for kind in _CASTS.get(order, ()):
            with suppress(pa.ArrowInvalid):
                texts[:1].cast(kind)  # A cast goes on past its first failure, slowly.
                both = pa.record_batch({"value": texts.cast(kind), "text": texts})
                return pc.sort_indices(both, [("value", "ascending"), ("text", "ascending")])
    keys = list(map(key, texts.to_pylist()))
    placed = [index for index in pc.sort_indices(texts).to_pylist() if keys[index] is not None]
    return pa.array(sorted(placed, key=keys.__getitem__), pa.uint64())


def is_blank(text: str) -> bool:
    return text.strip().lstrip("+-").lower() in _BLANKS


def order_of(texts: list[str]) -> str | None:
    """The first in which at least half of them have a place."""
    for name, key in ORDERS.items():
        if 2 * sum(key(text) is not None for text in texts) >= len(texts):
            return name
    return None
