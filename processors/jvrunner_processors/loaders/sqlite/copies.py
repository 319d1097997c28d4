"""A private database that gets a copy of each large load while its rows still arrive.

Turning Arrow into SQLite's records is most of the work, and this does it before the real file is locked.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa

from jvrunner import EarlySync, Unavailable
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.sql import definitions, fold
from jvrunner_processors.loaders.sqlite.types import MOST_COLUMNS, TYPES

# Nobody sees this file until it is whole and synced, so it needs no journal on disk.
PRIVATE_FILE = ("PRAGMA page_size = 16384", "PRAGMA synchronous = OFF")
_BYTES_AT_ONCE = 320
"""Running a statement costs as much as several values do, so small rows share one."""

_Statement = tuple[str, pa.Table | None]
"""It is run for each row of its parameters."""


class Copies:
    def __init__(self, path: Path, *, may_be_kept: bool) -> None:
        self.path = path
        self._may_be_kept, self._early_sync = may_be_kept, EarlySync(path)
        self.tables: dict[Load, str] = {}
        """The name of each load's copy. The rowid of a row is its number plus one."""
        self._database = adbc_driver_sqlite.connect(path.as_uri())
        self._connection = adbc.AdbcConnection(self._database)
        self._thread = ThreadPoolExecutor(1, "SQLite copies")
        self._running: Future[None] | None = None
        for statement in (*PRIVATE_FILE, "PRAGMA journal_mode = OFF", "BEGIN"):
            self._execute(statement)

    def add(self, load: Load, batches: Iterable[pa.RecordBatch]) -> None:
        """`batches` are the newest of `load`. The first time, the earlier ones are copied too."""
        if load not in self.tables:
            self.tables[load] = f"_jvrunner_copy_{len(self.tables)}"
            types = {field.name: TYPES[field.type] for field in load.schemas[0]}
            self._start([(f"CREATE TABLE {self.tables[load]} ({definitions(types)})", None)])
            batches = load.batches()
        self._start(list(_inserts(self.tables[load], pa.Table.from_batches(batches))))

    def finish(self) -> None:
        self._wait()
        self._execute("COMMIT")
        self._early_sync.wait()
        self.close()

    def close(self) -> None:
        self._thread.shutdown()
        self._early_sync.close()
        self._connection.close()
        self._database.close()

    def _start(self, statements: list[_Statement]) -> None:
        """They run while the caller makes the next rows ready. An error shows at the next call."""

        def run() -> None:
            for query, parameters in statements:
                self._execute(query, parameters)
            if self._may_be_kept:
                self._early_sync.has_grown()

        self._wait()
        self._running = self._thread.submit(run)

    def _wait(self) -> None:
        if self._running:
            self._running.result()

    def _execute(self, query: str, rows: pa.Table | None = None) -> None:
        try:
            with adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(query)
                if rows is not None:
                    statement.bind_stream(rows)
                statement.execute_update()
        except adbc.Error as error:
            raise Unavailable(str(error).splitlines()[0].rpartition("[SQLite] ")[2]) from None


def _inserts(table: str, rows: pa.Table) -> Iterator[_Statement]:
    if not rows.num_rows:
        return
    together = _BYTES_AT_ONCE // max(rows.nbytes // rows.num_rows, 8 * rows.num_columns)
    if 1 < together <= rows.num_rows:
        whole, end = rows.combine_chunks(), rows.num_rows - rows.num_rows % together
        yield _insert(table, [whole.take(pa.arange(first, end, together)) for first in range(together)])
        rows = rows.slice(end)
    if rows.num_rows:
        yield _insert(table, [rows])


def _insert(table: str, parts: list[pa.Table]) -> _Statement:
    """It stores the first row of each part, then the second of each, and so on."""
    columns = [each.cast(pa.string()) if each.type == pa.null() else each for part in parts for each in part.columns]
    values = ", ".join(f"({', '.join('?' * part.num_columns)})" for part in parts)
    return f"INSERT INTO {table} VALUES {values}", pa.table(columns, names=[f"c{n}" for n in range(len(columns))])


def can_copy(load: Load) -> bool:
    if not load.is_bulk:
        return False
    names = {fold(name) for name in load.schemas[0].names if "\0" not in name} - {"_rowid_"}
    return len(names) == len(load.schemas[0]) <= MOST_COLUMNS
