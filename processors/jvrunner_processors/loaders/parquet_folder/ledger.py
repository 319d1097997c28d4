"""The receipts and states of a folder, in a hidden SQLite file that is made with the first of them.

A commit is noted here before its part appears, and counts if and only if the part then does. So the one rename
commits both, and the parts hold nothing but rows.
"""

import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from jvrunner import Books, Unavailable, sync
from jvrunner_processors.loaders.parquet_folder.parts import parts_in

_NAME = ".jvrunner-ledger.sqlite"
_TABLES = "CREATE TABLE IF NOT EXISTS pending (change TEXT)"


@dataclass(frozen=True)
class Change:
    part: str | None
    """Without one, the change counts as soon as it is noted."""
    source: str
    receipts: Mapping[str, str]
    states: Mapping[str, Mapping[str, str | None]]
    replaced: Sequence[str] | None
    """The parts that go, if it drops all that came before."""


class Ledger:
    """Use it only under the folder's lock, and `settle` first."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / _NAME

    def exists(self) -> bool:
        return self._path.exists()

    def receipts(self, keys: Collection[str] | None) -> dict[str, str]:
        if not self.exists():
            return {}
        with self._transaction() as (_, books):
            return books.receipts(keys)

    def state(self, name: str) -> dict[str, str]:
        if not self.exists():
            return {}
        with self._transaction() as (_, books):
            return books.state(name)

    def has_state(self) -> bool:
        if not self.exists():
            return False
        with self._transaction() as (_, books):
            return books.has_state()

    def note(self, change: Change) -> None:
        with self._transaction() as (database, _):
            database.execute("INSERT INTO pending VALUES (?)", [json.dumps(vars(change))])

    def settle(self) -> None:
        """Carry out the change that was noted, if it counts."""
        if not self.exists():
            return
        with self._transaction() as (database, books):
            for (noted,) in database.execute("SELECT change FROM pending").fetchall():
                change = Change(**json.loads(noted))
                if change.part is None or (self._folder / change.part).exists():
                    self._apply(books, change)
                database.execute("DELETE FROM pending")

    def _apply(self, books: Books, change: Change) -> None:
        if change.replaced is not None:
            for name in set(change.replaced).intersection(parts_in(self._folder)):
                (self._folder / name).unlink()
            sync(self._folder)
            books.clear()
        books.add(change.source, change.receipts, change.states)

    @contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, Books]]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                yield database, Books(database, _TABLES)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"{_NAME}: {error}") from None
