"""COPY TO STDOUT at the level of libpq, where a row costs about half of what it does through psycopg's cursor."""

import select

import psycopg
from psycopg import pq
from psycopg.pq.abc import PGconn


def start(connection: PGconn, statement: str) -> None:
    connection.send_query(statement.encode())
    while connection.flush():
        _wait(connection, select.POLLOUT)
    _require_result(connection, pq.ExecStatus.COPY_OUT)


def read(connection: PGconn, size: int) -> tuple[bytearray, bool]:
    """Whole rows, until they have `size` bytes, and whether there may be more."""
    block, next_row = bytearray(), connection.get_copy_data
    while len(block) < size:
        length, row = next_row(1)
        if length > 0:
            block += row
        elif length == 0:
            _wait(connection, select.POLLIN)
        else:
            _require_result(connection, pq.ExecStatus.COMMAND_OK)
            _next_result(connection)
            return block, False
    return block, True


def _require_result(connection: PGconn, status: pq.ExecStatus) -> None:
    result = _next_result(connection)
    if result is None or result.status != status:
        raise psycopg.DatabaseError(connection.get_error_message(), info=result)


def _next_result(connection: PGconn) -> pq.abc.PGresult | None:
    while connection.is_busy():
        _wait(connection, select.POLLIN)
    return connection.get_result()


def _wait(connection: PGconn, event: int) -> None:
    """libpq's own waiting would hold the GIL. This runs for each 16 kB, which is too often for `selectors`."""
    poll = select.poll()
    poll.register(connection.socket, event)
    poll.poll()
    connection.consume_input()
