"""A JSON value keeps its own keys, type and digits, whatever its neighbours and batches are."""

import csv
import json
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from jvrunner import Failure, Rejection
from jvrunner.formats.reading import TableReading
from jvrunner.rows import as_written, json_lines, json_values
from jvrunner.schema import Column, RowType, ValueType
from project import chain, columns
from tables.blocks import source

PLAIN = [["24", "-7", "0"], ["2.5", "1.10", "24", "1e3", "0.30000000000000004"], ["true", "false"]]
PLAIN += [['"x"', '"2024-01-31"', '"1,200"', '""', '" ä } , { "', r'"a\"\\\n\u00e9"', '"null"', '"\\ud83d\\ude00"']]
LONG = ["9007199254740993", "123456789012345678901234567890", "12345678901234567.89", "1e400", "1e-400"]
KEYS = ["a", "b", "c.d", "é", 'q"']


def shape(rng, depth=0):
    """A function that writes values which are mostly alike."""
    kind = rng.choice(["plain", "object", "list"] if depth < 3 else ["plain"])
    pool, oddness = rng.choice(PLAIN), rng.choice([0, 0, 0.03, 0.3])
    parts = {key: shape(rng, depth + 1) for key in rng.sample(KEYS, 3)} if kind != "plain" else {}

    def write():
        if rng.random() < 0.1:
            return "null"
        if rng.random() < oddness:
            return rng.choice(LONG) if rng.random() < 0.5 else shape(rng, depth + 1)()
        if kind == "object":
            keys = rng.sample(list(parts), rng.randint(0, 3))
            return "{" + ",".join(f"{json.dumps(key)}:{parts[key]()}" for key in keys) + "}"
        if kind == "list":
            return "[" + ",".join(next(iter(parts.values()))() for _ in range(rng.randint(0, 3))) + "]"
        return rng.choice(pool)

    return write


def records(rng, count, width, wrapped="{}"):
    """The text of each value, by its column, for each record by its id."""
    shapes = {f"v{number}": shape(rng) for number in range(width)}
    return {id: {name: wrapped.format(write()) for name, write in shapes.items()} for id in range(count)}


def file_of(rng, written):
    lines = [
        f'{{"id": {id}' + "".join(f', "{name}": {text}' for name, text in values.items()) + "}"
        for id, values in rng.sample(list(written.items()), len(written))
    ]
    layouts = ["\n".join(lines), "[" + ",".join(lines) + "]", '{"data": [\n' + " ,\n ".join(lines) + "\n]}"]
    return rng.choice(layouts).encode()


def digits(text):
    return json.loads(text or "null", parse_int=lambda d: ("number", d), parse_float=lambda d: ("number", d))


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(member) for key, member in value.items() if member is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.fixture
def rng(request, monkeypatch):
    rng = random.Random(request.param)
    monkeypatch.setattr("jvrunner.formats.json_blocks.BLOCK_BYTES", rng.choice([40, 300, 1000, 10**6]))
    return rng


@pytest.mark.parametrize("rng", range(40), indirect=True)
def test_the_columns_lose_nothing_and_each_value_can_be_had_as_written(rng):
    written = records(rng, 30, 2)
    batches = list(TableReading(format="json").read("in", [file_of(rng, written)]))
    assert len({batch.schema.remove_metadata() for batch in batches}) == 1
    assert sorted(id for batch in batches for id in batch["id"].to_pylist()) == list(written)
    for batch in batches:
        ids = batch["id"].to_pylist()
        for id, line in zip(ids, json_lines(as_written(batch)).to_pylist(), strict=True):
            assert digits(line) == {"id": ("number", str(id))} | {k: digits(v) for k, v in written[id].items()}
        for name in ("v0", "v1"):
            for id, typed in zip(ids, json_values(batch[name]).to_pylist(), strict=True):
                expected, got = (json.loads(each, parse_float=Decimal) for each in (written[id][name], typed))
                if batch[name].type == pa.string() and not isinstance(expected, str | None):
                    expected = written[id][name]
                assert without_nulls(got) == without_nulls(expected)


def stored(target, project, server):
    """The text of each value, by its column, for each row."""
    if target == "sqlite":
        return [dict(zip(("id", "v0", "v1"), row, strict=True)) for row in project.sql("SELECT id, v0, v1 FROM t")]
    if target == "postgres":
        return json.loads(server.sql("SELECT json_agg(r) FROM (SELECT id, v0::text, v1::text FROM t) r"))
    if target == "lake":
        return pq.read_table(list(project.folder.glob("lake/t/**/*.parquet"))).to_pylist()
    with (project / "out").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("declared", ["", "jsonValue", "text"])
@pytest.mark.parametrize(
    ("target", "rng"), [("sqlite", 1), ("postgres", 2), ("lake", 3), ("csv", 4), ("jsonl", 5)], indirect=["rng"]
)
def test_each_target_gives_nested_values_back_as_written(request, project, target, declared, rng):
    server = request.getfixturevalue("postgresql") if target == "postgres" else None
    written = records(rng, 30, 2, '{{"w":{}}}')
    project.write("in.json", file_of(rng, {id: {"time": 1700000000000, **each} for id, each in written.items()}))
    loader = {
        "sqlite": 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"',
        "postgres": server and f'jvm:PostgresLoader ; {server.properties} ; jvm:table "t"',
        "lake": 'jvm:DataLakeLoader ; jvm:lake "lake" ; jvm:measure "t" ; jvm:timestampField "time"',
        "csv": 'jvm:CSVFileLoader ; jvm:file "out"',
        "jsonl": 'jvm:JsonLinesLoader ; jvm:file "out"',
    }[target]
    types = f"jvm:columns {columns(id='integer', time='integer', v0=declared, v1=declared)}" if declared else ""
    project.run(chain(source("in.json", types), 'jvm:TableFilter ; jvm:expression "id % 3 != 0"', loader))
    if target == "jsonl" and declared != "text":
        rows = [digits(line) for line in (project / "out").read_text().splitlines()]
        got = {int(row["id"][1]): [row["v0"], row["v1"]] for row in rows}
    else:
        rows = project.collected("out") if target == "jsonl" else stored(target, project, server)
        got = {int(row["id"]): [digits(row["v0"]), digits(row["v1"])] for row in rows}
    assert got == {id: list(map(digits, values.values())) for id, values in written.items() if id % 3}


@pytest.mark.parametrize("rng", range(10), indirect=True)
def test_a_batch_is_the_same_on_another_host(rng):
    for batch in TableReading(format="json").read("in", [file_of(rng, records(rng, 30, 3))]):
        arrived = pa.ipc.read_record_batch(batch.serialize(), batch.schema)
        assert as_written(arrived).schema.types == [pa.json_()] * 4


def test_nested_values_are_structs_and_lists_in_parquet_and_sql(project):
    project.write("in.jsonl", '{"o": {"n": [1], "x": 1, "e": {}}}\n{"o": {"n": [2.5], "x": "a", "d": "2024-01-31"}}')
    project.run(chain(source("in.jsonl"), 'jvm:ParquetLoader ; jvm:file "out.parquet"'))
    fields = {"n": pa.list_(pa.field("element", pa.float64())), "x": pa.json_(), "e": pa.json_(), "d": pa.string()}
    assert pq.read_schema(project / "out.parquet").field("o").type == pa.struct(fields)
    rows = project.table(source("in.jsonl"), 'jvm:SqlQuery ; jvm:query "SELECT o.n[1] AS n, o.x FROM input"')
    assert rows == [{"n": 1, "x": 1}, {"n": 2.5, "x": "a"}]


def test_a_column_that_has_changed_is_written_from_its_values():
    (batch,) = TableReading().read("in.json", [b'[{"o": {"secret": 1}, "v": 1.10}]'])
    changed = pa.record_batch([pa.array([{"secret": 0}]), batch["v"]], schema=batch.schema)
    assert json_lines(as_written(changed)).to_pylist() == ['{"o":{"secret":0},"v":1.10}']


def test_a_number_shows_no_decimal_mark_and_follows_none():
    row_type = RowType((Column("v", ValueType("decimal")),))
    with pytest.raises(Failure, match="two readings"):
        list(TableReading(row_type).read("in.json", [b'[{"v": "1,200"}, {"v": 1.5}]']))
    (batch,) = TableReading(row_type, decimal_mark=",").read("in.json", [b'[{"v": "1.234,5"}, {"v": 1.234}]'])
    assert batch["v"].to_pylist() == [1234.5, 1.234]


def test_a_number_reaches_a_numeric_exactly(project):
    project.write("in.json", '[{"v": 12345678901234567.89}, {"v": 1.5e2}, {"v": "0,5"}, {"v": 0.001}]')
    numeric = 'jvm:columns ( [ jvm:name "v" ; jvm:type jvm:numeric ; jvm:scale 2 ] )'
    project.run(chain(source("in.json", numeric), 'jvm:JsonLinesLoader ; jvm:file "out"'))
    assert (project / "out").read_text().split() == ['{"v":12345678901234567.89}', '{"v":150.00}', '{"v":0.50}']
    assert [row["value"] for row in project.rejects()] == ["0.001"]


def test_what_json_has_no_number_for_is_null_at_any_depth(project):
    deep = [[{"v": 1.5}, {"v": float("nan")}]]
    pq.write_table(pa.table({"top": [float("inf")], "deep": deep}), project / "in.parquet")
    for loader in ('JsonLinesLoader ; jvm:file "out.jsonl"', 'SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'):
        project.run(chain(source("in.parquet"), f"jvm:{loader}"))
    assert (project / "out.jsonl").read_text() == '{"top":null,"deep":[{"v":1.5},{"v":null}]}\n'
    assert project.sql("SELECT deep FROM t") == [('[{"v":1.5},{"v":null}]',)]


def test_nested_values_of_every_type_are_written_as_json():
    kinds = {"n": pa.decimal128(20, 2), "t": pa.time64("us"), "u": pa.uuid(), "j": pa.json_()}
    cells = [[Decimal("12345678901234567.80")], [3_600_000_000], [bytes(16)], ['{"a": 1.0}']]
    fields = [pa.array(each, kind) for each, kind in zip(cells, kinds.values(), strict=True)]
    pairs = pa.array([[("k", None)]], pa.map_(pa.string(), pa.int8()))
    values = pa.ListArray.from_arrays([0, 1], pa.StructArray.from_arrays([*fields, pairs], [*kinds, "m"]))
    assert json_values(values).to_pylist() == [
        '[{"n":12345678901234567.80,"t":"01:00:00","u":"00000000-0000-0000-0000-000000000000",'
        '"j":{"a": 1.0},"m":[["k",null]]}]'
    ]


def test_many_distinct_keys_cost_no_more_than_their_text():
    body = "".join(f'{{"id": {n}, "k{n}": 1, "m": {{"k{n}": 1}}}}\n' for n in range(16_000)).encode()
    row_type = RowType((Column("id", ValueType("integer")),))
    (rejection,) = (i for i in TableReading(row_type, new_columns="refuse").read("a", [body]) if type(i) is Rejection)
    assert rejection.rows.num_rows == 16_000
    assert rejection.rows.nbytes < 2 * len(body)
    assert sum(map(len, TableReading(row_type, events=True).read("a", [body]))) == 16_000
    with pytest.raises(Failure, match="16,002 different keys"):
        list(TableReading(events=True).read("a", [body]))
    (batch,) = TableReading().read("a", [body.replace(b', "k', b', "k": 0, "x": "').replace(b'": 1, "m', b'", "m')])
    assert batch["m"].type == pa.json_()


@pytest.mark.parametrize("neighbour", ["1", "2.5", '"n.a."', "[1]"])
def test_a_literal_has_the_datatype_of_its_own_value(project, neighbour):
    project.write(
        "in.jsonl", '{"id":"a","v":24,"w":1.10,"o":{"x":1}}\n{"v":N,"w":N,"o":{"y":N},"id":"b"}'.replace("N", neighbour)
    )
    maps = "".join(
        f'rr:predicateObjectMap [ rr:predicate <urn:{k}> ; rr:objectMap [ rr:column "{k}" ] ] ;' for k in "vwo"
    )
    project.write(
        "m.ttl",
        '@prefix rr: <http://www.w3.org/ns/r2rml#> . <#M> rr:logicalTable [ rr:tableName "t" ] ;'
        f'{maps} rr:subjectMap [ rr:template "urn:{{id}}" ] .',
    )
    project.run(chain(source("in.jsonl"), 'jvm:RdfMapper ; jvm:mapping "m.ttl"', 'jvm:RdfLoader ; jvm:file "out.nt"'))
    assert [line.split()[2] for line in (project / "out.nt").read_text().splitlines()[:3]] == [
        '"24"^^<http://www.w3.org/2001/XMLSchema#integer>',
        '"1.1"^^<http://www.w3.org/2001/XMLSchema#double>',
        r'"{\"x\":1}"',
    ]


@pytest.mark.parametrize("loader", ['JsonLinesLoader ; jvm:file "out.txt"', 'CSVFileLoader ; jvm:file "out.txt"'])
def test_a_batch_that_is_formatted_in_slices_gives_the_same_file(project, monkeypatch, loader):
    project.write("in.jsonl", "".join(f'{{"n":{n},"v":[{n},1.10]}}\n' for n in range(100)))
    turtle = chain(source("in.jsonl"), f"jvm:{loader}")
    project.run(turtle)
    whole = (project / "out.txt").read_text()
    monkeypatch.setattr("jvrunner.rows.text._SLICE_BYTES", 500)
    project.run(turtle)
    assert (project / "out.txt").read_text() == whole
    assert "[99,1.10]" in whole
