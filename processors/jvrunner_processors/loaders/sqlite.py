"""Loads SQLite. Rows go to a private database, which becomes the file if that is new and is else merged into it."""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa

from jvrunner import Failure, Processor, Staging, Written, shown_path, sync
from jvrunner_processors.loaders.database import (
    BUSY_SECONDS,
    RECEIPTS,
    Database,
    Load,
    load_database,
    sql_name,
    storable,
)
from jvrunner_processors.loaders.sqlite_merging import merge, store_receipts

_TYPES = {"text": "TEXT", "integer": "INTEGER", "decimal": "REAL", "boolean": "BOOLEAN", "binary": "BLOB"}


@dataclass
class SQLiteLoader(Processor):
    file: Path
    table: str
    mode: str | None
    key: list[str] | None
    drop_table: bool | None

    async def run(self) -> None:
        mode = self.mode or (
            None if self.drop_table is None or self.key else "replace" if self.drop_table else "append"
        )
        # SQLite allows one writer, so the loaders of one file share a target.
        await load_database(self, self.enlist(SQLiteFile, self.file.resolve()), self.table, mode, self.key)


class SQLiteFile(Database):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._staging_folder: Staging | None = None
        self._stage: adbc.AdbcConnection | None = None
        self._names: dict[Load, str] = {}
        """What each load's table is called in the private database."""
        self._receipts: Collection[str] = ()
        self._merged: sqlite3.Connection | None = None
        self._new: Path | None = None

    def __str__(self) -> str:
        return shown_path(self._path)

    def stage(self, load: Load, table: pa.Table) -> None:
        rows, kinds = storable(table, _TYPES)
        with _worded():
            if not load.columns:
                load.columns = {name: _TYPES[kind] for name, kind in zip(table.schema.names, kinds, strict=True)}
                taken = load.table.lower() in map(str.lower, self._names.values())
                self._names[load] = f"{load.table} {id(load)}" if taken else load.table
                self._execute(f"CREATE TABLE {sql_name(self._names[load])} ({load.definitions()})")
            self._insert(sql_name(self._names[load]), rows)
        load.rows += table.num_rows

    def prepare(self, receipts: Collection[str]) -> None:
        self._receipts = receipts
        if not self._staging_folder:
            return
        with _worded():
            self._execute("COMMIT")
            self._close_stage()
            stage = self._staging_folder.folder / "stage"
            if any(Path(f"{self._path}{suffix}").exists() for suffix in ("", "-journal", "-wal")):
                self._merged = self._merge_into(self._path)
            elif receipts or any(load.key or name != load.table for load, name in self._names.items()):
                self._new = stage.with_name("new")
                with closing(self._merge_into(self._new)) as merged:
                    merged.execute("COMMIT")
            else:
                self._new = stage
                sync(stage)

    def commit(self) -> Iterable[Written]:
        with _worded():
            if self._new and not _move_unless_taken(self._new, self._path):
                self._merged = self._merge_into(self._path)
            if self._merged:
                self._merged.execute("COMMIT")
        address = self._path.as_uri()
        written = [
            Written(f'table "{load.table}" in {self}', load.rows, load.loader, address) for load in self.staged()
        ]
        self.abort()
        return written

    def abort(self) -> None:
        if self._merged:
            self._merged.close()
        self._close_stage()
        if self._staging_folder:
            self._staging_folder.remove()
        self._staging_folder, self._merged, self._new, self._names = None, None, None, {}
        self.forget()

    def receipts(self) -> Iterable[str]:
        if not self._path.exists():
            return []
        with _worded(), closing(sqlite3.connect(self._path, timeout=BUSY_SECONDS)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [RECEIPTS]).fetchall():
                return []
            return [
                row[0] for row in database.execute(f"SELECT receipt FROM {RECEIPTS} WHERE scope = ?", [self.scope()])
            ]

    def _insert(self, table: str, rows: pa.Table) -> None:
        self._execute(f"INSERT INTO {table} VALUES ({', '.join('?' * rows.num_columns)})", rows)

    def _execute(self, query: str, rows: pa.Table | None = None) -> None:
        if self._stage is None:
            self._staging_folder = Staging(self._path)
            self._database = adbc_driver_sqlite.connect((self._staging_folder.folder / "stage").as_uri())
            self._stage = adbc.AdbcConnection(self._database)
            # Nobody sees this file until it is whole and synced, so it needs no journal.
            for setting in (
                "PRAGMA page_size = 16384",
                "PRAGMA journal_mode = OFF",
                "PRAGMA synchronous = OFF",
                "BEGIN",
            ):
                self._execute(setting)
        if rows is None or rows.num_rows:
            with adbc.AdbcStatement(self._stage) as statement:
                statement.set_sql_query(query)
                if rows is not None:
                    statement.bind_stream(rows)
                statement.execute_update()

    def _close_stage(self) -> None:
        if self._stage:
            self._stage.close()
            self._database.close()
        self._stage = None

    def _merge_into(self, path: Path) -> sqlite3.Connection:
        """A connection with all done but the commit."""
        assert self._staging_folder
        database = sqlite3.connect(path.as_uri(), timeout=BUSY_SECONDS, isolation_level=None, uri=True)
        try:
            database.execute("ATTACH ? AS stage", [(self._staging_folder.folder / "stage").as_uri() + "?immutable=1"])
            # Readers are waited for now, so that they cannot make the commit fail.
            database.execute("BEGIN EXCLUSIVE")
            merge(database, [(load, self._names[load]) for load in self.staged()])
            store_receipts(database, self.scope(), self._receipts)
        except BaseException:
            database.close()
            raise
        return database


def _move_unless_taken(source: Path, target: Path) -> bool:
    """A link fails where a rename would replace the file that another run has made meanwhile."""
    try:
        os.link(source, target)
    except OSError:
        if target.exists():
            return False
        source.rename(target)  # This file system has no links.
    sync(target.parent)
    return True


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, adbc.Error) as error:
        raise Failure(str(error).splitlines()[0].rpartition("[SQLite] ")[2]) from None
