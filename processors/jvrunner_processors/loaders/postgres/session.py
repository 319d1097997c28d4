"""A connection to PostgreSQL, which is made again when it is lost. It sets nothing that outlasts a transaction."""

import os
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg import pq
from psycopg.conninfo import make_conninfo

from jvrunner import Failure, NotCommitted, Unavailable
from jvrunner_processors.loaders.database.sql import Connection
from jvrunner_processors.loaders.postgres import copy_out
from jvrunner_processors.loaders.postgres.errors import worded
from jvrunner_processors.loaders.postgres.refusal import is_lasting
from jvrunner_processors.loaders.postgres.watchdog import Watchdog

_DEFAULTS = {
    "client_encoding": "UTF8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
# Or a statement runs on, with its locks, after its run has ended. Servers before 14, and on Windows, refuse this.
_END_WITH_CLIENT = """DO 'BEGIN SET LOCAL client_connection_check_interval = 500;
    EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN NULL; END'"""


class Session(Connection):
    def __init__(self, settings: Mapping[str, str | None]) -> None:
        self._conninfo = make_conninfo("", **_DEFAULTS, **settings)
        self._connection: psycopg.Connection[Any] | None = None
        self._socket: socket.socket | None = None
        self._was_cut = False
        self._watchdog = Watchdog(self._conninfo, self.cut)

    def connect_first(self) -> None:
        """Raises a plain `Failure` if the server is there and turns us away, as for a wrong password."""
        try:
            self._connect()
        except Unavailable as error:
            timed_out = isinstance(error.__cause__, psycopg.errors.ConnectionTimeout)
            if timed_out or pq.PGconn.ping(self._conninfo.encode()) != pq.Ping.OK:
                raise
            is_for_good = is_lasting(self._conninfo)
            try:
                self._connect()  # It may have come up in between.
            except Unavailable as refusal:
                if is_for_good:
                    raise Failure(str(refusal)) from None
                raise

    def begin(self, lock_seconds: float, level: str = "READ COMMITTED") -> None:
        statements = f"""BEGIN ISOLATION LEVEL {level}; SET LOCAL lock_timeout = {lock_seconds * 1000:.0f};
            SET LOCAL TIME ZONE 'UTC'; SET LOCAL extra_float_digits = 3; SET LOCAL client_min_messages = error;
            {_END_WITH_CLIENT}; SELECT pg_backend_pid()"""
        self._was_cut = False
        self._watchdog.backend = None
        if self._connection:
            try:
                self._watchdog.backend = self.execute(statements)[0][0]
                return
            except Unavailable:
                # A connection that has died while it was idle is no outage.
                if self._was_cut:
                    raise
        self._connect()
        self._watchdog.backend = self.execute(statements)[0][0]

    def execute(self, statement: str, parameters: Sequence[str] | None = None) -> list[Any]:
        """Of several statements, the last one's rows. Parameters are $1, $2 and so on."""
        with self._cursor() as cursor:
            cursor.execute(statement.encode(), parameters)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def change(self, statement: str, parameters: Sequence[str] | None = None) -> int:
        with self._cursor() as cursor:
            return cursor.execute(statement.encode(), parameters).rowcount

    def copy(self, statement: str, data: Iterable[bytes | memoryview]) -> int:
        with self._cursor() as cursor:
            with cursor.copy(statement.encode()) as copy:
                for piece in data:
                    copy.write(piece)
            return cursor.rowcount

    def describe(self, query: str) -> list[tuple[str, int, int]]:
        """The name, the type's OID and the modifier of each column."""
        with self._cursor() as cursor:
            # A binary result takes the extended protocol, which refuses a second statement.
            result = cursor.execute(query.encode(), binary=True).pgresult
            assert result
            return [(each.name, each.type_code, result.fmod(at)) for at, each in enumerate(cursor.description or ())]

    def copy_out(self, statement: str, size: int) -> Iterator[bytearray]:
        """Blocks of whole rows. The time between two is not taken for waiting."""
        with self._cursor() as cursor:
            copy_out.start(cursor.connection.pgconn, statement)
        has_more = True
        while has_more:
            with self._cursor() as cursor:
                block, has_more = copy_out.read(cursor.connection.pgconn, size)
            if block:
                yield block

    def report(self, block: str, sqlstate: str) -> list[str]:
        """Run PL/pgSQL, and return the messages that it has raised under `sqlstate` without failing."""
        messages = []

        def keep(notice: psycopg.errors.Diagnostic) -> None:
            if notice.sqlstate == sqlstate:
                messages.append(notice.message_primary or "")

        with self._cursor() as cursor:
            cursor.connection.add_notice_handler(keep)
            try:
                cursor.execute(f"DO {self.literal(block)}".encode())
            finally:
                cursor.connection.remove_notice_handler(keep)
        return messages

    def literal(self, text: str) -> str:
        return literal(text)

    def commit(self) -> None:
        try:
            self.execute("COMMIT")
        except Failure as error:
            # Only a server that has answered, and is still there, has surely rolled back.
            if self._connection and self._connection.info.transaction_status == pq.TransactionStatus.IDLE:
                raise NotCommitted(str(error)) from error
            raise

    def rollback(self) -> None:
        if self._connection and self._connection.info.transaction_status != pq.TransactionStatus.IDLE:
            try:
                self.execute("ROLLBACK")
            except Failure:
                self._disconnect()

    def cut(self) -> None:
        """From any thread: make the call that is waiting raise."""
        self._was_cut = True
        if end := self._socket:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._disconnect()
        self._watchdog.stop()

    def _connect(self) -> None:
        self._disconnect()
        try:
            # A prepared statement would stay behind in a pooled session.
            self._connection = psycopg.connect(self._conninfo, autocommit=True, prepare_threshold=None)
        except psycopg.Error as error:
            raise worded(error) from error
        self._socket = socket.socket(fileno=os.dup(self._connection.fileno()))

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        if self._socket:
            self._socket.close()
        self._connection, self._socket = None, None

    @contextmanager
    def _cursor(self) -> Iterator[psycopg.RawCursor[Any]]:
        if not self._connection:
            raise Unavailable("the connection is lost")
        try:
            with self._watchdog.waiting(), psycopg.RawCursor(self._connection) as cursor:
                yield cursor
        except psycopg.Error as error:
            # The name of a server that has become a standby may lead to its successor next time.
            if self._connection.broken or isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                self._disconnect()
                raise Unavailable("it has stopped answering" if self._was_cut else str(worded(error))) from None
            raise worded(error) from None

    def _undo(self) -> None:
        self.execute("ROLLBACK TO attempt; RELEASE attempt")


def settings_of(host: str, port: int, database: str, username: str, password: str | None) -> dict[str, str | None]:
    return {"host": host, "port": str(port), "dbname": database, "user": username, "password": password or None}


def literal(text: str) -> str:
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
