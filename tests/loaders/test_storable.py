"""Columns come into a target's types exactly, or their rows are rejected."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from jvrunner.rows import lines_of, traced
from jvrunner.storing.types import plain_type, storable


def with_lists(kind):
    return pa.list_(plain_type(kind.value_type)) if pa.types.is_list(kind) else plain_type(kind)


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        (pa.array([1, 2**63, None], pa.uint64()), [1, None]),
        (pa.array([1000, 1001, None], pa.timestamp("ns")), [datetime(1970, 1, 1, 0, 0, 0, 1, UTC), None]),
        (pa.array([0, 2**62, None], pa.timestamp("s", "Europe/Berlin")), [datetime(1970, 1, 1, tzinfo=UTC), None]),
        (pa.array([0, 1, None]).cast(pa.date64()), [date(1970, 1, 1), None]),
        (pa.array([None, [1, 2**64 - 1], [2]], pa.list_(pa.uint64())), [None, [2]]),
        (pa.array([1, 2**63, 1], pa.uint64()).dictionary_encode(), [1, 1]),
    ],
)
def test_only_the_row_that_would_be_altered_is_rejected(values, stored):
    rows, (rejection,) = storable(traced(pa.record_batch({"v": values}), "in", 5), with_lists)
    assert (rows["v"].to_pylist(), lines_of(rows).to_pylist()) == (stored, [5, 7])
    assert (rejection.column, lines_of(rejection.rows).to_pylist()) == ("v", [6])


def test_a_row_with_two_such_values_is_rejected_once():
    huge = pa.array([2**63, 1], pa.uint64())
    rows, rejections = storable(pa.record_batch({"a": huge, "b": huge}))
    assert (rows.to_pylist(), [each.rows.num_rows for each in rejections]) == ([{"a": 1, "b": 1}], [1])


def test_decimals_keep_their_digits_and_what_has_no_type_becomes_text():
    exact = Decimal("12345678901234567890.123456789")
    rows, rejections = storable(pa.record_batch({"d": [exact], "wide": [Decimal(10**50)], "o": [{"a": 1}]}))
    assert (rows.to_pylist(), rejections) == ([{"d": exact, "wide": str(10**50), "o": '{"a":1}'}], [])
