"""What PostgresExtractor and SQLiteExtractor read."""

import asyncio
import math
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jvrunner
from postgres import pooled, pooler
from probes import script
from project import chain, columns, literal, require

PARQUET = 'jvm:ParquetLoader ; jvm:file "out.parquet"'
FROM_SQLITE = 'jvm:SQLiteExtractor ; jvm:file "in.sqlite"'
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MOMENT = datetime(2024, 3, 31, 1, 30, 0, 1)
TYPES = [
    ("int8", "-9223372036854775808", pa.int64(), -(2**63)),
    ("int2", "7", pa.int64(), 7),
    ("float4", "0.1", pa.float64(), 0.1),
    ("float8", "-Infinity", pa.float64(), -math.inf),
    ("float8", "0.30000000000000004", pa.float64(), 0.1 + 0.2),
    ("numeric(20,2)", "123456789012345678.91", pa.decimal128(20, 2), Decimal("123456789012345678.91")),
    ("numeric(50,3)", "1.200", pa.decimal256(50, 3), Decimal("1.2")),
    ("numeric(2,-3)", "12000", pa.decimal128(5, 0), 12000),
    ("numeric(2,4)", "0.0012", pa.decimal128(4, 4), Decimal("0.0012")),
    ("numeric", "0.33333333333333333333", pa.string(), "0.33333333333333333333"),
    ("price", "1.50", pa.decimal128(6, 2), Decimal("1.5")),
    ("bool", "false", pa.bool_(), False),
    ("text", "", pa.string(), ""),
    ("mood", "NULL", pa.string(), "NULL"),
    ("bytea", r"\x00ff", pa.binary(), b"\0\xff"),
    ("bytea", "", pa.binary(), b""),
    ("date", "0001-02-03", pa.date32(), date(1, 2, 3)),
    ("time", "23:59:59.999999", pa.time64("us"), time.max),
    ("timetz", "12:00:00+02", pa.string(), "12:00:00+02"),
    ("timestamp", str(MOMENT), pa.timestamp("us"), MOMENT),
    ("timestamptz", "2024-03-31 03:30:00.000001+02", pa.timestamp("us", "UTC"), MOMENT.replace(tzinfo=UTC)),
    ("interval", "1 mon -2 days 00:00:01.5", pa.string(), "P1M-2DT1.5S"),
    ("uuid", UUID, pa.uuid(), uuid.UUID(UUID)),
    ("json", '{"b": 1.10,\n"a": null}', pa.json_(), '{"b": 1.10,\n"a": null}'),
    ("numeric[]", "{{1.10,NULL},{2,3}}", pa.json_(), "[[1.10,null],[2,3]]"),
    ("mood[]", '{"NULL"}', pa.json_(), '["NULL"]'),
    ("int4range", "[1,5)", pa.string(), "[1,5)"),
    ("money", "1234.5", pa.string(), "1234.50"),
]


def from_postgres(server, what='jvm:table "t"'):
    return f"jvm:PostgresExtractor ; {server.properties} ; {what}"


def query(text):
    return f"jvm:query {literal(text)}"


def read(project, extractor):
    project.run(chain(extractor, PARQUET))
    return pq.read_table(project / "out.parquet")


def in_sqlite(project, statements):
    with closing(sqlite3.connect(project / "in.sqlite")) as database:
        database.executescript(statements)


def test_postgres_types_arrive_exactly_and_go_back_the_same(project, postgresql, monkeypatch):
    values = ", ".join(f"'{text}'::{kind} AS c{at}" for at, (kind, text, _, _) in enumerate(TYPES))
    postgresql.sql(
        f"""CREATE TYPE mood AS ENUM ('NULL'); CREATE DOMAIN price AS numeric(6,2); CREATE TABLE t AS SELECT {values};
        INSERT INTO t DEFAULT VALUES; CREATE TABLE copy (LIKE t)"""
    )
    monkeypatch.setenv("PGOPTIONS", "-cDateStyle=German -cTimeZone=Asia/Tokyo -cbytea_output=escape")
    table = read(project, from_postgres(postgresql))
    assert table.schema.types == [kind for _, _, kind, _ in TYPES]
    assert [column.to_pylist() for column in table.columns] == [[value, None] for *_, value in TYPES]
    monkeypatch.delenv("PGOPTIONS")
    project.run(chain(from_postgres(postgresql), f'jvm:PostgresLoader ; {postgresql.properties} ; jvm:table "copy"'))
    assert postgresql.sql("TABLE copy") == postgresql.sql("TABLE t")


@settings(max_examples=4)
@given(st.lists(st.none() | st.text('\ufeff\\Nnt.", é\b\f\n\r\t\v\x01', max_size=4), min_size=60))
def test_postgres_text_survives_any_block(project, postgresql, monkeypatch, texts):
    texts = [*texts, "", None, r"\N", r"\\n", r"\.", "\ufeffa"]
    monkeypatch.setattr("jvrunner_processors.loaders.postgres.results.BLOCK_BYTES", 3)
    with psycopg.connect(**postgresql.settings) as connection:
        connection.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (a text)")
        connection.execute("INSERT INTO t SELECT unnest(%s::text[])", [texts])
    assert read(project, from_postgres(postgresql))["a"].to_pylist() == texts


def test_what_no_type_holds_is_rejected_unless_it_is_declared_as_text(project, postgresql):
    postgresql.sql(
        """CREATE TABLE t (n numeric(4,1), d date, s timestamptz, c time); INSERT INTO t (n) VALUES (1), ('NaN');
        INSERT INTO t (d) VALUES ('infinity'), ('0044-03-15 BC'), ('10000-01-01');
        INSERT INTO t (s) VALUES ('-infinity'), ('0044-03-15 BC'); INSERT INTO t (c) VALUES ('24:00')"""
    )
    assert read(project, from_postgres(postgresql))["n"].to_pylist() == [1]
    assert "".join(each["column"] for each in project.rejects()) == "ndddssc"
    declared = f'jvm:table "t" ; jvm:columns {columns(n="text", d="text")}'
    assert read(project, from_postgres(postgresql, declared))["n"].to_pylist()[:2] == ["1.0", "NaN"]


def test_a_postgres_query_with_declared_columns_a_schema_and_a_zone(project, postgresql):
    postgresql.sql("CREATE TABLE t AS SELECT 1.200 AS n, timestamp '2024-07-01 12:00' AS at, '50%' AS \"a b\"")
    amount = '( [ jvm:name "n" ; jvm:type jvm:numeric ; jvm:scale 4 ] )'
    more = f'jvm:schema "public" ; jvm:columns {amount} ; jvm:newColumns "add" ; jvm:timeZone "Europe/Berlin"'
    text = query("""SELECT * FROM t WHERE "a b" LIKE '5%' -- all\n; -- done""")
    assert read(project, from_postgres(postgresql, f"{text} ; {more}")).to_pylist() == [
        {"n": Decimal("1.2"), "at": datetime(2024, 7, 1, 10, tzinfo=UTC), "a b": "50%"}
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SELECT nextval('s')", "read-only transaction"),
        ("SELECT 1) AS a; COMMIT; DROP SEQUENCE s; SELECT * FROM (SELECT 1", "multiple commands"),
        ("SELECT 1 AS a, 2 AS a", 'several columns named "a"'),
        ("SELECT 1 / (9000 - n) FROM generate_series(1, 9000) AS n", "division by zero"),
        ("SELECT pg_terminate_backend(pg_backend_pid())", "terminating connection|closed the connection"),
        ("TABLE nothing", '"nothing" does not exist'),
    ],
)
def test_a_postgres_query_that_fails_stores_nothing(project, postgresql, text, words):
    postgresql.sql("CREATE SEQUENCE s")
    said = project.failure(chain(from_postgres(postgresql, query(text)), PARQUET))
    assert any(each in said for each in words.split("|")), said
    assert not (project / "out.parquet").exists()
    assert postgresql.sql("SELECT is_called FROM s") == "f"


def test_a_table_can_be_replaced_from_itself_through_one_pooled_session(project, postgresql):
    require(pooler(), "pgbouncer")
    postgresql.sql("CREATE TABLE t AS SELECT n::bigint FROM generate_series(1, 5000) AS n")
    with pooled(postgresql) as server:
        doubled = from_postgres(server, query("SELECT 2 * n AS m FROM t"))
        project.run(chain(doubled, f'jvm:PostgresLoader ; {server.properties} ; jvm:table "t"'))
    assert postgresql.sql("SELECT max(m), count(*) FROM t") == "10000|5000"


def test_an_empty_table_keeps_its_columns(project, postgresql):
    postgresql.sql("CREATE TABLE t (a integer, b text, c bytea)")
    in_sqlite(project, "CREATE TABLE t (a integer, b text, c blob)")
    for extractor in (from_postgres(postgresql), f'{FROM_SQLITE} ; jvm:table "t"'):
        assert read(project, extractor).schema.types == [pa.int64(), pa.string(), pa.binary()]


def test_an_sqlite_column_gets_a_type_that_holds_all_its_values(project):
    cases = [
        ("INTEGER", "1, 9223372036854775807", [1, 2**63 - 1]),
        ("INTEGER", "1, 2.5", [1.0, 2.5]),
        ("INTEGER", "1, 'n/a', '', 0.30000000000000004", ["1", "n/a", "", "0.30000000000000004"]),
        ("", "9007199254740993, 0.5", ["9007199254740993", "0.5"]),
        ("", "x'ff', 'é', 1", [b"\xff", "é".encode(), b"1"]),
        ("DECIMAL(5,2)", "1", [1.0]),
        ("BOOLEAN", "0, 1", [False, True]),
        ("BOOLEAN", "0, 2", [0, 2]),
        ("TEXT", "'007', ' a '", ["007", " a "]),
        ("DATETIME", "'2024-01-01 10:00'", ["2024-01-01 10:00"]),
    ]
    in_sqlite(project, f"CREATE TABLE t ({', '.join(f'c{at} {case[0]}' for at, case in enumerate(cases))})")
    for at, (_, stored, _) in enumerate(cases):
        in_sqlite(project, f"INSERT INTO t (c{at}) VALUES ({stored.replace(', ', '), (')})")
    table = read(project, f"{FROM_SQLITE} ; {query('SELECT * FROM t;')}")
    assert repr([column.drop_null().to_pylist() for column in table.columns]) == repr([case[2] for case in cases])


def test_a_wide_sqlite_table_keeps_its_integers_and_the_order_of_its_columns(project):
    values = [-(2**63), None, 2**63 - 1, "[1]", 0]
    rows = [{f"c,{at}": None if is_empty else values[at % 5] for at in range(200)} for is_empty in (False, True, False)]
    types = (f'"{name}" {"TEXT" if value == "[1]" else "INTEGER"}' for name, value in rows[0].items())
    with closing(sqlite3.connect(project / "in.sqlite")) as database, database:
        database.execute(f"CREATE TABLE t ({', '.join(types)})")
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * 200)})", [[*row.values()] for row in rows])
    assert repr(read(project, f'{FROM_SQLITE} ; jvm:table "t"').to_pylist()) == repr(rows)


def test_the_values_of_an_sqlite_query_count_more_than_its_declared_types(project):
    in_sqlite(project, "CREATE TABLE t (i INTEGER, r REAL, s TEXT); INSERT INTO t VALUES (1, 0.5, 'a')")
    table = read(project, FROM_SQLITE + " ; " + query("SELECT * FROM t UNION ALL SELECT 2.5, char(98), zeroblob(1)"))
    assert table.to_pydict() == {"i": [1.0, 2.5], "r": ["0.5", "b"], "s": [b"a", b"\0"]}


async def test_a_query_ends_with_its_run(project, postgresql):
    async def wait_for(count):
        sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        async with asyncio.timeout(30):
            while await asyncio.to_thread(postgresql.sql, sleeping) != str(count):
                pass

    extractor = f'jvm:PostgresExtractor ; {postgresql.properties} ; jvm:query "SELECT pg_sleep(60)::text"'
    run = asyncio.create_task(jvrunner.run_async(project.pipeline(chain(extractor, PARQUET))))
    await wait_for(1)
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    await wait_for(0)


def test_a_reader_that_stops_early_leaves_the_file_unlocked(project):
    async def first(self):
        await self.get_writer().send(await anext(self.get_reader()))

    in_sqlite(project, f"CREATE TABLE t AS SELECT a.key FROM json_each('{[0] * 2000}') AS a, json_each('{[0] * 500}')")
    loader = 'jvm:SQLiteLoader ; jvm:file "in.sqlite" ; jvm:table "copy"'
    project.run(chain(f'{FROM_SQLITE} ; jvm:table "t"', script(first), loader))
    assert project.sql("SELECT * FROM copy", "in.sqlite") == [(0,)]


def test_what_the_sqlite_loader_wrote_is_read_back(project):
    kinds = {"i": "integer", "f": "decimal", "b": "boolean", "d": "date", "s": "timestamp", "n": "numeric"}
    declared = f"jvm:columns {columns(**kinds, c='time', u='uuid', j='jsonValue', t='text')}"
    project.write("in.csv", f'i,f,b,d,s,n,c,u,j,t\n1,2,true,2024-01-31,{MOMENT},1.200,09:00,{UUID},"[1.10]",NA\n')
    source = f'jvm:TableExtractor ; jvm:source "in.csv" ; {declared}'
    project.run(chain(source, 'jvm:SQLiteLoader ; jvm:file "in.sqlite" ; jvm:table "t"'))
    assert read(project, f'{FROM_SQLITE} ; jvm:table "t" ; {declared}') == read(project, source)


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
def test_a_copy_within_one_sqlite_file(project, monkeypatch, journal):
    monkeypatch.setattr("jvrunner_processors.loaders.sqlite.results.CELLS_AT_ONCE", 10)
    in_sqlite(project, f"PRAGMA journal_mode = {journal}; CREATE TABLE t AS SELECT key FROM json_each('{[0] * 500}')")
    for table in ("copy", "t"):
        loader = f'jvm:SQLiteLoader ; jvm:file "in.sqlite" ; jvm:table "{table}"'
        project.run(chain(f'{FROM_SQLITE} ; jvm:table "t"', loader))
        assert project.sql(f"SELECT count(*) FROM {table}", "in.sqlite") == [(500,)]


def test_sqlite_is_read_from_one_snapshot_with_its_log(project, monkeypatch):
    async def write_meanwhile(self):
        async for batch in self.get_reader():
            with closing(sqlite3.connect("in.sqlite")) as writer, writer:
                writer.execute("INSERT INTO t VALUES ('late')")
            await self.get_writer().send(batch)

    with closing(sqlite3.connect(project / "in.sqlite")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (a); INSERT INTO t VALUES (1), (2), (3)")
        assert project.table(f'{FROM_SQLITE} ; jvm:table "t"', script(write_meanwhile)) == [{"a": n} for n in (1, 2, 3)]


def test_sqlite_faults_change_no_file(project):
    assert "there is no file in.sqlite" in project.failure(chain(f'{FROM_SQLITE} ; jvm:table "t"', PARQUET))
    assert not (project / "in.sqlite").exists()
    in_sqlite(project, "CREATE TABLE t (a); INSERT INTO t VALUES (CAST(x'ff' AS TEXT))")
    before = (project / "in.sqlite").read_bytes()
    for what, words in (
        ('jvm:table "T t"', "no such table"),
        ('jvm:table "t"', "every row was rejected"),
        (query("DELETE FROM t RETURNING a"), "syntax error"),
    ):
        assert words in project.failure(chain(f"{FROM_SQLITE} ; {what}", PARQUET))
    assert (project / "in.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("", "needs either a jvm:table or a jvm:query"),
        ('jvm:table "t" ; jvm:query "SELECT 1"', "needs either"),
        ('jvm:table "t" ; jvm:every "1m"', "needs a jvm:cursor"),
    ],
)
def test_validate(project, more, words):
    [fault] = project.faults(chain(f"{FROM_SQLITE} ; {more}", "jvm:Reporter"))
    assert words in fault.message
