"""What holds for every loader of tables."""

import csv
import json
import random
import resource
import signal
import sqlite3
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loading import sending
from project import chain


class Store:
    """A loader, and a way to read what it stored that owes nothing to jvrunner."""

    def __init__(self, kind, project, server):
        self.kind, self.project, self.server = kind, project, server
        self.step = {
            "sqlite": 'jvm:SQLiteLoader ; jvm:file "deep/out" ; jvm:table "t \\"1\\""',
            "postgres": server and f'jvm:PostgresLoader ; {server.properties} ; jvm:table "t \\"1\\""',
            "csv": 'jvm:CSVFileLoader ; jvm:file "deep/out"',
            "jsonl": 'jvm:JsonLinesLoader ; jvm:file "deep/out"',
            "parquet": 'jvm:ParquetLoader ; jvm:file "deep/out"',
        }[kind]

    def rows(self):
        path = self.project / "deep/out"
        if self.kind == "sqlite":
            with sqlite3.connect(path) as database:
                database.row_factory = sqlite3.Row
                return [dict(row) for row in database.execute('SELECT * FROM "t ""1"""')]
        if self.kind == "postgres":
            return json.loads(self.server.sql('SELECT coalesce(json_agg(t), \'[]\') FROM "t ""1""" t'))
        if self.kind == "csv":
            with path.open(newline="") as file:
                return list(csv.DictReader(file))
        return self.project.collected("deep/out") if self.kind == "jsonl" else pq.read_table(path).to_pylist()

    def load(self, *batches):
        return self.project.run(self.loading(*batches))

    def loading(self, *batches, name=None):
        return sending(self.project, self.step, *batches, name=name)

    def leftovers(self):
        return [path.name for path in self.project.folder.glob("deep/*") if path.name != "out"]


@pytest.fixture(params=["sqlite", "postgres", "csv", "jsonl", "parquet"])
def store(request, project):
    return Store(request.param, project, request.getfixturevalue("postgresql") if request.param == "postgres" else None)


def many(word, count=200):
    """So many batches that the loader has begun before the source goes on."""
    chance = random.Random(0)
    return [{"v": [word + chance.randbytes(500).hex() for _ in range(100)]} for _ in range(count)]


def test_odd_names_and_values_stay_as_they_are(store):
    names = ['a "b"', "x'); DROP TABLE t; --", "select", "größe (m²)", "a,b", "%s ? $1"]
    values = ["", "007", 'say "hi",\r\nthen go', "😀\\", "=1+1", " x "]
    summary = store.load(dict.fromkeys(names, values))
    assert store.rows() == [dict.fromkeys(names, value) for value in values]
    assert [written.count for written in summary.written] == [len(values)]


def test_a_second_run_replaces_the_first_even_with_other_columns(store):
    store.load({"a": ["1"], "b": ["2"]})
    store.load({"c": ["3"], "a": ["4"]}, {"a": ["6"], "c": ["5"]})
    assert store.rows() == [{"c": "3", "a": "4"}, {"c": "5", "a": "6"}]
    assert list(store.rows()[0]) == ["c", "a"]
    assert store.leftovers() == []


def test_zero_rows_make_an_empty_table(store):
    store.load({"v": ["old"]})
    store.load({"v": pa.array([], pa.string())})
    assert store.rows() == []


def test_an_error_midway_leaves_the_old_table(store):
    store.load({"v": ["old"]})
    assert "ZeroDivisionError" in store.project.failure(store.loading(*many("new"), ZeroDivisionError()))
    assert (store.rows(), store.leftovers()) == ([{"v": "old"}], [])


def test_a_kill_leaves_the_old_table_and_the_next_run_tidies_up(store):
    store.load({"v": ["old"]})
    store.project.pipeline(store.loading(*many("new"), signal.SIGKILL))
    assert store.project.cli("pipeline.ttl").returncode == -signal.SIGKILL
    assert store.rows() == [{"v": "old"}]
    store.load({"v": ["next"]})
    assert (store.rows(), store.leftovers()) == ([{"v": "next"}], [])


def test_a_full_disk_leaves_the_old_table(store):
    store.load({"v": ["old"]})
    store.project.pipeline(store.loading(*many("new", 30)))
    if store.server:
        store.server.sql("""CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE disk_full; END';
            CREATE TRIGGER full_disk BEFORE INSERT ON "t ""1""\" FOR EACH ROW EXECUTE FUNCTION full_disk()""")
    done = store.project.cli(
        "pipeline.ttl", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert (store.rows(), store.leftovers()) == ([{"v": "old"}], [])


def test_of_two_runs_at_once_one_wins_whole(store):
    files = [
        store.project.pipeline(
            store.loading(*many(ours, 20), store.project / f"{theirs}.arrived", name=ours), f"{ours}.ttl"
        )
        for ours, theirs in ("ab", "ba")
    ]
    runs = [store.project.start(file) for file in files]
    assert [run.wait() for run in runs] == [0, 0]
    assert [row["v"][0] for row in store.rows()] in (["a"] * 2000, ["b"] * 2000)


@pytest.mark.parametrize("store", ["sqlite", "postgres", "csv", "parquet"], indirect=True)
def test_tables_that_do_not_agree_are_refused(store):
    assert '"v" is double in one table, but int64' in store.project.failure(store.loading({"v": [1]}, {"v": [1.5]}))
    assert "record batches, but got" in store.project.failure(chain("jvm:Range ; jvm:end 1", store.step))


@pytest.mark.parametrize("store", ["jsonl"], indirect=True)
def test_json_lines_take_tables_that_do_not_agree_and_other_messages(store):
    store.load({"v": [1]}, {"v": [1.5]}, 7)
    assert store.rows() == [{"v": 1}, {"v": 1.5}, 7]


@pytest.mark.parametrize("store", ["sqlite", "postgres", "csv", "parquet"], indirect=True)
def test_a_later_table_is_not_rounded_to_the_types_of_the_first(store):
    for first, later in ([pa.array([0.5], pa.float32()), [0.1]], [[0.5], [Decimal("0.12345678901234567890123")]]):
        assert '"v" is' in store.project.failure(store.loading({"v": first}, {"v": later}))
