"""Finds the rows that do not fit by trying them, in a database that can undo a statement.

Rows go in by the chunk. A chunk that fails is tried in pieces, and a piece that fails row by row, so the work
stays in proportion to the rows however many of them are bad.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner_processors.loaders.database.columns import admit, new_types, without_idle_columns
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.rows import Fault, Faults, Rows, untyped_where_emptied
from jvrunner_processors.loaders.database.table import Table

PIECE_ROWS = 500


class Inserter(ABC):
    """Stores rows of one schema, whose columns the table has. With a key it upserts them."""

    @abstractmethod
    def insert_bulk(self) -> bool:
        """Like `insert_all`, for the whole of a load that the table `takes_in_bulk`."""

    def screen(self, rows: Rows, faults: Faults) -> Rows:
        """Take out the rows that are known not to fit before the table sees them."""
        return rows

    @abstractmethod
    def insert_all(self, rows: Rows) -> bool:
        """Whether each was stored exactly. If not, or if it is `Refused`, the caller undoes it."""

    @abstractmethod
    def insert_each(self, rows: Rows) -> list[Fault]:
        """Store those that can be stored exactly. Any other leaves no trace."""


class SiftingTable(Table):
    @abstractmethod
    def takes_in_bulk(self, load: Load) -> bool: ...

    @abstractmethod
    def inserter(self, load: Load, schema: pa.Schema, key: Sequence[str]) -> Inserter:
        """The table gets a unique index on `key`, if it has none."""

    @abstractmethod
    def index(self, names: Sequence[str], *, unique: bool = False) -> None: ...

    def store(self, load: Load, rows: Rows, faults: Faults) -> None:
        left: Rows | None = rows
        while left is not None:
            left = self._store_once(load, left, faults)

    def store_in_bulk(self, load: Load) -> bool:
        def insert() -> bool:
            first, key, is_new = next(load.chunks()), load.settings.key, not self.exists()
            if admit(self, load.settings, first, Faults()) is not first:
                return False
            if types := new_types(self, first.batch):
                self.extend(types)
            if not key or not is_new:
                return self.inserter(load, first.batch.schema, key).insert_bulk()
            # An index is built far quicker after the rows. It is refused if a key has come twice.
            if not self.inserter(load, first.batch.schema, ()).insert_bulk():
                return False
            self.index(key, unique=True)
            return True

        if not self.takes_in_bulk(load):
            return False
        succeeded = self.connection.succeeds(insert)
        self.forget_layout()
        return succeeded

    def _store_once(self, load: Load, rows: Rows, faults: Faults) -> Rows | None:
        """Returns the rows that are to be stored again, since a rejected row had shaped the table for them."""
        if load.settings.is_stream:
            rows = without_idle_columns(self, rows)
        types = new_types(self, rows.batch)
        found = Faults()

        def store() -> None:
            if types:
                self.extend(types)
            self._sift(self.inserter(load, rows.batch.schema, load.settings.key), rows, found)
            faults.extend(found)

        def survivors() -> Rows:
            left = rows.where(pc.invert(found.among(rows)))
            return Rows(untyped_where_emptied(rows.batch, left.batch), left.numbers)

        def store_and_check() -> bool:
            store()
            left = survivors()
            return not found or (len(left) > 0 and _has_types(left, rows, types))

        if not types or not load.settings.is_stream:
            store()
            return None
        if self.connection.attempt(store_and_check):
            return None
        self.forget_layout()
        return survivors() or None

    def _sift(self, inserter: Inserter, rows: Rows, faults: Faults) -> None:
        rows = inserter.screen(rows, faults)
        if not rows or self.connection.succeeds(partial(inserter.insert_all, rows)):
            return
        for piece in rows.pieces(PIECE_ROWS):
            if len(piece) == len(rows) or not self.connection.succeeds(partial(inserter.insert_all, piece)):
                faults.add(inserter.insert_each(piece))


def _has_types(left: Rows, rows: Rows, names: Iterable[str]) -> bool:
    return all(left.batch[name].type == rows.batch[name].type for name in names)
