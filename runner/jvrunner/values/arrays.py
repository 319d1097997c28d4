"""What each built-in type is in Arrow, and ways to get through an array quickly."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

__all__ = ["as_base", "base_of", "by_distinct", "matching", "only"]

ARROW_TYPES = {
    "text": pa.string(),
    "integer": pa.int64(),
    "decimal": pa.float64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
}
_FAMILIES = {
    "text": (pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view, pa.types.is_null),
    "integer": (pa.types.is_integer, lambda kind: pa.types.is_decimal(kind) and kind.scale == 0),
    "decimal": (pa.types.is_floating, pa.types.is_decimal),
    "boolean": (pa.types.is_boolean,),
    "date": (pa.types.is_date,),
    "timestamp": (pa.types.is_timestamp,),
}
_SAMPLE = 2048


def base_of(kind: pa.DataType) -> str | None:
    """The built-in type that holds values of an Arrow type, if one does."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return next((base for base, tests in _FAMILIES.items() if any(test(kind) for test in tests)), None)


def as_base(values: pa.Array, base: str) -> pa.Array:
    """Raises `ArrowInvalid` if an integer does not fit. Nanoseconds are cut, and large integers round to floats."""
    if values.type == ARROW_TYPES[base]:
        return values
    values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
    if pa.types.is_decimal(values.type) and base == "decimal":
        values = values.cast(pa.string())  # The direct cast is not correctly rounded.
    return values.cast(ARROW_TYPES[base], safe=base == "integer")


def by_distinct(function: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    """`function(values)`, computed once for each value if they repeat enough."""
    if len(values) < _SAMPLE or pc.count_distinct(values[:_SAMPLE]).as_py() > 0.8 * _SAMPLE:
        return function(values)
    encoded = values.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def is_huge(numbers: pa.Array) -> bool:
    """Whether any is beyond the integers that a float holds exactly."""
    return any(abs(end or 0) >= 2**53 for end in pc.min_max(numbers).as_py().values())


def only(wanted: pa.Array, values: pa.Array) -> pa.Array:
    """`values`, null wherever `wanted` is not true."""
    if wanted.true_count == len(values):
        return values
    if wanted.offset or values.offset or wanted.null_count or values.null_count or pa.types.is_nested(values.type):
        return pc.if_else(wanted, values, pa.scalar(None, values.type))
    return pa.Array.from_buffers(values.type, len(values), [wanted.buffers()[1], *values.buffers()[1:]])


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """Whether each whole value matches. False for null."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False)
