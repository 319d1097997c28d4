"""Loads PostgreSQL. Rows are copied into temporary tables, so the real ones are locked only at the end."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from urllib.parse import quote

import pyarrow as pa

from jvrunner import Failure, Processor, Written
from jvrunner_processors.loaders.database import (
    KEPT_RECEIPTS,
    RECEIPTS,
    Database,
    Load,
    load_database,
    require_fit,
    sql_name,
    sql_names,
    storable,
)
from jvrunner_processors.loaders.postgres_session import Session

MAX_NAME_BYTES = 63
_TYPES = {
    "text": "text",
    "integer": "bigint",
    "decimal": "double precision",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp with time zone",
    "binary": "bytea",
}
# PostgreSQL rounds these as it stores them, without a word.
_LOSSY = {
    "double precision": ("smallint", "integer", "bigint", "real"),
    "bigint": ("real",),
    "timestamp with time zone": ("date",),
}


@dataclass
class PostgresLoader(Processor):
    host: str
    port: int
    username: str
    password: str | None
    database: str
    schema: str | None
    table: str
    mode: str | None
    key: list[str] | None

    async def run(self) -> None:
        database = self.enlist(PostgresDatabase, self.host, self.port, self.database, self.username, self.password)
        await load_database(self, database, self.table, self.mode, self.key, self.schema)


class PostgresDatabase(Database):
    remote = True

    def __init__(self, host: str, port: int, name: str, username: str, password: str | None) -> None:
        super().__init__()
        self._address = f"postgresql://{host}:{port}/{quote(name)}"
        settings = {"host": host, "port": port, "dbname": name, "user": username, "connect_timeout": 20}
        self._session = Session(settings | ({"password": password} if password else {}))
        self._execute, self._columns = self._session.execute, self._session.columns

    def __str__(self) -> str:
        return self._address

    def stage(self, load: Load, table: pa.Table) -> None:
        rows, kinds = storable(table, _TYPES)
        if not load.columns:
            for name in (load.table, *table.schema.names):
                if len(name.encode()) > MAX_NAME_BYTES:
                    raise Failure(f'PostgreSQL would cut the name "{name}" to {MAX_NAME_BYTES} bytes')
            load.columns = {name: _TYPES[kind] for name, kind in zip(table.schema.names, kinds, strict=True)}
            columns = [f"c{index} {kind}" for index, kind in enumerate(load.columns.values())] + ["n bigint"] * bool(
                load.key
            )
            self._execute(f"CREATE TEMPORARY TABLE {self._staged(load)} ({', '.join(columns)}) ON COMMIT DROP")
        if load.key:
            rows = rows.append_column("n", pa.arange(load.rows, load.rows + rows.num_rows))
        self._session.copy(self._staged(load), rows)
        load.rows += table.num_rows

    def prepare(self, receipts: Collection[str]) -> None:
        if not (loads := self.staged()):
            return
        # Two runs that each create a table, or lock the same two in another order, would else collide.
        for table in sorted({_qualified(load) for load in loads} | ({RECEIPTS} if receipts else set())):
            self._execute("SELECT 1 FROM pg_advisory_xact_lock(hashtext($1))", table)
        filled = set()
        for load in loads:
            self._make_room(load, replace=load.mode == "replace" and _qualified(load) not in filled)
            self._insert(load)
            filled.add(_qualified(load))
        if receipts:
            self._store(receipts)
        self._execute("SET CONSTRAINTS ALL IMMEDIATE")

    def commit(self) -> Iterable[Written]:
        written = [
            Written(f'table "{load.table}" in {self}', load.rows, load.loader, self._address) for load in self.staged()
        ]
        self._session.end(commit=True)
        self.forget()
        return written

    def abort(self) -> None:
        self.forget()
        self._session.end(commit=False)

    def receipts(self) -> Iterable[str]:
        found = []
        if self._columns(self._receipts_table()):
            found = self._execute(f"SELECT receipt FROM {self._receipts_table()} WHERE scope = $1", self.scope())
        if not self.staged():
            self.abort()
        return [receipt for (receipt,) in found]

    def close(self) -> None:
        self._session.close()

    def _make_room(self, load: Load, *, replace: bool) -> None:
        table = _qualified(load)
        if not (existing := self._columns(table)):
            self._execute(f"CREATE TABLE {table} ({load.definitions()})")
        elif replace:
            self._execute(f"TRUNCATE {table}")
            self._reshape(table, existing, load)
        else:
            clashes = [name for name, kind in load.columns.items() if existing.get(name) in _LOSSY.get(kind, ())]
            require_fit(load, existing, clashes)

    def _reshape(self, table: str, existing: dict[str, str], load: Load) -> None:
        """The table itself stays, and so do its grants. PostgreSQL refuses to take a column from under a view."""
        if list(existing.items()) == list(load.columns.items()):
            return
        in_use = self._execute(
            """SELECT 1 FROM pg_depend WHERE refobjid = to_regclass($1) AND refobjsubid > 0
            UNION SELECT 1 FROM pg_attribute WHERE attrelid = to_regclass($1) AND attacl IS NOT NULL""",
            table,
        )
        # Columns cannot be moved, so they get the new order only if nothing rests on them.
        kept = {name: kind for name, kind in existing.items() if in_use and name in load.columns}
        changes = [f"DROP COLUMN {sql_name(name)}" for name in existing if name not in kept]
        for name, kind in load.columns.items():
            if name not in kept:
                changes.append(f"ADD COLUMN {sql_name(name)} {kind}")
            elif kept[name] != kind:
                changes.append(f"ALTER COLUMN {sql_name(name)} TYPE {kind} USING NULL")
        if changes:
            self._execute(f"ALTER TABLE {table} {', '.join(changes)}")

    def _insert(self, load: Load) -> None:
        table, staged = _qualified(load), {name: f"c{index}" for index, name in enumerate(load.columns)}
        insert, rows = (
            f"INSERT INTO {table} ({sql_names(staged)})",
            f"{', '.join(staged.values())} FROM {self._staged(load)}",
        )
        if not load.key:
            self._execute(f"{insert} SELECT {rows}")
            return
        unique = """SELECT indexrelid::text, attname::text FROM pg_index JOIN pg_attribute
            ON attrelid = indrelid AND attnum = ANY(indkey)
            WHERE indrelid = to_regclass($1) AND indisunique AND indpred IS NULL"""
        indexed = self._execute(unique, table)
        if set(load.key) not in [{name for other, name in indexed if other == index} for index, _ in indexed]:
            self._execute(f"CREATE UNIQUE INDEX {load.key_index()} ON {table} ({sql_names(load.key)})")
        key = ", ".join(staged[name] for name in load.key)
        self._execute(f"{insert} SELECT DISTINCT ON ({key}) {rows} ORDER BY {key}, n DESC {load.on_conflict()}")

    def _store(self, receipts: Collection[str]) -> None:
        if not self._columns(table := self._receipts_table()):
            self._execute(f"CREATE TABLE {table} (number bigserial PRIMARY KEY, scope text, receipt text)")
        insert = f"INSERT INTO {table} (scope, receipt) SELECT $1, json_array_elements_text($2::json)"
        self._execute(insert, self.scope(), json.dumps(list(receipts)))
        self._execute(f"DELETE FROM {table} WHERE number <= (SELECT max(number) FROM {table}) - {KEPT_RECEIPTS}")

    def _receipts_table(self) -> str:
        schemas = sorted(load.schema or "" for load in self.loads)
        return f"{sql_name(schemas[0])}.{RECEIPTS}" if schemas[0] else RECEIPTS

    def _staged(self, load: Load) -> str:
        return f"jvrunner_stage_{self.loads.index(load)}"


def _qualified(load: Load) -> str:
    return ".".join(sql_name(part) for part in (load.schema, load.table) if part)
