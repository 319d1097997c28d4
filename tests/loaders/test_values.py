"""A value is stored exactly, or its row is rejected."""

import uuid
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loading import in_postgres
from project import chain, columns

AT = datetime(2024, 1, 31, 9, 0, 0, 654321, UTC)
MIDNIGHT = datetime(2024, 1, 31, tzinfo=UTC)
UUID = "0b0e8a52-6d1e-4c0e-9d55-0a9a3c1e2f10"


def test_each_type_is_stored_whole(project, database, any_size):
    project.write(
        "in.csv",
        "t,i,d,b,day,at\n007,9007199254740993,0.30000000000000004,yes,31.01.2024,2024-01-31 10:00:00.654321+01:00\n",
    )
    types = columns(t="text", i="integer", d="decimal", b="boolean", day="date", at="timestamp")
    project.run(chain(f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {types}', database.step()))
    times = ("2024-01-31", "2024-01-31T09:00:00.654321Z") if database.is_sqlite else (date(2024, 1, 31), AT)
    assert database.rows() == [("007", 9007199254740993, 0.30000000000000004, True, *times)]


def test_decimals_and_bytes_are_stored_whole(database, any_size):
    exact = Decimal("12345678901234567890.123456789")
    database.load({"d": [exact], "b": [b"\0\\\xff"]})
    assert database.rows() == [(str(exact) if database.is_sqlite else exact, b"\0\\\xff")]


def test_what_no_column_of_its_type_can_hold_is_rejected(database):
    beyond = pa.array([0, 0, 2**31 - 1], pa.date32())
    assert database.load({"n": pa.array([1, 2**63, 3], pa.uint64()), "day": beyond}) == 1
    assert database.rejected() == [(2, "n"), (3, "day")]


# A type, values that it holds with the text that it shows for them, and values that it does not hold.
POSTGRES = [
    ("smallint", {1: "1"}, [2**15]),
    ("integer", {2.0: "2", 1e9: "1000000000"}, [1.5, float("nan")]),
    ("integer", {Decimal("2.00"): "2"}, [Decimal("2.50")]),
    ("bigint", {"007": "7"}, ["1.5", "x", "1\0"]),
    ("real", {0.1: "0.1"}, [0.123456789012, 1e300]),
    ("double precision", {2**53: "9.007199254740992e+15"}, [2**53 + 1]),
    ("numeric(10,2)", {1.23: "1.23"}, [1.239, 1e9]),
    ("numeric(10,2)", {"1.5": "1.50"}, ["1.239"]),
    ("numeric(18,2)", {Decimal("12345678901234.560"): "12345678901234.56"}, [Decimal("0.001")]),
    ("money", {"$1,000.50": "$1,000.50"}, ["1.239"]),
    ("varchar(3)", {"abc": "abc", "": ""}, ["abcd", "abc "]),
    ("char(3)", {"ab": "ab"}, ["abcd"]),
    ("name", {"a": "a"}, ["a" * 64]),
    ("bit(3)", {"101": "101"}, ["1", "1011"]),
    ("timestamptz(0)", {MIDNIGHT: "2024-01-31 00:00:00+00"}, [AT]),
    ("timestamptz", {"2024-01-31 10:00+01": "2024-01-31 09:00:00+00"}, ["2024-01-31 10:00:00.1234567"]),
    ("timestamp", {"2024-01-31 10:00": "2024-01-31 10:00:00"}, ["2024-01-31 10:00+01"]),
    ("date", {MIDNIGHT: "2024-01-31"}, [AT]),
    ("date", {"2024-01-31": "2024-01-31"}, ["2024-01-31 09:00"]),
    ("time", {"09:00": "09:00:00"}, ["2024-01-31 09:00", "09:00+01"]),
    ("text", {"\\.": "\\.", 'a"\\\n\\.\n': 'a"\\\n\\.\n', "NULL": "NULL"}, ["a\0"]),
    ("uuid", {UUID: UUID}, ["x"]),
    ("jsonb", {'{"a":1}': '{"a": 1}'}, ["{", '"\\u0000"']),
    ("tsquery", {"a & b": "'a' & 'b'"}, ["a &"]),
    ("mood", {"ok": "ok"}, ["bad"]),
    ("cents", {"1.5": "1.50"}, ["1.239", "-1", None]),
    ("cents[]", {"{1.5}": "{1.50}", "[1.5]": "{1.50}"}, ["{1.239}", "[1.239]"]),
    ("int[]", {"[[1, 2], [3, null]]": "{{1,2},{3,NULL}}", "[]": "{}", "[0:0]={1}": "[0:0]={1}"}, ["[1.5]", "[1,"]),
    ("text[]", {'["a,\\"b", "NULL", 1.10]': '{"a,\\"b","NULL",1.10}'}, ['["\\u0000"]', '["\\ud800"]']),
    ("jsonb[]", {'[[1.10], "a"]': '{[1.10],"\\"a\\""}'}, ["[1,"]),
    ("pair", {"(1.2,a b)": '(1.2,"a b")'}, ["(1.26,ab)"]),
    ("daterange", {"[2024-01-01,2024-01-02]": "[2024-01-01,2024-01-03)", "empty": "empty"}, ["[2024-01-01 10:00,)"]),
    ("datemultirange", {"{[2024-01-01,)}": "{[2024-01-01,)}"}, ["{[2024-01-01 10:00,)}", "{[today,)}"]),
    ("date", {"Jan 5, 2024": "2024-01-05", "01/31/2024": "2024-01-31"}, ["03/04/2024", "03.04.2024", "24-01-05"]),
    ("date[]", {'["2024-01-31"]': "{2024-01-31}"}, ["{2024-01-31,03/04/2024}"]),
    ("timestamptz", {"infinity": "infinity"}, ["now", "today", "tomorrow 09:00"]),
    ("time", {"09:00": "09:00:00"}, ["now"]),
    ("time(0)", {time(9): "09:00:00"}, [time(9, 0, 0, 1)]),
    ("text", {uuid.UUID(UUID): UUID}, []),
    ("text", {Decimal("0E-10"): "0.0000000000"}, []),
]


@pytest.mark.parametrize("mode", ['jvm:mode "append"', 'jvm:key "n"'])
def test_postgres_takes_just_what_it_gives_back(project, postgres, mode):
    postgres.run("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS numeric(10,2) NOT NULL CHECK (VALUE > 0)")
    postgres.run("CREATE TYPE pair AS (a numeric(4,1), b text)")
    with postgres.stream(mode) as stream:
        for kind, held, refused in POSTGRES:
            postgres.run(f"DROP TABLE IF EXISTS t; CREATE TABLE t (n bigint PRIMARY KEY, v {kind})")
            assert stream.store({"n": range(len(held)), "v": list(held)}) == [], kind
            for number, value in enumerate(refused, 1):
                assert stream.store({"n": [10 * number, 10 * number + 1], "v": [value, next(iter(held))]}) == [
                    (1, "v")
                ], kind
            shown = [*held.values(), *[next(iter(held.values()))] * len(refused)]
            assert postgres.query("SELECT v::text FROM t ORDER BY n") == [(text,) for text in shown]


@pytest.mark.parametrize(
    ("kind", "held", "refused"),
    [
        ("REAL", {2**53: 2.0**53}, [2**53 + 1]),
        ("REAL", {1.5: 1.5, float("inf"): float("inf")}, [float("nan")]),
        ("INTEGER", {"7": 7, "1.50": 1.5, "x": "x"}, ["007", " 7", "12345678901234567890123"]),
        ("DECIMAL(20,2)", {Decimal("12345678901.56"): 12345678901.56}, [Decimal("123456789012345678.91")]),
        ("STRING", {"7": 7, "2024-01-31": "2024-01-31"}, ["1e5", "1.50"]),
        ("TEXT", {0.30000000000000004: "0.30000000000000004"}, [float("nan")]),
        ("INTEGER PRIMARY KEY", {"1": 1}, ["x"]),
    ],
)
def test_sqlite_takes_just_what_it_gives_back(sqlite, any_size, kind, held, refused):
    sqlite.run(f"CREATE TABLE t (v {kind})")
    assert sqlite.append({"v": [*refused, *held]}) == len(held)
    assert sqlite.query("SELECT v FROM t ORDER BY rowid") == [(value,) for value in held.values()]
    assert sqlite.rejected() == [(line, "v") for line in range(1, len(refused) + 1)]


def test_any_text_and_number_comes_back_or_is_rejected(database):
    database.run("CREATE TABLE t (n bigint, t varchar(5), f real)")
    with database.stream() as stream:

        @given(st.lists(st.tuples(st.text(max_size=7), st.integers(-(2**63), 2**63 - 1)), min_size=1, max_size=5))
        @settings(max_examples=25)
        def holds(rows):
            database.run("DELETE FROM t")
            texts, numbers = zip(*rows, strict=True)
            rejected = {line for line, _ in stream.store({"n": range(1, len(rows) + 1), "t": texts, "f": numbers})}
            expected = [(line, *row) for line, row in enumerate(rows, 1) if line not in rejected]
            exactly = int if database.is_sqlite else lambda number: Decimal(str(number))
            assert [(line, text, exactly(number)) for line, text, number in database.rows()] == expected

        holds()


def test_rows_that_share_a_statement_keep_their_order_and_their_lines(sqlite, monkeypatch):
    monkeypatch.setattr("jvrunner_processors.loaders.database.load.CHUNK_BYTES", 4)
    rows = [(n * 7 % 50, f"row {n}" if n % 3 else None, None) for n in range(50)]
    tables = [dict(zip("abc", zip(*part, strict=True), strict=True)) for part in (rows[:31], rows[31:])]
    sqlite.run("CREATE TABLE t (a integer CHECK (a != 7), b text, c text)")
    assert sqlite.append(*tables) == 49
    assert (sqlite.query("SELECT * FROM t ORDER BY rowid"), sqlite.rejected()) == ([rows[0], *rows[2:]], [(2, "a")])


def test_a_column_of_nulls_fits_any_type(database):
    database.run("CREATE TABLE t (a bigint, b date, c boolean)")
    database.append({"a": [None], "b": pa.array([None], pa.float64()), "c": pa.array([None], pa.string())})
    assert database.rows() == [(None, None, None)]


def test_the_encodings_of_server_and_client_alter_no_text(project, postgresql, monkeypatch, any_size):
    postgresql.sql("DROP DATABASE IF EXISTS western; CREATE DATABASE western ENCODING 'WIN1252' TEMPLATE template0")
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    western = in_postgres(project, replace(postgresql, database="western"))
    western.load({"größe": ["Köln", "😀", "€"]})
    assert (western.query('SELECT "größe", length("größe") FROM t'), western.rejected()) == (
        [("Köln", 4), ("€", 1)],
        [(2, "größe")],
    )
    with western.stream('jvm:newColumns "add"') as stream:
        assert stream.store({"größe": ["a"], "😀": [1]}, **{"😀": "😀"}) == [(1, "😀")]
        assert stream.recall() == [{"😀": "😀"}]


def test_a_file_in_utf_16_gets_the_same_text(sqlite, any_size):
    sqlite.run("PRAGMA encoding = 'UTF-16le'; CREATE TABLE t (v text)")
    sqlite.load({"v": ["Köln 😀"]})
    assert sqlite.rows() == [("Köln 😀",)]


def test_a_number_for_a_boolean_is_rejected_for_what_it_is(project, postgres):
    postgres.run("CREATE TABLE t (v boolean)")
    postgres.append({"v": [1, None]})
    assert [row["reason"] for row in project.rejects()] == ["would be altered by the column's type, boolean"]


def test_an_rtree_takes_just_what_it_gives_back(sqlite, any_size):
    sqlite.run("CREATE VIRTUAL TABLE t USING rtree(id, low, high)")
    assert sqlite.append({"id": [1, 2, 3, None], "low": [0.1, 0.5, None, 0.5], "high": [1, 2**24 + 1, 1, 1]}) == 1
    assert (sqlite.rows(), sqlite.rejected()) == ([(1, 0.5, 1)], [(1, "low"), (2, "high"), (3, "low")])
