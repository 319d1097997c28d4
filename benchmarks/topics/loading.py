"""CSV files into PostgreSQL and SQLite, beside each database's own client, at about 300 MB and at a tenth."""

import sys
from functools import partial
from urllib.parse import quote

import generated
from measuring import HERE, WORK, Result, as_columns, flight_types, flights, once, peer_python, side_by_side
from topics.large_files import BOOKINGS, REVIEWS, SENSORS
from topics.tables import SQLITE, chained, clear, extractor

sys.path.append(str(HERE.parent / "tests"))
import postgres

SQL_TYPES = {"integer": "bigint", "text": "text"}


def measure():
    # A vacuum that began in the middle of a run would take one of the cores.
    with postgres.running("autovacuum=off", "client_min_messages=warning") as server:
        yield from into_postgres(server, flights(10), "300 MB", runs=1, target=0.8, with_dlt=True)
        yield from into_postgres(server, flights(1), "30 MB", runs=3)
        yield upsert_into_postgres(server)
    yield from into_sqlite(1, "300 MB", runs=1, target=2)
    yield from into_sqlite(10, "30 MB", runs=3)
    clear()


def into_postgres(server, path, size, runs, target=None, with_dlt=False):
    types, work = flight_types(), f"{size} of flights into PostgreSQL"
    new, theirs = side_by_side(
        loading(server, path, types),
        psql(server, create("t", types), copy("t", path)),
        runs=3,
        before=partial(server.sql, "DROP TABLE IF EXISTS t; CHECKPOINT"),
    )
    yield Result(f"{work}, a new table", new, r"psql's `\copy`", theirs, target)

    reset = resetting(server)
    commands = loading(server, path, types), psql(server, "DELETE FROM t", copy("t", path))
    ours, theirs = side_by_side(*commands, runs=runs, before=reset)
    yield Result(f"{work}, replacing as many", ours, r"`DELETE`, `\copy`", theirs)

    commands = loading(server, path, types, 'jvm:mode "append"'), psql(server, copy("t", path))
    ours, theirs = side_by_side(*commands, runs=runs, before=reset)
    yield Result(f"{work}, appending to as many", ours, r"`\copy`", theirs)

    if with_dlt:
        dlt = once([peer_python(), HERE / "peers/with_dlt.py", path, url(server)])
        yield Result(f"{work}, a new table", new, "dlt", dlt, 2)


def upsert_into_postgres(server):
    path, types = WORK / "flights-numbered.csv", {"id": "integer"} | flight_types()
    header, *rows = flights(1).read_text().splitlines(keepends=True)
    path.write_text(f"id,{header}" + "".join(f"{number},{row}" for number, row in enumerate(rows)))
    once(psql(server, "DROP TABLE t", create("t", types), copy("t", path)))
    changes = ", ".join(f"{name} = excluded.{name}" for name in flight_types())
    upsert = f"INSERT INTO t TABLE fresh ON CONFLICT (id) DO UPDATE SET {changes}"
    ours, theirs = side_by_side(
        loading(server, path, types, 'jvm:key "id"'),
        psql(server, "CREATE TEMPORARY TABLE fresh (LIKE t)", copy("fresh", path), upsert),
        before=resetting(server, "CREATE UNIQUE INDEX ON t (id)"),
    )
    return Result("30 MB of flights into PostgreSQL, updating each by its key", ours, r"`\copy`, `ON CONFLICT`", theirs)


def into_sqlite(share, size, runs, target=None):
    for name, path, types, separator in [
        ("flights", flights(10 // share), flight_types(), ","),
        ("sensor readings", generated.sensors(share), SENSORS, ","),
        ("German bookings", generated.bookings(share), BOOKINGS, ";"),
        ("quoted prose", generated.reviews(share), REVIEWS, ","),
    ]:
        ours, shell = side_by_side(
            chained("sqlite", extractor(path, as_columns(types)), SQLITE),
            ["sqlite3", "out/t.sqlite", ".mode csv", f".separator {separator}", f".import '{path}' t"],
            runs=runs,
            before=clear,
        )
        yield Result(f"{size} of {name} into SQLite, typed", ours, "`sqlite3 .import`, untyped", shell, target)


def loading(server, path, types, mode=""):
    loader = f'[ a jvm:PostgresLoader ; {server.properties} ; jvm:table "t" ; {mode} ]'
    return chained("postgres", extractor(path, as_columns(types)), loader)


def resetting(server, indexing=""):
    """A function that gives the table back the rows that it has now."""
    server.sql("DROP TABLE IF EXISTS stored; ALTER TABLE t RENAME TO stored")
    script = f"DROP TABLE IF EXISTS t; CREATE TABLE t AS TABLE stored; {indexing}; VACUUM t; CHECKPOINT"
    return partial(server.sql, script)


def psql(server, *statements):
    options = ["--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"]
    return [postgres.programs() / "psql", *options, *(f"--command={each}" for each in statements), url(server)]


def create(table, types):
    return f"CREATE TABLE {table} ({', '.join(f'{name} {SQL_TYPES[kind]}' for name, kind in types.items())})"


def copy(table, path):
    return rf"\copy {table} FROM '{path}' (FORMAT csv, HEADER, NULL 'NA')"


def url(server):
    return f"postgresql://postgres:{quote(postgres.PASSWORD, safe='')}@127.0.0.1:{server.port}/postgres"
