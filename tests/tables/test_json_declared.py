"""With declared columns, the blocks that DuckDB parses give the rows and rejections that a `Tabulator` would."""

import random

import pyarrow as pa
import pytest

from jvrunner import Failure, Rejection
from jvrunner.formats import json_declared
from jvrunner.formats.reading import TableReading
from jvrunner.rows import json_lines, lines_of, read_from_json
from jvrunner.schema import Base, Column, Numeric, RowType, ValueType
from tables.test_json_passes import ODD

VALUES = [
    (Base.INTEGER, ["1", "-20", '"7"']),
    (Base.INTEGER, ["1", "9007199254740993"]),
    (Base.DECIMAL, ["12.50", "3", "1e3", "0.30000000000000004"]),
    (Base.DECIMAL, ["1", "2"]),
    (Base.DECIMAL, ['"1.234"', '"2.500"', '"x"']),
    (Base.TIMESTAMP, ["1700000000", "1700000000123", "5"]),
    (Base.DATE, ['"2024-01-31"', '"31.01.2024"', r'"\u00f6"', '"NA"']),
    (Base.TEXT, ['"1,5"', r'" \u00f6\n"', '""']),
    (Base.BOOLEAN, ["true", "false"]),
]
AS_WRITTEN = [(Base.TEXT, ["1.10"]), (Base.JSON, ['"a"']), (Numeric(9, 2), ["1.10"]), (Base.INTEGER, ["1.0"])]


def file_and_columns(rng):
    chosen = rng.sample(VALUES, 3) + rng.sample(AS_WRITTEN, rng.random() < 0.2)
    paths = [rng.choice([("k",), ("k",), ("k", "in"), ("k", "0")]) for _ in chosen]
    forms = {(): "{}", ("in",): '{{"in": {}, "more": 1.50}}', ("0",): "[{}]"}
    lines = []
    for number in range(150):
        members = [f'"id": {number}', f'"ignored": {rng.choice(["[1.0, 2]", "null"])}']
        for index, ((_, texts), path) in enumerate(zip(chosen, paths, strict=True)):
            text = rng.choice(ODD if rng.random() < 0.003 else [*texts, "null"])
            members.append(f'"k{index}":{forms[path[1:]].format(text)}')
        lines.append("{" + ",".join(members) + "}" if rng.random() > 0.003 else rng.choice(["{}", "", "{"]))
    columns = [
        Column(f"c{index}", ValueType(base), required=rng.random() < 0.3, key_path=(f"K{index}", *path[1:]))
        for index, ((base, _), path) in enumerate(zip(chosen, paths, strict=True))
    ]
    return "\n".join(lines).encode(), RowType((Column("id", ValueType(Base.INTEGER)), *columns))


def outcome(data, columns):
    rows, rejected = [], []
    try:
        for item in TableReading(columns).read("in.jsonl", [data]):
            if isinstance(item, Rejection):
                rejected += item.table().to_pylist()
            else:
                assert not read_from_json(item)
                rows += zip(lines_of(item).to_pylist(), json_lines(item).to_pylist(), strict=True)
    except Failure as failure:
        return str(failure)
    return rows, sorted(rejected, key=lambda row: row["line"])


@pytest.mark.parametrize("seed", range(6))
def test_it_does_not_matter_who_parses_a_block(seed, monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 600)
    data, columns = file_and_columns(random.Random(seed))
    quickly = outcome(data, columns)
    monkeypatch.setattr(json_declared, "_parsed", lambda *_: None)
    assert quickly == outcome(data, columns)


def test_a_rejected_row_has_its_digits_and_the_keys_that_are_ignored(monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 100)
    parsed, parse = [], json_declared._parsed
    monkeypatch.setattr(json_declared, "_parsed", lambda *args: parsed.append(parse(*args)) or parsed[-1])
    good, bad = b'{"price":1.50,"day":"2024-01-31","tags":[1e3]}\n', b'{"price":2.50,"day":"never","tags":[2e3]}\n'
    columns = RowType((Column("price", ValueType(Base.DECIMAL)), Column("day", ValueType(Base.DATE))))
    rows, rejected = outcome(good * 40 + bad + good, columns)
    assert parsed and all(isinstance(batch, pa.RecordBatch) for batch in parsed)
    assert rows == [(line, '{"price":1.5,"day":"2024-01-31"}') for line in (*range(1, 41), 42)]
    assert [(row["line"], row["value"], row["row"]) for row in rejected] == [(41, "never", "2.50,never,[2e3]")]


@pytest.mark.parametrize(
    ("path", "whole", "fraction"),
    [((), "2", "1.234"), (("net",), '{"net":2}', '{"net":1.234}')],
    ids=["flat", "nested"],
)
def test_the_spellings_of_a_key_may_have_different_types(path, whole, fraction, monkeypatch):
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", 200)
    pair = f'{{"id":1,"übertrag":{whole}}}\n{{"id":2,"Übertrag":{fraction}}}\n'
    amount = Column("amount", ValueType(Base.DECIMAL), key_path=("übertrag", *path))
    reading = TableReading(RowType((Column("id", ValueType(Base.INTEGER)), amount)), decimal_mark=",")
    table = pa.Table.from_batches(reading.read("in.jsonl", [pair.encode() * 40]))
    assert table["amount"].to_pylist() == [2, 1.234] * 40


@pytest.mark.parametrize("null", ["-9999.0", "99999999999"])
def test_a_number_that_stands_for_null_is_known_as_it_is_written(null):
    reading = TableReading(RowType((Column("v", ValueType(Base.DECIMAL)),)), null_values=[null])
    (batch,) = reading.read("in.jsonl", [f'{{"v":{null}}}\n{{"v":1.5}}\n'.encode()])
    assert batch["v"].to_pylist() == [None, 1.5]
