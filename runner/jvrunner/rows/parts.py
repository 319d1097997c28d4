"""Puts the text of rows together from parts, in one pass.

Arrow takes seven times as long to write a float or a timestamp as to look up a text. So the usual ones are written in
parts that a short list holds, such as all groups of three digits.
"""

from functools import cache
from typing import NamedTuple, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.strings import concatenate

MANY_ROWS = 4000
"""For fewer, the calls to Arrow cost more than they save."""
_PARTS_AT_ONCE = 2**18
_WITHOUT_EXPONENT = 1e9
_EXACT_MICROSECONDS = 2.0**52
_HALF, _SIXTY, _THOUSAND, _MINUTES_A_DAY, _MILLION = map(pa.scalar, (0.5, 60.0, 1e3, 1440.0, 1e6))
_TO_INDICES = pc.CastOptions.unsafe(pa.int32())
_NOTHING = pa.array([""])


class Lookup(NamedTuple):
    texts: pa.Array
    indices: pa.Array
    """One for each row. A null stands for no text."""


Part: TypeAlias = str | pa.Array | Lookup
"""The same text in all rows, or one for each that is not null."""


def assembled(parts: list[Part], count: int) -> pa.Array:
    """The text of each of `count` rows."""
    if count < MANY_ROWS:
        return concatenate(*parts)
    texts, columns, first = [_NOTHING], [], 1
    for lookup in _as_lookups(parts, count):
        indices = pc.add(lookup.indices, pa.scalar(first, pa.int32()))
        columns.append(indices.fill_null(0) if indices.null_count else indices)
        texts.append(lookup.texts)
        first += len(lookup.texts)
    every_text, rows = pa.concat_arrays(texts), pa.record_batch(columns, [""] * len(columns))
    step = _PARTS_AT_ONCE // len(columns) + 1
    return pa.concat_arrays([_looked_up(every_text, rows.slice(start, step)) for start in range(0, count, step)])


def _looked_up(texts: pa.Array, rows: pa.RecordBatch) -> pa.Array:
    """For each row of indices, their texts joined."""
    by_row = rows.to_tensor(row_major=True)
    order = pa.Array.from_buffers(pa.int32(), by_row.size, [None, pa.py_buffer(by_row)])
    _, offsets, data = pc.take(texts, order, boundscheck=False).buffers()
    of_parts = pa.Array.from_buffers(pa.int32(), len(order) + 1, [None, offsets])
    of_rows = of_parts.take(pa.arange(0, len(of_parts), rows.num_columns))
    return pa.Array.from_buffers(pa.string(), len(rows), [None, of_rows.buffers()[1], data])


def _as_lookups(parts: list[Part], count: int) -> list[Lookup]:
    """Each costs alike, so a constant goes into the short list before it."""
    zeros, own_row = pa.repeat(pa.scalar(0, pa.int32()), count), _int32(pa.arange(0, count))
    lookups: list[Lookup] = []
    for part in parts:
        if isinstance(part, Lookup):
            lookups.append(part)
        elif not isinstance(part, str):
            lookups.append(Lookup(part, own_row))
        elif not part:
            continue
        elif lookups and len(lookups[-1].texts) < count and not lookups[-1].indices.null_count:
            lookups[-1] = Lookup(concatenate(lookups[-1].texts, part), lookups[-1].indices)
        else:
            lookups.append(Lookup(pa.array([part], pa.string()), zeros))
    return lookups


def float_parts(values: pa.Array, null: str, after_whole: str) -> list[Part] | None:
    """None unless all have at most nine digits before the point and six after it."""
    if values.type != pa.float64() or len(values) < MANY_ROWS:
        return None
    sizes = pc.abs(values)
    millionths = pc.floor(pc.add(pc.multiply(sizes, _MILLION), _HALF))
    # No two numbers of up to 15 digits have the same float, so these digits are the fewest that give it.
    if pc.equal(pc.divide(millionths, _MILLION), sizes).false_count:
        return None
    if (largest := pc.max(sizes).as_py() or 0) >= _WITHOUT_EXPONENT:
        return None
    wholes, fractions = _divmod(millionths, _MILLION)
    return [_sign_part(values, null), _whole_part(wholes, int(largest)), *_fraction_parts(fractions, after_whole)]


def timestamp_parts(values: pa.Array) -> list[Part] | None:
    """None unless all are in microseconds, and in the years 1828 to 2111, which floats count exactly."""
    if not pa.types.is_timestamp(values.type) or values.type.unit != "us" or len(values) < MANY_ROWS:
        return None
    counts = values.view(pa.int64()).cast(pa.float64(), safe=False)
    if values.null_count or pc.max(pc.abs(counts)).as_py() > _EXACT_MICROSECONDS:
        return None
    seconds, fractions = _divmod(counts, _MILLION)
    minutes, seconds = _divmod(seconds, _SIXTY)
    days, minutes = _divmod(minutes, _MINUTES_A_DAY)
    dates = _int32(days).dictionary_encode()
    return [
        Lookup(dates.dictionary.view(pa.date32()).cast(pa.string()), dates.indices),
        Lookup(_minutes_of_a_day(), _int32(minutes)),
        Lookup(_padded(60, 2), _int32(seconds)),
        *_fraction_parts(fractions, ""),
        "Z" if values.type.tz else "",
    ]


def _sign_part(values: pa.Array, null: str) -> Part:
    is_negative = pc.less(values.view(pa.int64()), 0)  # By its bits, since -0.0 keeps its sign.
    if not (is_negative.true_count or values.null_count):
        return ""
    return Lookup(pa.array(["", "-", null], pa.string()), _int32(is_negative).fill_null(2))


def _whole_part(wholes: pa.Array, largest: int) -> Part:
    if largest > len(wholes) / 4:
        return _int32(wholes).cast(pa.string()).fill_null("")
    return Lookup(pa.arange(0, largest + 1).cast(pa.string()), _int32(wholes))


def _fraction_parts(millionths: pa.Array, for_zero: str) -> list[Part]:
    """A point, and the digits without the zeros at their end."""
    if not (millionths.null_count or pc.sum(millionths).as_py()):
        return [for_zero]
    high, low = _divmod(millionths, _THOUSAND)
    if not pc.sum(low).as_py():
        return [Lookup(_first_decimals(for_zero), _int32(high))]
    high = pc.add(high, pc.multiply(pc.sign(low), _THOUSAND))
    return [Lookup(_first_decimals(for_zero), _int32(high)), Lookup(_last_decimals(), _int32(low))]


def _int32(wholes: pa.Array) -> pa.Array:
    return wholes.cast(options=_TO_INDICES)


def _divmod(wholes: pa.Array, divisor: pa.Scalar) -> tuple[pa.Array, pa.Array]:
    """Arrow divides floats several times as fast as integers."""
    quotients = pc.floor(pc.divide(wholes, divisor))
    return quotients, pc.subtract(wholes, pc.multiply(quotients, divisor))


@cache
def _padded(count: int, width: int) -> pa.Array:
    return pc.ascii_lpad(pa.arange(0, count).cast(pa.string()), width, "0")


@cache
def _first_decimals(for_zero: str) -> pa.Array:
    """A thousand that end the number, and a thousand that more digits follow."""
    digits = pa.concat_arrays([_last_decimals()[1:], _padded(1000, 3)])
    return pa.concat_arrays([pa.array([for_zero]), concatenate(".", digits)])


@cache
def _last_decimals() -> pa.Array:
    return pc.ascii_rtrim(_padded(1000, 3), "0")


@cache
def _minutes_of_a_day() -> pa.Array:
    return pa.array([f"T{hour:02}:{minute:02}:" for hour in range(24) for minute in range(60)])
