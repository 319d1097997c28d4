"""The language of expressions."""

import math
import operator
from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jvrunner.schema import ExpressionError
from jvrunner.schema.checking import check
from jvrunner.schema.parsing import parse
from jvrunner.values.evaluation import Evaluator, constant

VALUES = {
    "1 + 2 * 3": 7, "2 pow 3 pow 2": 64.0, "-(2) pow 2": 4.0, "8 root 3": 2.0, "7 / 2": 3.5, "20 / 2 / 5": 2.0,
    "-7 % 2": -1, "-2.5 % 2": -0.5, "sqrt 9": 3.0, "round 2.5": 3, "round -2.5": -2, "round 0.49999999999999994": 0,
    "floor -0.5": -1, "ceil 0.5": 1, "1 == 1.0": True, "1 < 2 == true": True, "'a' < 'b'": True,
    "true or false and false": True, "true xor true": False, "not false": True, "2 in [1, 2.0]": True,
    "'a' in []": False, "1 in [1 + 0]": True, "'a' + \"b\"": "ab",
    "uppercase 'straße'": "STRASSE", "lowercase 'ÄB'": "äb",
    "lengthof '😀'": 2, "'abc'.length": 3, "lengthof [1, 2]": 2, "'a/b' matches /^a/b$/": True,
    "'ab' matches /b/ and 4 / 2 == 2 // yes": True, r"'a-b c-d' replace /(\w)-(\w)/ with '$2+$1'": "b+a c-d",
    "'ab' replace /b/ with '[$&$$]'": "a[b$]", r"'aab b' replace /\bb/ with '\\'": "aab \\",
    "'aa' replace /a/ with 'b' replace /a/ with 'c'": "bc", "'ab' replace /x/ with 'y'": "ab",
    "1 if 1 > 2 else 2 if false else 3": 3, "1 if true else 0.5": 1.0,
    "asInteger '1e3'": 1000, "asDecimal '1,5'": 1.5,
    "asBoolean 'TRUE'": True, "asText 5": "5", "asInteger 'x' == invalid": True, "0 if missing == missing else 1": 0,
    "false and 1 / (1 - 1) > 0": False, "1 if true else 1 / (1 - 1)": 1.0, "asDate '2024-01-31'": date(2024, 1, 31),
    "yearof asDate '31.01.2024'": 2024, "weekdayof asDate '2024-01-31'": 3,
    "asDate '2024-01-31' > '2024-01-01'": True,
    "hourof asTimestamp '2024-01-31T13:05:00+01:00'": 12,
    "asDate asTimestamp '1969-12-31T23:00:00Z'": date(1969, 12, 31),
}  # fmt: skip


@pytest.mark.parametrize("text", VALUES)
def test_values(text):
    assert (value := constant(text), type(value)) == (VALUES[text], type(VALUES[text]))


@pytest.mark.parametrize(
    "text",
    ["1 / (1 - 1)", "1 % (1 - 1)", "-8 root 3", "0 pow -1", "sqrt -1", "9223372036854775807 + 1", "round 1e300",
     "1e300 * 1e300", "asInteger '1.5'", "asInteger ''", "asDecimal 'NA'", "1 / (1 - 1) > 0 or true"],
)  # fmt: skip
def test_errors(text):
    with pytest.raises(ExpressionError):
        constant(text)


INTEGERS = st.none() | st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)
EXACT = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": lambda a, b: int(math.copysign(1, a)) * (abs(a) % abs(b)),
}


@given(st.lists(st.tuples(INTEGERS, INTEGERS), min_size=1), st.sampled_from(sorted(EXACT)))
def test_integers_are_exact_or_an_error_of_their_row_alone(pairs, symbol):
    operands = {name: pa.array(values, pa.int64()) for name, values in zip("ab", zip(*pairs, strict=True), strict=True)}
    evaluator = Evaluator(check(parse(f"a {symbol} b"), {"a": "integer", "b": "integer"}), "x")
    values, errors = evaluator.evaluate(operands, len(pairs))
    for n, (a, b) in enumerate(pairs):
        exact = None if None in (a, b) else 2**64 if (symbol, b) == ("%", 0) else EXACT[symbol](a, b)
        failed = exact is not None and not -(2**63) <= exact < 2**63
        assert (values[n].as_py(), errors is not None and errors[n].is_valid) == (None if failed else exact, failed)


@given(
    st.lists(
        st.sampled_from(
            [
                "1",
                "x",
                "'a'",
                "/a/",
                "(",
                ")",
                "[",
                "]",
                "+",
                "/",
                "not",
                "in",
                "if",
                "else",
                ".",
                "matches",
                "invalid",
                "asText",
                "==",
                "lengthof",
            ]
        ),
        max_size=6,
    )
)
def test_any_text_gives_a_value_or_an_expression_error(words):
    try:
        assert isinstance(constant(" ".join(words)), int | float | str)
    except ExpressionError as error:
        assert str(error)
