"""Constraints that wait for the commit. They are checked once all rows are in, and a failure is traced to its rows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa

from jvrunner_processors.loaders.database.sql import Refused
from jvrunner_processors.loaders.postgres.catalog import Reference
from jvrunner_processors.loaders.postgres.references import missing_parents
from jvrunner_processors.loaders.postgres.session import Session
from jvrunner_processors.loaders.postgres.table import PostgresTable
from jvrunner_processors.loaders.postgres.types import as_array

_ROUNDS = 4


class Deferred:
    def __init__(self, session: Session, tables: Sequence[PostgresTable]) -> None:
        self._session, self._tables = session, tables
        self._missing: defaultdict[Reference, set[str]] = defaultdict(set)

    def fill(self, fill: Callable[[], None]) -> None:
        """`fill` is undone and called again until they hold.

        At first they wait, as they were declared to. Then only foreign keys do, and the rows whose parents did not
        come are refused. In the end none waits, so that each failure belongs to the row at hand.
        """
        for table in self._tables:
            table.missing_parents = {}
        if not any(table.layout.has_triggers or table.layout.kind != "r" for table in self._tables):
            fill()
            return
        # The server refuses to alter a table, or to index it, while checks on it are waiting.
        with suppress(Refused):
            for number in range(_ROUNDS):
                if self._session.attempt(partial(self._round, fill, number)):
                    return
        self._session.execute("SET CONSTRAINTS ALL IMMEDIATE")
        fill()

    def _round(self, fill: Callable[[], None], number: int) -> bool:
        if number:
            self._session.execute("SET CONSTRAINTS ALL IMMEDIATE")
            for _, reference in self._deferred_keys():
                self._session.execute(f"SET CONSTRAINTS {reference.name} DEFERRED")
        fill()
        try:
            return self._session.attempt(self._check)
        except Refused:
            self._find_missing_parents()
            return False

    def _check(self) -> bool:
        self._session.execute("SET CONSTRAINTS ALL IMMEDIATE")
        return True

    def _deferred_keys(self) -> list[tuple[PostgresTable, Reference]]:
        return [
            (table, reference)
            for table in self._tables
            for reference in table.references()
            if reference.is_deferred and reference.child == table.sql
        ]

    def _find_missing_parents(self) -> None:
        for table, reference in self._deferred_keys():
            self._missing[reference].update(missing_parents(self._session, reference))
            if self._missing[reference]:
                values = as_array(pa.array(self._missing[reference], pa.string()))
                table.missing_parents[reference] = f"{self._session.literal(values)}::text[]"
