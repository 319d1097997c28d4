"""Patterns for the JSON that a type holds exactly."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pyarrow as pa

from jvrunner.formats.unifying import JSON, Place

_LEVELS_OF_JSON = 2
_SPACE = r"[ \t\r]*"
_HEX = "[0-9a-fA-F]"
_NO_SURROGATE = f"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}"
_SURROGATE_PAIR = rf"[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\(?:["\\/bfnrt]|u(?:{_NO_SURROGATE}|{_SURROGATE_PAIR})))*"'
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"
_SMALL_INTEGER = r"0|-?(?:[1-9]\d{0,14}|[1-8]\d{15})"
_HUGE_INTEGER = r"0|-?(?:[1-9]\d{0,17}|[1-8]\d{18})"
_FRACTIONS = "|".join(rf"[1-9]\d{{{whole - 1}}}\.\d{{1,{15 - whole}}}" for whole in range(1, 15))
SHORT_NUMBER = rf"0|-?(?:[1-9]\d{{0,14}}|0\.\d{{1,14}}|{_FRACTIONS})(?:[eE][+-]?\d\d?)?"
"""A float holds any 15 digits."""
FRACTION = r"-?(?:0|[1-9]\d*)\.\d+(?:[eE][+-]?\d\d?)?"
LONG_NUMBER = f"{SHORT_NUMBER}|{FRACTION}"


@dataclass
class Patterns:
    """In the syntax of RE2, for bytes."""

    huge: Collection[Place]
    mixed: Collection[Place]
    number: str

    def record(self, types: pa.StructType) -> str:
        return _SPACE + self._object(types, ()) + _SPACE

    def _object(self, kind: pa.StructType, place: Place) -> str:
        keys = defaultdict(list)
        for field in kind:
            keys[self._value(field.type, (*place, field.name))].append(field.name)
        members = "|".join(f"(?:{_spellings(names)}){_SPACE}:{_SPACE}{value}" for value, names in keys.items())
        return _enclosed(r"\{", members, r"\}") if members else rf"\{{{_SPACE}\}}"

    def _value(self, kind: pa.DataType, place: Place) -> str:
        if pa.types.is_struct(kind):
            pattern = self._object(kind, place)
        elif pa.types.is_list(kind):
            pattern = _enclosed(r"\[", self._value(kind.value_type, place), r"\]")
        elif kind == pa.int64():
            pattern = _HUGE_INTEGER if place in self.huge else _SMALL_INTEGER
        elif place in self.mixed:
            pattern = _anything(0)
        elif kind == JSON:
            pattern = _anything(_LEVELS_OF_JSON)
        else:
            pattern = {pa.string(): _STRING, pa.float64(): self.number, pa.bool_(): "true|false"}.get(kind, "null")
        return f"(?:{pattern}|null)"


def _anything(levels: int) -> str:
    scalar = f"{_STRING}|{_NUMBER}|true|false|null"
    if not levels:
        return scalar
    inner = _anything(levels - 1)
    member = f"{_STRING}{_SPACE}:{_SPACE}(?:{inner})"
    return "|".join([scalar, _enclosed(r"\{", member, r"\}"), _enclosed(r"\[", inner, r"\]")])


def _enclosed(opening: str, member: str, closing: str) -> str:
    """To tell the first member from the others would double the pattern at each level."""
    return f"(?:{opening}{_SPACE}|(?:[{opening},]{_SPACE}(?:{member}){_SPACE})+){closing}"


def _spellings(keys: Iterable[str]) -> str:
    texts = dict.fromkeys(json.dumps(key, ensure_ascii=is_ascii) for key in keys for is_ascii in (False, True))
    return "|".join(map(re.escape, texts))
