"""A value in JSON or in a message is read exactly, or its row is rejected."""

import random
from decimal import Decimal

import pyarrow as pa
import pytest

from jvrunner import Rejection
from jvrunner.formats.reading import TableReading
from jvrunner.schema import Column, RowType, ValueType

COLUMNS = RowType((Column("s", ValueType("text"), optional=True), Column("i", ValueType("integer"), optional=True)))


def read(record, kind, **properties):
    """Its values beside a plain record, or None if it is rejected."""
    text = f'[{{"i": 1}}, {record}]' if kind == "json" else f'{{"i": 1}}\n{record}\n'
    results = TableReading(format=kind, new_columns="refuse", **properties).read("in", [text.encode()])
    first, *others = (row for each in results if not isinstance(each, Rejection) for row in each.to_pylist())
    assert first["i"] == 1
    return [value for value in others[0].values() if value is not None] if others else None


@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize(
    ("record", "values"),
    [
        ('{"s": 12345678901234567890.5}', ["12345678901234567890.5"]),
        ('{"s": 1.10, "i": 2.0}', ["1.10", 2]),
        ('{"s": 1e400}', ["1e400"]),
        ('{"i": 9007199254740993.0}', [9007199254740993]),
        ('{"i": 1e3}', [1000]),
        ('{"i": NaN, "s": "NaN"}', ["NaN"]),
        ('{"i": Infinity}', None),
        ('{"s": {"a": 1.50, "b": [ ]}}', ['{"a":1.50,"b":[]}']),
        ('{"i": 9007199254740992.5}', None),
        ('{"I": 11}', [11]),
        ('{"i": 10, "I": 11}', None),
        ('{"s": "\\ud83d"}', None),
        ('{"s": ["\\ud83d"]}', None),
        ('{"s": "\\ud83d\\ude00 \\\\ud83d"}', ["😀 \\ud83d"]),
    ],
)
def test_declared(record, values, kind, events):
    assert read(record, kind, columns=COLUMNS, events=events) == values


@pytest.mark.parametrize("kind", ["json", "jsonl"])
@pytest.mark.parametrize("record", ['{"v": NaN}', '{"i": [{"v": -Infinity}]}', '{"v": "\\udc00"}', '{"\\udc00": 1}'])
def test_undeclared_events_that_would_be_altered(record, kind):
    assert read(record, kind, events=True) is None


def test_digits_are_kept_in_every_batch_and_below_a_key():
    texts = [f"{number}.10" for number in range(9000)]
    records = ",".join(f'{{"s": {text}}}' for text in texts)
    for text, path in ((f"[{records}]", None), (f'{{"data": [{records}]}}', "data")):
        batches = TableReading(COLUMNS, records=path).read("in.json", [text.encode()])
        assert pa.Table.from_batches(batches)["s"].to_pylist() == texts


def test_a_decimal_in_a_message_keeps_its_digits_as_text():
    texts = ["1.50", "1.0", "0.12345678901234567890123", "100"]
    (batch,) = TableReading(COLUMNS).tabulate({"s": Decimal(text)} for text in texts)
    assert batch["s"].to_pylist() == texts


def test_a_column_of_nulls_has_no_type():
    (batch,) = TableReading().read("in.json", [b'[{"i": 1, "w": null}]'])
    assert batch["w"].type == pa.null()


def test_a_float_in_a_message_is_written_as_python_writes_it():
    rng = random.Random(1)
    for _ in range(200):
        number = round(rng.uniform(-1, 1), rng.randint(1, 17)) * 10.0 ** rng.randint(-9, 24)
        (batch,) = TableReading(COLUMNS).tabulate(iter([{"s": number}]))
        assert batch["s"].to_pylist() == [repr(number)]
