"""Brings staged tables into an SQLite database that may have tables, indexes and views of its own."""

import re
import sqlite3
from collections.abc import Collection

from jvrunner import Failure
from jvrunner_processors.loaders.database import KEPT_RECEIPTS, RECEIPTS, Load, require_fit, sql_name, sql_names


def merge(database: sqlite3.Connection, loads: list[tuple[Load, str]]) -> None:
    """Each load comes with the name of its table in the attached database `stage`."""
    replaced = {load.table.lower() for load, _ in loads if load.mode == "replace"}
    orphans = _orphans(database, replaced)
    filled = set()
    for load, staged in loads:
        table, existing = f"main.{sql_name(load.table)}", _columns(database, load.table)
        if not existing:
            database.execute(f"CREATE TABLE {table} ({load.definitions()})")
        elif load.mode == "replace" and load.table.lower() not in filled:
            _empty(database, load, existing)
        columns = _columns(database, load.table)
        known = {name.lower(): kind for name, kind in columns.items()}
        types = {name: known[name.lower()] for name in load.columns if name.lower() in known}
        require_fit(load, types, (name for name in types if _alters(database, staged, name, load, types[name])))
        filled.add(load.table.lower())
        # Without a list of columns SQLite copies whole pages of rows.
        listed = "" if list(columns) == list(load.columns) else f"({sql_names(load.columns)})"
        insert = f"INSERT INTO {table} {listed} SELECT * FROM stage.{sql_name(staged)}"
        if load.key:
            _require_unique(database, load)
            insert += f" WHERE true {load.on_conflict()}"
        database.execute(insert)
    for child, count in _orphans(database, replaced).items():
        if count > orphans[child]:
            raise Failure(f'rows of the table "{child}" refer to rows that the new data lacks')


def store_receipts(database: sqlite3.Connection, scope: str, receipts: Collection[str]) -> None:
    if receipts:
        database.execute(f"CREATE TABLE IF NOT EXISTS main.{RECEIPTS} (number INTEGER PRIMARY KEY, scope, receipt)")
        database.executemany(f"INSERT INTO {RECEIPTS} VALUES (NULL, ?, ?)", [(scope, each) for each in receipts])
        database.execute(f"DELETE FROM {RECEIPTS} WHERE number <= last_insert_rowid() - {KEPT_RECEIPTS}")


def _columns(database: sqlite3.Connection, table: str) -> dict[str, str]:
    return dict(database.execute("SELECT name, upper(type) FROM pragma_table_info(?, 'main')", [table]))


def _alters(database: sqlite3.Connection, staged: str, column: str, load: Load, declared: str) -> bool:
    """A column of text keeps only a number's first digits, and any other with a type turns the text 007 into 7."""
    if "INT" not in declared and any(word in declared for word in ("CHAR", "CLOB", "TEXT")):
        return load.columns[column] == "REAL"
    if load.columns[column] != "TEXT" or declared in ("", "BLOB", "ANY"):
        return False
    numeric = f"CAST({sql_name(column)} AS NUMERIC) = {sql_name(column)}"
    return bool(database.execute(f"SELECT 1 FROM stage.{sql_name(staged)} WHERE {numeric} LIMIT 1").fetchall())


def _empty(database: sqlite3.Connection, load: Load, existing: dict[str, str]) -> None:
    table = f"main.{sql_name(load.table)}"
    if list(existing.items()) == list(load.columns.items()):
        database.execute(f"DELETE FROM {table}")
        return
    lost = {name.lower() for name in existing} - {name.lower() for name in load.columns}
    own = []
    for kind, name, owner, sql in database.execute(
        "SELECT type, name, tbl_name, sql FROM main.sqlite_master"
    ).fetchall():
        is_own = owner.lower() == load.table.lower()
        if sql and kind != "table" and (is_own or _mentions(sql, load.table)):
            # SQLite would not complain: it takes a quoted name that it does not know for text.
            if (used := next((column for column in lost if _mentions(sql, column)), None)) is not None:
                raise Failure(f'the {kind} "{name}" uses the column "{used}", which the new table "{load.table}" lacks')
            own += [sql] * is_own
    if _has_constraints(database, load.table):
        # They would go with the table, so it stays. SQLite refuses to drop a column that one of them needs.
        database.execute(f"DELETE FROM {table}")
        for name in [name for name in load.columns if name.lower() not in map(str.lower, existing)]:
            database.execute(f"ALTER TABLE {table} ADD COLUMN {sql_name(name)} {load.columns[name]}")
        for name in lost:
            database.execute(f"ALTER TABLE {table} DROP COLUMN {sql_name(name)}")
    else:
        database.execute(f"DROP TABLE {table}")
        database.execute(f"CREATE TABLE {table} ({load.definitions()})")
        for sql in own:
            database.execute(sql)


def _has_constraints(database: sqlite3.Connection, table: str) -> bool:
    (sql,) = database.execute("SELECT sql FROM main.sqlite_master WHERE name = ? COLLATE NOCASE", [table]).fetchone()
    keywords = r"\b(PRIMARY|UNIQUE|CHECK|NULL|REFERENCES|DEFAULT|COLLATE|AS|STRICT)\b"
    return re.search(keywords, re.sub(r'"[^"]*"', "", sql), re.IGNORECASE) is not None


def _mentions(sql: str, name: str) -> bool:
    spellings = "|".join(map(re.escape, {name, name.replace('"', '""')}))
    return re.search(rf"(?<!\w)(?:{spellings})(?!\w)", sql, re.IGNORECASE) is not None


def _require_unique(database: sqlite3.Connection, load: Load) -> None:
    try:
        probe = f"INSERT INTO main.{sql_name(load.table)} ({sql_names(load.key)}) SELECT {sql_names(load.key)}"
        database.execute(f"EXPLAIN {probe} FROM main.{sql_name(load.table)} WHERE false {load.on_conflict()}")
    except sqlite3.OperationalError:
        try:
            database.execute(
                f"CREATE UNIQUE INDEX main.{load.key_index()} ON {sql_name(load.table)} ({sql_names(load.key)})"
            )
        except sqlite3.IntegrityError:
            raise Failure(f'the table "{load.table}" already has several rows with one jvm:key') from None


def _orphans(database: sqlite3.Connection, parents: set[str]) -> dict[str, int]:
    """For each table that refers to one of `parents`, how many of its rows refer to nothing."""
    references = """SELECT DISTINCT m.name, lower(f."table")
        FROM main.sqlite_master m, pragma_foreign_key_list(m.name, 'main') f WHERE m.type = 'table'"""
    children = [child for child, parent in database.execute(references).fetchall() if parent in parents]
    count = "SELECT count(*) FROM pragma_foreign_key_check(?, 'main')"
    return {child: database.execute(count, [child]).fetchone()[0] for child in children}
