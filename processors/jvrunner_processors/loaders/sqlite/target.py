"""An SQLite file as a target."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, NotCommitted, Receipts, Unavailable, sync
from jvrunner_processors.loaders.database.files import DatabaseFile
from jvrunner_processors.loaders.database.load import Load, Settings
from jvrunner_processors.loaders.database.sql import fold
from jvrunner_processors.loaders.sqlite.connection import SQLiteConnection
from jvrunner_processors.loaders.sqlite.copies import PRIVATE_FILE, Copies, can_copy
from jvrunner_processors.loaders.sqlite.effects import own_tables
from jvrunner_processors.loaders.sqlite.inserter import Copy
from jvrunner_processors.loaders.sqlite.references import Children, Guard, Reference, read_references
from jvrunner_processors.loaders.sqlite.schema import triggers_that_only_abort
from jvrunner_processors.loaders.sqlite.table import SQLiteTable
from jvrunner_processors.loaders.sqlite.types import stored_type

_CACHE_KILOBYTES = 2**16


class SQLiteFile(DatabaseFile[SQLiteTable]):
    _connection: SQLiteConnection

    def __init__(self, path: Path) -> None:
        super().__init__(SQLiteConnection(), path)
        self._copies: Copies | None = None

    @staticmethod
    def stored_type(kind: pa.DataType) -> pa.DataType | None:
        return stored_type(kind)

    @staticmethod
    def unfit(values: pa.Array) -> tuple[pa.Array, str] | None:
        return (pc.is_nan(values), "is NaN, which SQLite cannot hold") if pa.types.is_floating(values.type) else None

    def on_start(self) -> None:
        super().on_start()
        if self._path.exists():
            self._connection.open(self._path, seconds=0)
            with self._held, suppress(Unavailable):
                self._held.callback(self._connection.close)
                self._connection.execute("PRAGMA schema_version")

    def stage(self, load: Load, batches: Sequence[pa.RecordBatch]) -> None:
        super().stage(load, batches)
        if batches and can_copy(load):
            if not self._copies:
                may_be_kept = not self._path.exists() and not load.settings.key
                self._copies = Copies(self._hidden("copies"), may_be_kept=may_be_kept)
                self._held.callback(self._copies.close)
            self._copies.add(load, batches)

    def acquire_lock(self, seconds: float) -> None:
        if self._copies:
            self._copies.finish()
        deadline = time.monotonic() + seconds
        self._lock_name(seconds)
        self._held.callback(self._connection.close)
        if self._path.exists():
            self._connection.open(self._path, max(deadline - time.monotonic(), 0))
        else:
            self._open_new_file()
        self._connection.execute("PRAGMA foreign_keys = OFF")
        # With the usual 2 MB, each key that is out of order would read and write a page of its index.
        self._connection.execute(f"PRAGMA cache_size = -{_CACHE_KILOBYTES}")
        self._offer_copies()
        # Readers are waited for now, so that they cannot make the commit fail.
        self._connection.execute("BEGIN EXCLUSIVE")

    def prepare(self, receipts: Receipts) -> None:
        super().prepare(receipts)
        if not self._new_file:
            return
        if self._copies and self._copies.path == self._new_file:
            for name in self._copies.tables.values():
                self._connection.execute(f"DROP TABLE IF EXISTS main.{name}")
        is_empty = not self._connection.execute("SELECT 1 FROM main.sqlite_master LIMIT 1")
        self._connection.execute("COMMIT")
        self._connection.close()
        if is_empty:
            self._new_file.unlink()
        else:
            sync(self._new_file)

    def abort(self) -> None:
        self._copies = None
        super().abort()

    def on_timeout(self) -> None:
        self._connection.interrupt()

    def _locate(self, settings: Settings) -> str:
        return fold(settings.table)

    def _table(self, loads: Sequence[Load]) -> SQLiteTable:
        return SQLiteTable(self._connection, self._path, loads)

    def _fill(self, tables: Sequence[SQLiteTable]) -> None:
        references = read_references(self._connection)
        guard = Guard(self._connection, references)
        children = self._children(tables, references)
        for table in tables:
            table.guard, table.kept = guard, None
            updates = any(load.settings.key for load in table.staged())
            guard.watch(fold(table.name), updates=updates, is_replaced=bool(table.outgoing))

        def fill_with_parents() -> bool:
            self._fill_once(tables)
            return guard.all_parents_came()

        with triggers_that_only_abort(self._connection):
            if references:
                while not self._connection.attempt(fill_with_parents):
                    pass
            else:
                self._fill_once(tables)
        for table, each in children:
            each.check(self._first_rejection(table))

    def _fill_table(self, table: SQLiteTable) -> None:
        super()._fill_table(table)
        table.delete_kept_rows()

    def _children(
        self, tables: Sequence[SQLiteTable], references: Sequence[Reference]
    ) -> list[tuple[SQLiteTable, Children]]:
        """Another table that is replaced has none of its old rows when the guard looks for their parents."""
        losing = {
            name: table for table in tables if table.outgoing for name in own_tables(self._connection, table.layout)
        }
        replaced = {name: table for name, table in losing.items() if table.is_replaced()}
        return [
            (table, Children(self._connection, reference, table.outgoing, table.staged_columns()))
            for reference in references
            if (table := losing.get(reference.parent))
            and table.outgoing
            and table.exists()
            and replaced.get(reference.child) in (None, table)
        ]

    def _commit(self) -> None:
        if not self._new_file:
            try:
                self._connection.execute("COMMIT")
            except Failure as error:
                if self._connection.raw.in_transaction:
                    raise NotCommitted(str(error)) from error
                raise
        else:
            self._publish(logs=["-journal", "-wal", "-shm"])

    def _open_new_file(self) -> None:
        """Where each copy is just what its table should hold, their file becomes the database."""
        alone = [table.loads[0] for table in self.destinations() if len(table.loads) == 1]
        if self._copies and all(
            load in alone and load.is_bulk and not load.settings.key for load in self._copies.tables
        ):
            self._new_file = self._copies.path
        else:
            self._new_file = self._hidden("new")
        self._connection.open(self._new_file, seconds=0, mode="rwc")
        for statement in (*PRIVATE_FILE, "PRAGMA journal_mode = MEMORY"):
            self._connection.execute(statement)

    def _offer_copies(self) -> None:
        copies: dict[Load, Copy] = {}
        # A database cannot be attached to one of another encoding.
        if self._copies and self._connection.execute("PRAGMA encoding") == [("UTF-8",)]:
            is_main = self._copies.path == self._new_file
            if not is_main:
                self._connection.execute("ATTACH ? AS copies", [f"{self._copies.path.as_uri()}?immutable=1"])
            schema = "main" if is_main else "copies"
            copies = {
                load: Copy(f"{schema}.{name}", is_main) for load, name in self._copies.tables.items() if load.is_bulk
            }
        for table in self.destinations():
            table.copies = copies
