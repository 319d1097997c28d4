"""Reads the text of single parameters. Each function raises ValueError with what it wants instead."""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from jvrunner.schema import duration
from jvrunner.schema.durations import UNITS as DURATION_UNITS
from jvrunner_processors.lake.store import times

FUNCTIONS = ("MEAN", "MIN", "MAX", "COUNT", "FIRST", "LAST", "MODE", "SUM", "MEDIAN", "STDDEV", "SPREAD")
OPERATORS = ("=", "!=", "<", "<=", ">", ">=", "=~", "!~")
FILLS = ("none", "null", "previous", "linear")
_MICROSECOND = timedelta(microseconds=1)
UNITS = {unit: length // _MICROSECOND for unit, length in DURATION_UNITS.items()}
MOST_CONDITIONS = 200

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_FIELD = rf"{_QUOTED}|[^;]+"
_OPERATOR = "|".join(OPERATORS)
_NAME = re.compile(rf"\s*({_QUOTED}|[^,]+)(?:,|\Z)")
_COLUMN = re.compile(rf"\s*\[({_FIELD});([^;\]]*)(?:;({_QUOTED}|[^;\]]+))?\](?:,|\Z)|{_NAME.pattern}")
_RUN_ON = rf"\][\s;&]*\[[^\[\];]*;(?:{_OPERATOR});"
# A value may hold any character, so it ends only where the next condition starts, which needs a comma.
_CONDITION = re.compile(
    rf"\s*\[({_FIELD});({_OPERATOR});({_QUOTED}|(?:(?!{_RUN_ON}).)*?)\](?:,(?=\s*\[)|\Z)", re.DOTALL
)


@dataclass(frozen=True)
class Column:
    field: str
    function: str | None = None
    alias: str | None = None


@dataclass(frozen=True)
class Condition:
    field: str
    operator: str
    value: str


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for (name,) in _items(_NAME, text, "names with commas between them")))


def columns(text: str) -> tuple[Column, ...]:
    items = _items(_COLUMN, text, "like temp,[temp;MAX],[temp;MIN;coldest]")
    return tuple(
        Column(bare or field, None if bare else function(name), alias or None) for field, name, alias, bare in items
    )


def conditions(text: str) -> tuple[Condition, ...]:
    items = _items(_CONDITION, text, f"like [temp;>;30],[origin;=;JFK], with one of {' '.join(OPERATORS)}")
    if len(items) > MOST_CONDITIONS:
        raise ValueError(f"at most {MOST_CONDITIONS} conditions")
    return tuple(Condition(*item) for item in items)


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.strip().lower():
                return choice
        raise ValueError(f"one of {', '.join(choices)}")

    return read


function = one_of(*FUNCTIONS)


def boolean(text: str) -> bool:
    return one_of("true", "false")(text) == "true"


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text.strip()):
        raise ValueError("a whole number from 0, of at most 15 digits")
    return int(text)


def number(text: str) -> int | float:
    with suppress(ValueError):
        if re.fullmatch(r"\s*[+-]?[0-9]{1,30}\s*", text):
            return int(text)
        if math.isfinite(float(text)):
            return float(text)
    raise ValueError("a number")


def timestamp(text: str) -> int:
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"-?[0-9]+", text := text.strip()):
            return max(times.EARLIEST, min(int(text) * 1000, times.LATEST))
        # In a URL, the plus of an offset turns into a space unless it is escaped.
        spelled = re.sub(r"([T ]\d\d:[\d:.]+) (\d\d(:?\d\d)?)$", r"\1+\2", text)
        return times.from_datetime(datetime.fromisoformat(spelled))
    raise ValueError("epoch milliseconds or ISO 8601, like 2013-02-01T06:00:00Z")


def interval(text: str) -> int:
    # A bare number would be seconds here, but is milliseconds elsewhere in a query.
    if re.fullmatch(rf"[0-9]{{1,15}}({'|'.join(UNITS)})", text.strip()):
        with suppress(ValueError):
            if (length := duration(text) // _MICROSECOND) <= times.LATEST:
                return length
    raise ValueError("digits and ms, s, m, h, d or w, like 15m")


def spelled_interval(length: int) -> str:
    return next(f"{length // size}{unit}" for unit, size in UNITS.items() if length % size == 0)


def fill(text: str) -> str | int | float:
    with suppress(ValueError):
        return number(text)
    with suppress(ValueError):
        return one_of(*FILLS)(text)
    raise ValueError(f"{', '.join(FILLS)} or a number")


def _items(item: re.Pattern[str], text: str, wanted: str) -> list[list[str]]:
    found, position = [], 0
    while position < len(text):
        if not (match := item.match(text, position)):
            raise ValueError(wanted)
        found.append([_unquoted(part) for part in match.groups("")])
        position = match.end()
    return found


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(_QUOTED, text):
            return str(json.loads(text).encode().decode())
    return text
