"""A connection to PostgreSQL, made when it is first needed, whose errors are worded for the user."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, urlencode

import adbc_driver_manager as adbc
import adbc_driver_postgresql
import pyarrow as pa

from jvrunner import Failure
from jvrunner_processors.loaders.database import BUSY_SECONDS


class Session:
    def __init__(self, settings: Mapping[str, object]) -> None:
        self._uri = "postgresql://?" + urlencode(settings, quote_via=quote)
        self._connection: adbc.AdbcConnection | None = None

    def execute(self, query: str, *parameters: str) -> list[Any]:
        """The rows, if it is a SELECT."""
        with _worded(), adbc.AdbcStatement(self._connected()) as statement:
            statement.set_sql_query(query)
            if parameters:
                statement.bind(pa.record_batch({str(n): [value] for n, value in enumerate(parameters)}))
            if not query.startswith("SELECT"):
                statement.execute_update()
                return []
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as answer:
                return list(zip(*(column.to_pylist() for column in answer.read_all().columns), strict=True))

    def copy(self, temporary_table: str, rows: pa.Table) -> None:
        with _worded(), adbc.AdbcStatement(self._connected()) as statement:
            ingest = {"target_table": temporary_table, "mode": "adbc.ingest.mode.append", "temporary": "true"}
            statement.set_options(**{f"adbc.ingest.{name}": value for name, value in ingest.items()})
            statement.bind_stream(rows)
            statement.execute_update()

    def columns(self, table: str) -> dict[str, str]:
        """The type of each; none if there is no such table."""
        query = """SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute
            WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
        return dict(self.execute(query, table))

    def end(self, *, commit: bool) -> None:
        """End the transaction. The next statement begins another."""
        if self._connection:
            with _worded():
                (self._connection.commit if commit else self._connection.rollback)()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._database.close()

    def _connected(self) -> adbc.AdbcConnection:
        if self._connection is None:
            self._database = adbc_driver_postgresql.connect(self._uri)
            self._connection = adbc.AdbcConnection(self._database)
            for setting in (f"lock_timeout = '{BUSY_SECONDS}s'", "client_min_messages = error", "TIME ZONE 'UTC'"):
                self.execute(f"SET {setting}")
            self._connection.set_autocommit(False)
        return self._connection


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except adbc.Error as error:
        text = str(error).rpartition("[libpq] ")[2].rpartition("ERROR:  ")[2]
        raise Failure(" ".join(re.split(r"\n(?:HINT|LINE|Query was)|\. SQLSTATE", text)[0].split())) from None
