"""A table of SQLite."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from jvrunner import Failure, shown_path
from jvrunner_processors.loaders.database.ledger import FIRST_FORMAT, read_first_format
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.rows import KEPT_BY_TABLE, Faults
from jvrunner_processors.loaders.database.sifting import Inserter, SiftingTable
from jvrunner_processors.loaders.database.sql import (
    Refused,
    definitions,
    fold,
    on_conflict,
    sql_name,
    sql_names,
)
from jvrunner_processors.loaders.database.table import ALL_ROWS, UNTYPED, Column, new_mark
from jvrunner_processors.loaders.sqlite import effects, schema
from jvrunner_processors.loaders.sqlite.connection import SQLiteConnection
from jvrunner_processors.loaders.sqlite.inserter import Copy, SQLiteInserter
from jvrunner_processors.loaders.sqlite.references import Guard
from jvrunner_processors.loaders.sqlite.types import MOST_COLUMNS, TYPES

_STRICT_TYPES = {"BOOLEAN": "INTEGER", UNTYPED: "ANY"}


class SQLiteTable(SiftingTable):
    most_columns = MOST_COLUMNS
    connection: SQLiteConnection

    def __init__(self, connection: SQLiteConnection, path: Path, loads: Sequence[Load]) -> None:
        name = loads[0].settings.table
        super().__init__(connection, name, self.beside(fold(name)), loads)
        self._path = path
        self.copies: Mapping[Load, Copy] = {}
        self.guard: Guard | None = None
        self.kept: effects.KeptRows | None = None

    def __str__(self) -> str:
        return f'table "{self.name}" in {shown_path(self._path)}'

    def identity(self) -> str:
        return f"{self._path.as_uri()}#{fold(self.name)}"

    @cached_property
    def layout(self) -> schema.Layout:
        return schema.read_layout(self.connection, self.name)

    def fold(self, name: str) -> str:
        return fold(name)

    def exists(self) -> bool:
        return bool(self.layout.sql)

    def columns(self) -> Mapping[str, Column]:
        return self.layout.columns

    def parents(self) -> Collection[str]:
        found = self.connection.execute("""SELECT "table" FROM pragma_foreign_key_list(?, 'main')""", [self.name])
        return [self.beside(fold(name)) for (name,) in found]

    def is_plain(self, wanted: Mapping[str, str]) -> bool:
        return schema.is_plain(self.connection, self.layout)

    def plain_columns(self) -> Collection[str]:
        return schema.plain_columns(self.connection, self.layout)

    def depends_on_order(self) -> bool:
        return self.kept is not None or (self.guard is not None and self.guard.is_strict)

    def numbered_column(self) -> str | None:
        key = [fold(name) for name in schema.primary_key(self.connection, self.layout)]
        return key[0] if len(key) == 1 and self.columns()[key[0]].type == "INTEGER" else None

    def type_for(self, kind: pa.DataType) -> str:
        return _STRICT_TYPES.get(TYPES[kind], TYPES[kind]) if self.layout.is_strict else TYPES[kind]

    def problem_with_name(self, name: str) -> str | None:
        return "has a NUL in its name" if "\0" in name else None

    def room_for_columns(self) -> int:
        return 0 if self.exists() and not self.layout.is_ordinary else MOST_COLUMNS - len(self.columns())

    def extend(self, types: Mapping[str, str]) -> None:
        if not self.exists():
            self._alter(f"CREATE TABLE {self.beside(self.name)} ({definitions(types)})")
            return
        with schema.breaking_nothing(self.connection, self.name):
            for name, kind in types.items():
                self._alter(f"ALTER TABLE {self.sql} ADD COLUMN {definitions({name: kind})}")

    def rebuild(self, types: Mapping[str, str]) -> None:
        self._alter(f"DROP TABLE {self.sql}")
        self.extend(types)

    def drop_columns(self, names: Collection[str]) -> None:
        for name in names:
            self._alter(f"ALTER TABLE {self.sql} DROP COLUMN {sql_name(name)}")

    def delete_rows(self) -> None:
        if not self.outgoing or not self.has_rows():
            return
        self.kept = effects.keep_rows(self.connection, self.layout, self.outgoing, self.staged_columns())
        self._delete(f"{self.outgoing} AND ({self.kept.lacks_key()})" if self.kept else self.outgoing)

    def store_apart(self, load: Load) -> str:
        table, names = f"temp.{self.name_apart(load)}", load.schemas[0].names
        self.connection.execute(f"CREATE TABLE {table} AS SELECT {sql_names(names)} FROM {self.sql} WHERE false")
        for rows in load.chunks():
            inserter = SQLiteInserter(self.connection, self.layout, rows.batch.schema, load, (), None, None)
            values = inserter.tuples(inserter.screen(rows, Faults()))
            self.connection.change(f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})", values)
        return table

    def index(self, names: Sequence[str], *, unique: bool = False) -> None:
        kind = "UNIQUE INDEX" if unique else "INDEX"
        self._alter(f"CREATE {kind} main.{self.key_index(names)} ON {sql_name(self.name)} ({sql_names(names)})")

    def free_unique_values(self) -> bool:
        self.delete_kept_rows()
        return self.kept is not None

    def delete_kept_rows(self) -> None:
        """Those that no new row has overwritten."""
        if self.kept:
            self._delete(self.kept.is_old())
            self.connection.execute(f"DELETE FROM {self.kept.keys}")

    def takes_in_bulk(self, load: Load) -> bool:
        return load in self.copies and not self.kept

    def inserter(self, load: Load, schema: pa.Schema, key: Sequence[str]) -> Inserter:
        if key:
            self._require_unique(key)
        return SQLiteInserter(self.connection, self.layout, schema, load, key, self.copies.get(load), self.kept)

    def name_in_ledger(self) -> str:
        return fold(self.name)

    def beside(self, name: str) -> str:
        return f"main.{sql_name(name)}"

    def has_beside(self, name: str) -> bool:
        return bool(self.connection.execute("SELECT 1 FROM main.sqlite_master WHERE name = ? COLLATE NOCASE", [name]))

    def incarnation(self) -> str:
        """A view or a virtual table can have no mark, so for those any change to the file's schema counts."""
        if mark := schema.mark_of(self.connection, self.layout):
            return mark
        return f"{self.name_in_ledger()} {self.connection.execute('PRAGMA main.schema_version')[0][0]}"

    def mark(self) -> None:
        """An index without entries or columns is in nobody's way, and goes where its table goes."""
        if self.layout.is_ordinary and not schema.mark_of(self.connection, self.layout):
            self._alter(f"CREATE INDEX main.{new_mark()} ON {sql_name(self.name)} (0) WHERE 0")

    def first_format_receipts(self) -> list[str]:
        if not self.has_beside(FIRST_FORMAT):
            return []
        return read_first_format(self.connection, FIRST_FORMAT, lambda _, name: fold(name) == fold(self.name))

    def _delete(self, condition: str) -> None:
        # Without a condition SQLite can drop the pages whole.
        rows = f"FROM {self.sql}" if condition == ALL_ROWS else f"FROM {self.sql} WHERE {condition}"
        try:
            with effects.leaving_others_alone(self.connection, self.layout):
                self.connection.execute(f"DELETE {rows}")
        except Refused as error:
            raise self.not_replaceable(error) from None
        if self.connection.execute(f"SELECT 1 {rows} LIMIT 1"):
            raise self.not_replaceable(KEPT_BY_TABLE)

    def _alter(self, statement: str) -> None:
        self.forget_layout()
        self.connection.execute(statement)

    def _require_unique(self, key: Sequence[str]) -> None:
        names = sql_names(key)
        try:
            self.connection.execute(
                f"INSERT INTO {self.sql} ({names}) SELECT {names} FROM {self.sql} WHERE false {on_conflict(key, ())}"
            )
        except Refused:
            try:
                self.index(key, unique=True)
            except Refused as error:
                raise Failure(f'the table "{self.name}" cannot get a unique index on its jvm:key: {error}') from None
