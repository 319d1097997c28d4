"""Tells a server that is full from one that will never let us in.

The SQLSTATE of a refused connection shows only in libpq's message, and only at a verbosity that psycopg cannot set.
"""

import ctypes
import inspect
import re
import selectors

from psycopg import pq

_ONLY_SQLSTATE = 3
"""libpq's PQERRORS_SQLSTATE."""
_NO_RESOURCES = re.compile(rb"\s53[0-9A-Z]{3}$", re.MULTILINE)
_EVENTS: dict[int, int] = {
    pq.PollingStatus.READING: selectors.EVENT_READ,
    pq.PollingStatus.WRITING: selectors.EVENT_WRITE,
}
_SECONDS = 10


def is_lasting(conninfo: str) -> bool:
    """Tries one connection. False if it is made, gets no answer, or finds the server out of connections or memory."""
    # The extension module leads to the very libpq that it is linked with.
    libpq = ctypes.CDLL(inspect.getfile(pq.PGconn))
    connection = pq.PGconn.connect_start(conninfo.encode())
    try:
        libpq.PQsetErrorVerbosity(ctypes.c_void_p(connection.pgconn_ptr), _ONLY_SQLSTATE)
        status: int = pq.PollingStatus.WRITING
        while status in _EVENTS and connection.status != pq.ConnStatus.BAD:
            with selectors.DefaultSelector() as selector:
                selector.register(connection.socket, _EVENTS[status])
                if not selector.select(_SECONDS):
                    return False
            status = connection.connect_poll()
        return status != pq.PollingStatus.OK and not _NO_RESOURCES.search(connection.error_message)
    finally:
        connection.finish()
