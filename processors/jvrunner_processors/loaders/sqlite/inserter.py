"""Stores rows in a table of SQLite."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.rows import as_text
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.rows import SKIPPED, Fault, Faults, Rows
from jvrunner_processors.loaders.database.sifting import Inserter
from jvrunner_processors.loaders.database.sql import (
    Refused,
    fold,
    mentions,
    on_conflict,
    sql_name,
    sql_names,
)
from jvrunner_processors.loaders.sqlite.connection import NoRowid, SQLiteConnection
from jvrunner_processors.loaders.sqlite.effects import KeptRows
from jvrunner_processors.loaders.sqlite.schema import Layout, primary_key, triggers_on
from jvrunner_processors.loaders.sqlite.types import affinity, altered, may_alter


@dataclass(frozen=True)
class Copy:
    """A table that has the rows of a load already."""

    sql: str
    can_be_renamed: bool
    """Whether it lies in the new file, and no other rows are meant for its table."""


class SQLiteInserter(Inserter):
    def __init__(
        self,
        connection: SQLiteConnection,
        layout: Layout,
        schema: pa.Schema,
        load: Load,
        key: Sequence[str],
        copy: Copy | None,
        kept: KeptRows | None,
    ) -> None:
        self._connection, self._layout, self._load = connection, layout, load
        self._table, self._names, self._key = f"main.{sql_name(layout.name)}", schema.names, key
        self._places = {fold(name): f"?{number}" for number, name in enumerate(self._names, 1)}
        self._kept = kept if kept and set(map(fold, kept.key)) <= set(self._places) else None
        self._others = [name for name in self._names if name not in self._key]
        declared = {name: self._declared(name) for name in self._names}
        self._may_alter = {f.name: declared[f.name] for f in schema if may_alter(f.type, declared[f.name])}
        # SQLite would keep only the first 15 digits of these.
        self._as_text = {f.name for f in schema if f.type == pa.float64() and affinity(declared[f.name]) == "TEXT"}
        self._copy = None if self._as_text else copy
        # The clause overrides those in triggers too, so it is there only if the table would drop or replace rows.
        self._or_abort = "OR ABORT" if re.search(r"\bON\s+CONFLICT\b", layout.sql, re.IGNORECASE) else ""
        self._values = f"VALUES ({', '.join('?' * len(schema))})"
        try:
            connection.change(self._insert(self._values), [])
        except Refused as error:
            raise Failure(f'the table "{layout.name}" takes no rows: {error}') from None

    def insert_bulk(self) -> bool:
        if not self._copy or self._may_alter or self._layout.is_rtree:
            return False
        if self._copy.can_be_renamed:
            self._connection.execute(f"DROP TABLE {self._table}")
            self._connection.execute(f"ALTER TABLE {self._copy.sql} RENAME TO {sql_name(self._layout.name)}")
            return True
        if not self._key and list(map(fold, self._names)) == list(self._layout.columns):
            # Without a list of columns SQLite copies each record as it is.
            statement = f"INSERT {self._or_abort} INTO {self._table} SELECT * FROM {self._copy.sql}"
        else:
            statement = self._insert(f"SELECT {sql_names(self._names)} FROM {self._copy.sql} WHERE true")
        return self._connection.change(statement, [()]) == self._load.count

    def screen(self, rows: Rows, faults: Faults) -> Rows:
        for name, declared in self._may_alter.items():
            reason = f"would be altered by the column's type, {declared}"
            rows = faults.take_from(rows, altered(rows.batch[name], declared), name, reason)
        return rows

    def insert_all(self, rows: Rows) -> bool:
        if self._kept or self._layout.is_rtree:
            return False
        if self._copy:
            source = f"SELECT {sql_names(self._names)} FROM {self._copy.sql} WHERE _rowid_ BETWEEN ? + 1 AND ? + 1"
            return self._connection.change(self._insert(source), _ranges(rows.numbers)) == len(rows)
        return self._connection.change(self._insert(self._values), self.tuples(rows)) == len(rows)

    def insert_each(self, rows: Rows) -> list[Fault]:
        insert, update = self._insert(self._values), self._update()
        faults = []
        columns_by_reason: dict[str, str | None] = {}
        for number, values in zip(rows.numbers.to_pylist(), self.tuples(rows), strict=True):
            insert_one = partial(self._insert_one, insert, update, values)
            try:
                # A statement that fails undoes itself, but not always what its triggers have done.
                if not (self._connection.attempt(insert_one) if self._needs_undo else insert_one()):
                    faults.append(Fault(number, None, SKIPPED))
            except NoRowid:
                faults.append(Fault(number, self._primary_key[0], "is not an integer, which the primary key must be"))
            except Refused as error:
                reason = str(error)
                if reason not in columns_by_reason:
                    columns_by_reason[reason] = self._column_in(reason)
                faults.append(Fault(number, columns_by_reason[reason], reason))
        return faults

    def _insert_one(self, insert: str, update: str | None, values: Sequence[object]) -> bool:
        if self._kept and self._connection.execute(self._claim, values):
            return bool(self._connection.change(self._overwrite, [values])) or self._holds(self._kept.key, values)
        # An upsert would check the defaults of the columns that the row lacks, although it leaves those alone.
        if update and self._connection.change(update, [values]):
            return True
        before = self._connection.raw.total_changes
        if self._connection.change(insert, [values]):
            if self._layout.is_rtree:
                self._require_exact(values)
            return True
        if self._key:
            return self._holds(self._key, values)
        return self._layout.is_view and self._connection.raw.total_changes > before

    def _require_exact(self, values: Sequence[object]) -> None:
        """An R*Tree keeps 32 bits of a coordinate, and stores 0 for what is no number."""
        for name, value in zip(self._names, values, strict=True):
            if value is None and fold(name) == next(iter(self._layout.columns)):
                continue  # It has numbered the row.
            query = f"SELECT {sql_name(name)} IS ? FROM {self._table} WHERE rowid = last_insert_rowid()"
            if self._connection.execute(query, [value]) != [(1,)]:
                raise Refused(f"would be altered by the R*Tree: {name}")

    def _holds(self, key: Sequence[str], values: Sequence[object]) -> bool:
        """Whether the table has just this row already. A trigger may skip an update that would change nothing."""
        same = " AND ".join(f"{sql_name(name)} IS {place} COLLATE BINARY" for name, place in self._places.items())
        return bool(self._connection.execute(f"SELECT 1 FROM {self._table} WHERE {self._has(key)} AND {same}", values))

    def _has(self, key: Sequence[str]) -> str:
        return " AND ".join(f"{sql_name(name)} = {self._places[fold(name)]}" for name in key)

    @cached_property
    def _claim(self) -> str:
        """Strikes the row's key from those of the old rows, if it is among them."""
        assert self._kept
        # A statement must name the last parameter to take them all.
        stored = f"SELECT {sql_names(self._kept.key)} FROM {self._table} WHERE {self._has(self._kept.key)}"
        return f"""WITH unused AS (SELECT ?{len(self._names)})
            DELETE FROM {self._kept.keys} WHERE ({sql_names(self._kept.key)}) IN ({stored}) RETURNING 1"""

    @cached_property
    def _overwrite(self) -> str:
        """Unlike an UPDATE it runs the triggers that guard a new row, and gives the other columns their defaults."""
        assert self._kept
        staying = set(map(fold, self._primary_key)) - set(self._places)
        names = [
            name for name, column in self._layout.columns.items() if not column.is_generated and name not in staying
        ]
        insert = f"INSERT {self._or_abort} INTO {self._table} ({sql_names(self._names)}) {self._values}"
        return f"{insert} {on_conflict(self._kept.key, names)}"

    def _insert(self, source: str) -> str:
        statement = f"INSERT {self._or_abort} INTO {self._table} ({sql_names(self._names)}) {source}"
        return f"{statement} {on_conflict(self._key, self._others or self._key)}" if self._key else statement

    def _update(self) -> str | None:
        if not self._key:
            return None
        changes = ", ".join(f"{sql_name(name)} = {self._places[fold(name)]}" for name in self._others or self._key)
        return f"UPDATE {self._or_abort} {self._table} SET {changes} WHERE {self._has(self._key)}"

    def tuples(self, rows: Rows) -> Iterator[tuple[object, ...]]:
        columns = (as_text(rows.batch[name]) if name in self._as_text else rows.batch[name] for name in self._names)
        return zip(*(column.to_pylist() for column in columns), strict=True)

    @cached_property
    def _needs_undo(self) -> bool:
        return self._layout.is_rtree or bool(triggers_on(self._connection, self._layout))

    @cached_property
    def _primary_key(self) -> list[str]:
        return primary_key(self._connection, self._layout) or ["rowid"]

    def _declared(self, name: str) -> str:
        declared = self._layout.columns[fold(name)].type
        return "" if declared == "ANY" and self._layout.is_strict else declared

    def _column_in(self, reason: str) -> str | None:
        """SQLite names the columns of a constraint only in its message, after the table or a colon."""
        end = reason.partition(f"{self._layout.name}.")[2] or reason.partition(": ")[2]
        names = (*self._names, *(column.name for column in self._layout.columns.values()))
        return next((name for name in names if mentions(end, name)), None)


def _ranges(numbers: pa.Array) -> Iterator[tuple[int, int]]:
    """The first and last of each run of numbers that follow each other."""
    runs = pc.run_end_encode(pc.subtract(numbers, pa.arange(0, len(numbers))))
    start = 0
    for end, offset in zip(runs.run_ends.to_pylist(), runs.values.to_pylist(), strict=True):
        yield start + offset, end - 1 + offset
        start = end
