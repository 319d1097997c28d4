"""What TableExtractor reads besides CSV, SQL over tables, and `infer`."""

import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from project import chain, channel, columns, literal

ROWS = [{"id": 1, "day": "2024-01-31", "v": 1.5}, {"id": 9007199254740993, "day": "2024-02-01", "v": None}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
COLUMNS = f"jvm:columns {columns(id='integer', day='date', v='decimal')}"


def source(name, properties=""):
    return f'jvm:TableExtractor ; jvm:source "{name}" ; {properties}'


@pytest.mark.parametrize("blocks", ["whole", "small"])
@pytest.mark.parametrize("properties", ["", COLUMNS])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", LINES),
        ("in.jsonl.gz", gzip.compress(LINES.encode())),
        ("in.json", "\ufeff" + LINES.replace("\n", "\r\n\r\n")),
        ("in.json", json.dumps(ROWS, indent=2)),
        ("download", json.dumps({"count": 2, "items": ROWS})),
    ],
    ids=lambda value: str(value)[:12],
)
def test_json(project, request, blocks, name, content, properties):
    if blocks == "small":
        request.getfixturevalue("small_blocks")
    project.write(name, content)
    assert project.table(source(name, properties)) == ROWS


@pytest.mark.parametrize("blocks", ["whole", "small"])
def test_json_whose_records_differ(project, request, blocks):
    if blocks == "small":
        request.getfixturevalue("small_blocks")
    project.write("in.jsonl", '{"a": 1, "b": 1, "n": [1]}\nbroken\n{"a": 1.5, "b": "x", "c": {"d": true}}\nnull\n')
    assert project.table(source("in.jsonl")) == [
        {"a": 1, "b": "1", "n": [1], "c": None},
        {"a": 1.5, "b": "x", "n": None, "c": {"d": True}},
    ]
    assert [(row["line"], row["row"]) for row in project.rejects()] == [("2", "broken"), ("4", "null")]


def test_json_values_are_typed_like_cells(project):
    project.write("in.jsonl", '{"ID": "7", "day": "31.01.2024", "v": "1,5"}\n{"id": 1.5}\n{"id": 2.0, "v": 1.234}\n')
    assert project.table(source("in.jsonl", COLUMNS)) == [
        {"id": 7, "day": "2024-01-31", "v": 1.5},
        {"id": 2, "day": None, "v": 1.234},
    ]
    assert [(row["line"], row["column"]) for row in project.rejects()] == [("2", "id")]


@pytest.mark.parametrize(
    ("content", "properties", "words"),
    [
        (json.dumps(ROWS)[:-1], "", "not valid JSON at record 2"),
        ('{"a": [{"x": 1}], "b": [{"x": 1}]}', "", "pick one with jvm:records"),
        ('{"a": {"b": []}}', 'jvm:records "a.c"', 'leads to "c"'),
        ('[{"id": 1, "v": 2}]', COLUMNS, 'has no column "day"'),
        ("[" * 100_000, "", "not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_json_that_cannot_be_read(project, content, properties, words):
    project.write("in.json", content)
    assert words in project.failure(chain(source("in.json", properties), "probe:Collect"))


def test_parquet_keeps_its_types_or_takes_the_declared_ones(project):
    table = pa.table(
        {"id": pa.array([1, 2**64 - 1], pa.uint64()), "day": ["31.01.2024", None], "v": [Decimal("0.3"), None]}
    )
    pq.write_table(table, project / "in.parquet")
    assert project.table(source("in.parquet"))[1] == {"id": 2**64 - 1, "day": None, "v": None}
    assert project.table(source("in.parquet", COLUMNS)) == [{"id": 1, "day": "2024-01-31", "v": 0.3}]
    assert [row["line"] for row in project.rejects()] == ["2"]


def test_a_glob_reads_each_file_by_its_own_conventions(project):
    project.write("in [1]/b.csv", "V;id\n2,5;2\n")
    project.write("in [1]/a.csv", "id,v\n1,1.5\n")
    declared = f"jvm:columns {columns(id='integer', v='decimal')}"
    assert project.table(source("in [1]/*.csv", declared)) == [{"id": 1, "v": 1.5}, {"id": 2, "v": 2.5}]
    assert "choose with jvm:columns" in project.failure(chain(source("in [1]/*.csv"), "probe:Collect"))
    assert "no file matches" in project.failure(chain(source("*.tsv"), "probe:Collect"))


def joined(project, query):
    project.write("a.csv", "id,n\n1,10\n2,20\n1,5\n")
    project.write("b.csv", "id,name\n1,one\n2,two\n")
    steps = f"""<a> a {source("a.csv", f"jvm:columns {columns(id='text', n='integer')}")} . <b> a {source("b.csv")} .
        <q> a jvm:SqlQuery ; jvm:query {literal(query)} ."""
    return steps + channel("a", "q") + channel("b", "q", reader="names") + chain("<q>", "probe:Collect")


def test_sql_joins_named_readers_and_may_read_one_twice(project):
    query = "SELECT name, sum(n) AS n, (SELECT count(*) FROM input) AS rows FROM input JOIN names USING (id) GROUP BY ALL ORDER BY 1"
    project.run(joined(project, query))
    assert project.collected() == [{"name": "one", "n": 15, "rows": 3}, {"name": "two", "n": 20, "rows": 3}]


def test_sql_spills_past_its_memory(project):
    query = "SELECT count(*) AS n FROM (SELECT DISTINCT md5(i::text) FROM range(3000000) t(i))"
    project.run(joined(project, query) + "<q> jvm:memoryMegabytes 128 .")
    assert project.collected() == [{"n": 3_000_000}]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("FROM 'a.csv'", "disabled"),
        ("COPY input TO 'x'", "one SELECT"),
        ("SELEC 1", "syntax error"),
        ("SELECT m FROM input", '"m"'),
    ],
)
def test_sql_touches_nothing_else_and_says_what_is_wrong(project, query, words):
    assert words in project.failure(joined(project, query))


def test_infer_prints_a_pipeline_that_loads_the_file_whole(project):
    late = {
        "n": "1",
        "late": "1",
        "zip": "12345",
        "price": "1,5",
        "ok": "yes",
        "day": "01/02/2024",
        "at": "2024-01-31 10:00",
        "odd": "1,200",
        "none": "",
    }
    rows = [late] * 3000 + [late | {"n": "NA", "late": "0.5", "zip": "007", "day": "13/02/2024"}]
    project.write(
        "my data.csv", "Title\n" + ";".join(late) + "\n" + "".join(";".join(row.values()) + "\n" for row in rows)
    )
    printed = project.cli("infer", "my data.csv").stdout
    assert "jvm:decimalMark" in printed
    project.write("inferred.ttl", printed)
    assert project.cli("inferred.ttl").returncode == 0
    assert project.sql("SELECT * FROM my_data", "my_data.sqlite")[-2:] == [
        (1, 1.0, "12345", 1.5, 1, "2024-02-01", "2024-01-31T10:00:00Z", "1,200", ""),
        (None, 0.5, "007", 1.5, 1, "2024-02-13", "2024-01-31T10:00:00Z", "1,200", ""),
    ]
