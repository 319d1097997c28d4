"""Writes times, durations, exact numbers and UUIDs, where Arrow's own cast to text will not do."""

from contextlib import suppress
from decimal import Decimal
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.strings import bytes_of, concatenate

# What DuckDB and PostgreSQL have beyond Arrow's dates, timestamps and times, by the count that stands for it.
_ENDS = {
    2**31 - 1: "infinity",
    1 - 2**31: "-infinity",
    2**63 - 1: "infinity",
    1 - 2**63: "-infinity",
    86_400_000_000: "24:00:00",
}
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def time_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_timestamp(kind):
        values = values.cast(pa.timestamp(kind.unit))
        text = _timestamp_text(values)
        text = concatenate(text, "Z") if kind.tz else text
    elif pa.types.is_time(kind) and kind.unit != "s":
        text = _trimmed(values.cast(pa.string()))
    else:
        text = values.cast(pa.string())
    if b"<" in bytes_of(text):
        by_arrow = values.cast(pa.string())
        counts = values.view(pa.int32() if kind.bit_width == 32 else pa.int64()).cast(pa.int64())
        words = pa.array(_ENDS.values()).take(pc.index_in(counts, pa.array(_ENDS.keys())))
        text = pc.if_else(pc.starts_with(by_arrow, "<"), pc.coalesce(words, by_arrow), text)
    return text


def _timestamp_text(values: pa.Array) -> pa.Array:
    with suppress(pa.ArrowInvalid):  # Some have a fraction.
        values = values.cast(pa.timestamp("s"))
    digits = _DIGITS[values.type.unit]
    clock = len("00:00:00.") + digits if digits else len("00:00:00")
    text = pc.binary_replace_slice(values.cast(pa.string()), -clock - 1, -clock, "T")
    return _trimmed(text) if digits else text


def duration_text(values: pa.Array) -> pa.Array:
    digits = _DIGITS[values.type.unit]
    counts = values.cast(pa.int64())
    seconds = decimal_text(pc.abs(counts.cast(pa.decimal128(19, 0))).view(pa.decimal128(19, digits)))
    return concatenate(pc.if_else(pc.less(counts, 0), "-PT", "PT"), _trimmed(seconds) if digits else seconds, "S")


def _trimmed(text: pa.Array) -> pa.Array:
    """Without the zeros that end its fraction."""
    return pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")


def decimal_text(values: pa.Array) -> pa.Array:
    """With every digit of the scale. Arrow writes the smallest with an exponent, like 0E-10."""
    text = values.cast(pa.string())
    if b"E" not in bytes_of(text):
        return text
    odd = pc.match_substring(text, "E").fill_null(False)
    distinct = text.filter(odd).dictionary_encode()
    plain = pa.array([f"{Decimal(each):f}" for each in distinct.dictionary.to_pylist()], pa.string())
    return pc.replace_with_mask(text, odd, plain.take(distinct.indices))


def uuid_text(values: pa.Array) -> pa.Array:
    raw = pa.concat_arrays([values.cast(pa.binary(16)).fill_null(bytes(16))])
    digits = pa.py_buffer(raw.buffers()[1][: 16 * len(raw)].to_pybytes().hex().encode())
    text = pa.Array.from_buffers(pa.binary(32), len(raw), [None, digits]).cast(pa.binary())
    groups = [pc.binary_slice(text, start, stop) for start, stop in pairwise((0, 8, 12, 16, 20, 32))]
    return pc.if_else(values.is_valid(), pc.binary_join_element_wise(*groups, b"-").cast(pa.string()), None)
