"""A private database that gets a copy of each large load while its rows still arrive.

Turning Arrow into SQLite's records is most of the work, and this does it before the real file is locked.
"""

from collections.abc import Iterable
from pathlib import Path

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import pyarrow as pa

from jvrunner import Unavailable
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.sql import definitions, fold
from jvrunner_processors.loaders.sqlite.types import MOST_COLUMNS, TYPES

# Nobody sees this file until it is whole and synced, so it needs no journal on disk.
PRIVATE_FILE = ("PRAGMA page_size = 16384", "PRAGMA synchronous = OFF")
_VALUES_AT_ONCE = 36
"""Running a statement costs as much as several values do, so narrow rows share one."""


class Copies:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.tables: dict[Load, str] = {}
        """The name of each load's copy. The rowid of a row is its number plus one."""
        self._database = adbc_driver_sqlite.connect(path.as_uri())
        self._connection = adbc.AdbcConnection(self._database)
        for statement in (*PRIVATE_FILE, "PRAGMA journal_mode = OFF", "BEGIN"):
            self._execute(statement)

    def add(self, load: Load, batches: Iterable[pa.RecordBatch]) -> None:
        """`batches` are the newest of `load`. The first time, the earlier ones are copied too."""
        if load not in self.tables:
            self.tables[load] = f"_jvrunner_copy_{len(self.tables)}"
            types = {field.name: TYPES[field.type] for field in load.schemas[0]}
            self._execute(f"CREATE TABLE {self.tables[load]} ({definitions(types)})")
            batches = load.batches()
        rows = pa.Table.from_batches(batches)
        together = max(1, _VALUES_AT_ONCE // rows.num_columns)
        end = rows.num_rows - rows.num_rows % together
        self._insert(self.tables[load], rows.slice(0, end), together)
        self._insert(self.tables[load], rows.slice(end), 1)

    def finish(self) -> None:
        self._execute("COMMIT")
        self.close()

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    def _insert(self, table: str, rows: pa.Table, together: int) -> None:
        """Each run of the statement stores `together` rows, which lie side by side in its parameters."""
        if not rows.num_rows:
            return
        parts = [rows]
        if together > 1:
            whole = rows.combine_chunks()
            parts = [whole.take(pa.arange(first, rows.num_rows, together)) for first in range(together)]
        columns = [
            each.cast(pa.string()) if each.type == pa.null() else each for part in parts for each in part.columns
        ]
        values = ", ".join([f"({', '.join('?' * rows.num_columns)})"] * together)
        unnamed = pa.table(columns, names=[f"c{index}" for index in range(len(columns))])
        self._execute(f"INSERT INTO {table} VALUES {values}", unnamed)

    def _execute(self, query: str, rows: pa.Table | None = None) -> None:
        try:
            with adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(query)
                if rows is not None:
                    statement.bind_stream(rows)
                statement.execute_update()
        except adbc.Error as error:
            raise Unavailable(str(error).splitlines()[0].rpartition("[SQLite] ")[2]) from None


def can_copy(load: Load) -> bool:
    if not load.is_bulk:
        return False
    names = {fold(name) for name in load.schemas[0].names if "\0" not in name} - {"_rowid_"}
    return len(names) == len(load.schemas[0]) <= MOST_COLUMNS
