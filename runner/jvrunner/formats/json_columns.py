"""Gives undeclared JSON values a type that holds them all exactly. Where there is none, they stay JSON."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.formats.unifying import JSON, MOST_FIELDS, holds_json, width_of
from jvrunner.rows import bytes_of
from jvrunner.rows.json_texts import (
    BOOLEAN,
    LIST,
    NUMBER,
    OBJECT,
    STRING,
    compact,
    kinds_of,
    members_of,
    objects_of,
    plain_text,
    strings_of,
)
from jvrunner.values.arrays import only

MOST_LEVELS = 30
DOUBTFUL_NUMBER = r"-?(\d{16}|[\d.]{17}|[\d.]+[eE][+-]?\d{3})"
"""How each number begins that a float may not hold."""

_SURE_DIGITS, _PRINTED_DIGITS = 15, 17
_WHOLE = re.compile(r"-?\d+")


@dataclass
class Budget:
    """The cells that may yet be made. A key costs one in each row, also in those that lack it."""

    cells: float = math.inf

    def allows(self, cells: int) -> bool:
        if cells > self.cells:
            return False
        self.cells -= cells
        return True


def column_of(texts: pa.Array, budget: Budget) -> tuple[pa.Array, bool]:
    """The values of a key of the records, and whether they conflict. Scalars that do are text."""
    values = _inferred(texts, budget, 0)
    if values.type == JSON and kinds_of(texts).isdisjoint((OBJECT, LIST)):
        return plain_text(texts), True
    return values, holds_json(values.type)


def read_as(texts: pa.Array, kind: pa.DataType) -> pa.Array:
    """In a type that is known to hold them."""
    if texts.null_count == len(texts):
        return pa.nulls(len(texts), kind)
    if kind == JSON:
        return compact(texts).cast(JSON)
    if pa.types.is_struct(kind):
        objects = objects_of(texts)
        fields = [read_as(objects.texts(field.name), field.type) for field in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=texts.is_null())
    if pa.types.is_list(kind):
        lists = members_of(texts)
        return pa.ListArray.from_arrays(lists.offsets, read_as(lists.values, kind.value_type), mask=texts.is_null())
    if kind == pa.bool_():
        return pc.equal(texts, "true")
    return plain_text(texts) if kind == pa.string() else texts.cast(kind)


def fits_a_float(number: str) -> bool:
    """Whether its float is written with the same digits: as few as will do, or up to 17, as C programs print them."""
    if _WHOLE.fullmatch(number):
        return len(number) <= _PRINTED_DIGITS and abs(int(number)) < 2**53
    nearest, digits = float(number), number.lower().partition("e")[0].replace(".", "").lstrip("-0")
    printed = f"{nearest:#.{min(len(digits), _PRINTED_DIGITS)}g}"
    if printed == number:
        return True
    with suppress(InvalidOperation):
        return Decimal(number) in (Decimal(repr(nearest)), Decimal(printed))
    return False


def _inferred(texts: pa.Array, budget: Budget, level: int) -> pa.Array:
    kinds = kinds_of(texts)
    values = None
    if not kinds:
        values = pa.nulls(len(texts))
    elif kinds == {STRING}:
        values = strings_of(texts)
    elif kinds == {BOOLEAN}:
        values = pc.equal(texts, "true")
    elif kinds == {NUMBER}:
        values = numbers_of(texts)
    elif kinds == {OBJECT} and level < MOST_LEVELS:
        values = _structs(texts, budget, level)
    elif kinds == {LIST} and level < MOST_LEVELS:
        lists = members_of(texts)
        members = _inferred(lists.values, budget, level + 1)
        values = pa.ListArray.from_arrays(lists.offsets, members, mask=texts.is_null())
    return compact(texts).cast(JSON) if values is None else values


def _structs(texts: pa.Array, budget: Budget, level: int) -> pa.Array | None:
    """None for objects whose keys are data themselves, such as identifiers."""
    objects = objects_of(texts.drop_null())
    if len(objects.keys) > MOST_FIELDS or not budget.allows(len(objects) * len(objects.keys)):
        return None
    if not objects.keys:
        return pa.StructArray.from_buffers(pa.struct([]), len(texts), [texts.is_valid().buffers()[1]], children=[])
    fields = [_inferred(objects.texts(key), budget, level + 1) for key in objects.keys]
    structs = pa.StructArray.from_arrays(fields, objects.keys)
    if (width := width_of(structs.type)) > MOST_FIELDS or not budget.allows(width * texts.null_count):
        return None
    if not texts.null_count:
        return structs
    positions = pc.subtract(pc.cumulative_sum(texts.is_valid().cast(pa.int32())), 1)
    return structs.take(only(texts.is_valid(), positions))


def numbers_of(texts: pa.Array) -> pa.Array | None:
    """None if neither integers nor floats hold them all."""
    data = bytes_of(texts)
    with suppress(pa.ArrowInvalid):
        if not any(mark in data for mark in b".eE"):
            return texts.cast(pa.int64())
        floats = texts.cast(pa.float64())
        if any(mark in data for mark in b"eE"):
            doubtful = pc.match_substring_regex(texts, f"^{DOUBTFUL_NUMBER}")
        else:
            doubtful = pc.greater(pc.binary_length(texts), _SURE_DIGITS)
        if not doubtful.true_count:
            return floats
        long = texts.filter(doubtful)
        is_shortest = pc.and_(pc.equal(floats.filter(doubtful).cast(pa.string()), long), pc.match_substring(long, "."))
        if all(map(fits_a_float, long.filter(pc.invert(is_shortest)).to_pylist())):
            return floats
    return None
