"""Many rows are written from parts, and come out as a few rows do."""

import math
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from jvrunner.rows import csv_lines, json_lines
from jvrunner.rows.parts import MANY_ROWS, float_parts, timestamp_parts

COUNT = MANY_ROWS + 7
ODD_FLOATS = [0.0, -0.0, -0.5, 1e-6, 1e-7, 1.5e-6, 0.1 + 0.2, 999_999_999.999999, 1e9, 1e10, math.inf, math.nan, None]
ODD_TIMES = [0, -1, 999_999, 86_399_999_999, 2**52, -(2**52), 2**52 + 1, 2**53 + 1, 2**63 - 1, 1 - 2**63, None]


def floats(rng):
    digits, decimals = rng.randint(0, 9), rng.randint(0, 6)
    values = [round(rng.uniform(-1, 1) * 10**digits, decimals) for _ in range(COUNT)]
    return pa.array([*values, *rng.sample(ODD_FLOATS, 2), None], pa.float64())


def timestamps(rng):
    step = rng.choice([1, 1000, 10**6, 86_400 * 10**6])
    values = [rng.randrange(-(2**52), 2**52) // step * step for _ in range(COUNT + 1)]
    return pa.array([*values, *rng.sample(ODD_TIMES, 2)], pa.timestamp("us", rng.choice([None, "UTC", "Asia/Tokyo"])))


def others(rng):
    values = rng.choice([[None], [1, -20, None], ["", 'a "b"', "ü,\n", None], [{"k": [1.5]}, {"k": None}], [2.0, None]])
    return pa.array(rng.choices(values, k=COUNT + 3))


@pytest.mark.parametrize("seed", range(3))
def test_many_rows_are_written_as_a_few_are(seed):
    rng = random.Random(seed)
    for _ in range(10):
        columns = [rng.choice([floats, floats, timestamps, others])(rng) for _ in range(rng.randint(1, 4))]
        batch = pa.record_batch(columns, list("abcd")[: len(columns)])[rng.randrange(3) : COUNT + rng.randrange(4)]
        delimiter = rng.choice([",", ",", "||", ".", "-"])
        for write in (lambda rows: json_lines(rows, "\n"), lambda rows, d=delimiter: csv_lines(rows.columns, d)):
            assert write(batch).to_pylist() == write(batch[:500]).to_pylist() + write(batch[500:]).to_pylist()


def test_prices_and_times_are_written_from_parts():
    noon = datetime(1969, 12, 31, 12, tzinfo=UTC)
    prices = pa.array([-0.5, 12.0, 1234.000001, None] * MANY_ROWS)
    times = pa.array([noon, noon + timedelta(milliseconds=50)] * 2 * MANY_ROWS)
    assert float_parts(prices, "", "") and timestamp_parts(times)
    assert json_lines(pa.record_batch({"price": prices, "at": times}))[:4].to_pylist() == [
        '{"price":-0.5,"at":"1969-12-31T12:00:00Z"}',
        '{"price":12.0,"at":"1969-12-31T12:00:00.05Z"}',
        '{"price":1234.000001,"at":"1969-12-31T12:00:00Z"}',
        '{"price":null,"at":"1969-12-31T12:00:00.05Z"}',
    ]
