"""Whose fault an error of PostgreSQL is, by its SQLSTATE. Each entry here is a class of those, or a single one."""

import psycopg

from jvrunner import Failure, Unavailable
from jvrunner_processors.loaders.database.sql import Refused

OUTAGES = ("08", "25", "40", "53", "55P03", "57", "58", "72")
"""The connection is lost, the server is a standby, a deadlock, no room, a lock, a shutdown, a failing disk."""
NOT_THE_ROWS = (*OUTAGES, "0A", "2200H", "26", "28", "2B", "2D", "2F", "3", "42", "55", "F0", "HV", "XX")
"""Any other is taken for the row's fault, since a trigger may raise a code of its own."""
NO_PRIVILEGE = "42501"


def worded(error: psycopg.Error) -> Failure:
    message = reason(error.diag.message_primary or " ".join(str(error).split()), error.diag.message_detail)
    if error.sqlstate is None or error.sqlstate.startswith(OUTAGES):
        return Unavailable(message)
    # A policy refuses a row with the same code as a missing grant refuses the role.
    if error.sqlstate == NO_PRIVILEGE and error.diag.source_function != "ExecWithCheckOptions":
        return Failure(message)
    return Refused(message)


def reason(message: str, detail: str | None) -> str:
    return f"{message} ({' '.join(detail.split()).removesuffix('.')})" if detail else message
