"""The operators that take their operands' values and nothing else. Each gives null where it fails."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.diagnostics import Failure
from jvrunner.rows import bytes_of
from jvrunner.values.arrays import by_distinct, only


def _arithmetic(name: str, *operands: Any) -> pa.Array:
    if operands[0].type != pa.int64():
        return _finite(pc.call_function(name, operands))
    with suppress(pa.ArrowInvalid):
        return pc.call_function(f"{name}_checked", operands)
    # An integer that wrapped around is far from the result in floats.
    wrapped = pc.call_function(name, operands)
    estimate = pc.call_function(name, [operand.cast(pa.float64(), safe=False) for operand in operands])
    return only(pc.less(pc.abs(pc.subtract(estimate, wrapped.cast(pa.float64(), safe=False))), 2.0**62), wrapped)


def _finite(values: pa.Array) -> pa.Array:
    finite = pc.is_finite(values)
    return only(finite, values) if finite.false_count else values


def _plus(left: Any, right: Any) -> pa.Array:
    return pc.binary_join_element_wise(left, right, "") if left.type == pa.string() else _arithmetic("add", left, right)


def _nonzero(values: Any) -> Any:
    return pc.if_else(pc.equal(values, 0), pa.scalar(None, values.type), values)


def _whole(rounding: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    if values.type == pa.int64():
        return values
    rounded = rounding(values)
    fits = pc.less(pc.abs(rounded), 2.0**63)
    return (only(fits, rounded) if fits.false_count else rounded).cast(pa.int64(), safe=False)


def _recase(ascii_only: Callable[[pa.Array], pa.Array], full: Callable[[str], str], text: pa.Array) -> pa.Array:
    """Arrow maps one character to one, which misses that ß is SS. So Python does what is not ASCII."""
    if bytes_of(text).isascii():
        return ascii_only(text)
    wide = pc.invert(pc.string_is_ascii(text)).fill_null(False)
    distinct = text.filter(wide).dictionary_encode()
    recased = pa.array(map(full, distinct.dictionary.to_pylist()), pa.string()).take(distinct.indices)
    return pc.replace_with_mask(ascii_only(text), wide, recased)


def _length(text: pa.Array) -> pa.Array:
    """In UTF-16 units, as JavaScript counts."""
    if (data := bytes_of(text)).isascii():
        return pc.binary_length(text).cast(pa.int64())
    length = pc.utf8_length(text).cast(pa.int64())
    astral = any(lead in data for lead in range(0xF0, 0xF5))
    return pc.add(length, pc.count_substring_regex(text, r"[\x{10000}-\x{10FFFF}]")) if astral else length


def _matches(text: pa.Array, pattern: pa.Scalar) -> pa.Array:
    return by_distinct(lambda values: pc.match_substring_regex(values, pattern.as_py()), text)


def _replace(text: pa.Array, pattern: pa.Scalar, replacement: Any) -> pa.Array:
    if isinstance(replacement, pa.Scalar):
        return _replace_first(text, pattern.as_py(), replacement.as_py())
    result = pa.nulls(len(text), pa.string())
    for each in pc.unique(replacement.drop_null()):
        here = pc.equal(replacement, each).fill_null(False)
        result = pc.replace_with_mask(result, here, _replace_first(text.filter(here), pattern.as_py(), each.as_py()))
    return result


def _replace_first(text: pa.Array, pattern: str, replacement: str | None) -> pa.Array:
    """Arrow's own limit on replacements loses the context of a match, so the pattern takes in what precedes it."""
    if replacement is None:
        return pa.nulls(len(text), pa.string())
    groups = re.findall(r"\\.|\[(?:\\.|[^\]\\])*\]|(\((?:\?P<\w+>|(?!\?)))", pattern)
    names = [group[4:-1] for group in groups if group]

    def rewrite(token: re.Match[str]) -> str:
        if token[0] in ("$$", "\\"):
            return {"$$": "$", "\\": "\\\\"}[token[0]]
        number = {"&": 0, "`": -1, **{f"<{name}>": n for n, name in enumerate(names, 1)}}.get(token[1])
        if token[1].isdigit() and int(token[1]) <= len(names):
            number = int(token[1])
        if number is not None and number > 7:
            raise Failure("replace can refer to the first seven groups of its pattern only")
        return token[0] if number is None else f"\\{number + 2}"

    template = r"\1" + re.sub(r"\\|\$([1-9$&`]|<\w+>)", rewrite, replacement)
    return by_distinct(lambda values: pc.replace_substring_regex(values, rf"\A((?s:.*?))({pattern})", template), text)


OPERATORS: dict[str, Callable[..., pa.Array]] = {
    "+": _plus,
    "-": partial(_arithmetic, "subtract"),
    "*": partial(_arithmetic, "multiply"),
    "/": partial(_arithmetic, "divide"),
    "%": lambda left, right: pc.remainder(left, _nonzero(right)),
    "pow": partial(_arithmetic, "power"),
    "root": lambda value, degree: _finite(pc.power(value, pc.divide(1.0, _nonzero(degree)))),
    "sqrt": partial(_arithmetic, "sqrt"),
    "negate": partial(_arithmetic, "negate"),
    "plus": lambda values: values,
    "floor": partial(_whole, pc.floor),
    "ceil": partial(_whole, pc.ceil),
    "round": partial(_whole, partial(pc.round, round_mode="half_up")),
    "not": pc.invert,
    "xor": pc.xor,
    "==": pc.equal,
    "!=": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
    "lowercase": partial(_recase, pc.ascii_lower, str.lower),
    "uppercase": partial(_recase, pc.ascii_upper, str.upper),
    "lengthof": _length,
    "matches": _matches,
    "replace": _replace,
    "yearof": pc.year,
    "monthof": pc.month,
    "dayof": pc.day,
    "weekdayof": partial(pc.day_of_week, count_from_zero=False),
    "hourof": pc.hour,
    "minuteof": pc.minute,
    "secondof": pc.second,
}


def why_not(operator: str) -> str:
    if operator == "/":
        return "division by zero or overflow"
    if operator == "%":
        return "division by zero"
    return f"{operator} has no real, finite result" if operator in ("pow", "root", "sqrt") else "overflow"
