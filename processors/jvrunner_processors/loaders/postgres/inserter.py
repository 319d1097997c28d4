"""Stores rows in a table of PostgreSQL: by COPY where that does the same as INSERT, and else from arrays."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.values.arrays import storage_of
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.rows import Fault, Rows
from jvrunner_processors.loaders.database.sifting import Inserter
from jvrunner_processors.loaders.database.sql import on_conflict, sql_names
from jvrunner_processors.loaders.postgres.binary import BINARY_TYPES, as_binary
from jvrunner_processors.loaders.postgres.catalog import takes_any_row
from jvrunner_processors.loaders.postgres.plan import Plan
from jvrunner_processors.loaders.postgres.row_by_row import store_each
from jvrunner_processors.loaders.postgres.session import Session
from jvrunner_processors.loaders.postgres.types import as_array, as_csv, for_column, is_own_type

_MOST_ROUNDS = 16


class PostgresInserter(Inserter):
    def __init__(self, session: Session, plan: Plan, load: Load, *, has_arbiter: bool, is_new: bool) -> None:
        self._session, self._plan, self._load = session, plan, load
        self._has_arbiter, self._is_new = has_arbiter, is_new
        layout = plan.layout
        self._can_copy = layout.kind in "rp" and not layout.has_policies and not layout.has_rules

    def insert_bulk(self) -> bool:
        plan, load = self._plan, self._load
        if plan.key or not self._can_copy or plan.layout.kind != "r":
            return False
        if not plan.is_rewritten:
            # With one COPY the server never waits for the next.
            return not plan.checks and self._copy(load.chunks()) == load.count
        # To a reader with an older snapshot, a table that was rewritten is empty unless its rows are frozen.
        # FREEZE needs the table to be emptied since the last savepoint.
        self._session.execute(f"TRUNCATE {plan.table}")
        return all(self._passes_checks(rows) and self._copy([rows], ", FREEZE") == len(rows) for rows in load.chunks())

    def insert_all(self, rows: Rows) -> bool:
        plan = self._plan
        if plan.key and (plan.kept or not self._has_arbiter):
            return False
        if not self._passes_checks(rows):
            return False
        if plan.kept:
            return self._insert(rows, plan.kept.on_conflict(plan.layout, plan.names)) == len(rows)
        if plan.key:
            # In a new table the keys are likely to be new too, and COPY is several times as fast.
            is_copied = self._is_new and self._session.succeeds(lambda: self._copy([rows]) == len(rows))
            return is_copied or self._upsert(rows)
        count = self._copy([rows]) if self._can_copy else self._insert(rows)
        return count == len(rows) or not plan.counts_rows

    def insert_each(self, rows: Rows) -> list[Fault]:
        return store_each(self._session, self._plan, rows.numbers, self._columns(rows))

    def _columns(self, rows: Rows) -> list[pa.Array]:
        return [
            for_column(values, column) for values, column in zip(rows.batch.columns, self._plan.columns, strict=True)
        ]

    def _passes_checks(self, rows: Rows) -> bool:
        checks = self._plan.checks
        if not checks:
            return True
        columns = self._columns(rows)
        arrays: list[str] = []
        failures = []
        for check in checks:
            values = [columns[index] for index in check.indices]
            if len(values) == 1:
                values = [values[0].unique()]
            names = [f"unnest(${len(arrays) + n}::text[]) AS c{index}" for n, index in enumerate(check.indices, 1)]
            arrays += map(as_array, values)
            failures.append(f"EXISTS (SELECT FROM (SELECT {', '.join(names)}) AS given WHERE NOT ({check.condition}))")
        return not self._session.execute(f"SELECT {' OR '.join(failures)}", arrays)[0][0]

    def _copy(self, chunks: Iterable[Rows], options: str = "") -> int:
        plan = self._plan
        statement = f"COPY {plan.table} ({sql_names(plan.names)}) FROM STDIN"
        if plan.has_same_types and all(kind in BINARY_TYPES for kind in plan.schema.types):
            data = as_binary(rows.batch for rows in chunks)
            return self._session.copy(f"{statement} (FORMAT binary{options})", data)
        lines = (piece for rows in chunks for piece in as_csv(self._columns(rows)))
        return self._session.copy(f"{statement} (FORMAT csv{options})", lines)

    def _insert(self, rows: Rows, clause: str = "") -> int:
        plan = self._plan
        arrays, values = [], []
        for index, column in enumerate(plan.columns):
            # Reading an array as its final type saves a step, but not every type has arrays.
            kind = column.declared if is_own_type(column.declared) else "text"
            arrays.append(f"unnest(${index + 1}::{kind}[]) AS c{index}")
            values.append(f"c{index}::{column.declared}")
        statement = f"""INSERT INTO {plan.table} AS parent ({sql_names(plan.names)}) OVERRIDING SYSTEM VALUE
            SELECT {", ".join(values)} FROM (SELECT {", ".join(arrays)}) AS given {clause}"""
        return self._session.change(statement, [as_array(values) for values in self._columns(rows)])

    def _upsert(self, rows: Rows) -> bool:
        plan = self._plan
        others = [name for name in plan.names if name not in plan.key]
        # Without other columns, a row that is there already is not counted, and only a trigger could skip one.
        counts_rows = plan.counts_rows and (others or plan.layout.has_triggers or plan.layout.kind != "r")
        for number, part in enumerate(self._rounds(rows)):
            if number == _MOST_ROUNDS:
                return False
            if self._insert(part, on_conflict(plan.key, others)) < len(part) and counts_rows:
                return False
        return True

    def _rounds(self, rows: Rows) -> Iterator[Rows]:
        """One statement cannot change a row twice, so rows with the same key go in one after another."""
        while rows:
            firsts = self._places(rows, "min")
            if len(firsts) == len(rows):
                yield rows
                return
            if self._takes_any():
                yield rows.take(self._places(rows, "max"))
                return
            yield rows.take(firsts)
            rows = rows.where(pc.invert(pc.is_in(pa.arange(0, len(rows)), firsts)))

    def _places(self, rows: Rows, which: str) -> pa.Array:
        """That of the first or the last row with each key."""
        if len(rows) == 1:
            return pa.arange(0, 1)
        indices = map(self._plan.names.index, self._plan.key)
        keys = {f"key {index}": storage_of(rows.batch.column(index)) for index in indices}
        groups = pa.table({**keys, "place": pa.arange(0, len(rows))}).group_by(list(keys), use_threads=False)
        return groups.aggregate([("place", which)])[f"place_{which}"].combine_chunks().sort()

    def _takes_any(self) -> bool:
        """Whether no row could be refused, so that those which a later one overwrites need not be tried."""
        plan, layout = self._plan, self._plan.layout
        is_simple = layout.kind == "r" and not layout.has_triggers and not layout.has_policies
        return plan.has_same_types and is_simple and takes_any_row(self._session, layout.oid, plan.key)
