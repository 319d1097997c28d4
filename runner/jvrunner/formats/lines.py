"""Messages of any kind as lines of text."""

from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from jvrunner import is_batch
from jvrunner.channels.text import as_json, scalar_text

__all__ = ["as_lines"]


def as_lines(messages: list[Any], *, bare_text: bool) -> bytes:
    """A line of JSON for each message, or for each row of one that is a table. Text can go without quotes."""
    if set(map(type, messages)) <= ({int, str} if bare_text else {int}):
        return "\n".join([*map(str, messages), ""]).encode(errors="backslashreplace")
    return b"".join(_line(message, bare_text) for message in messages)


def _line(message: Any, bare_text: bool) -> bytes:
    if is_batch(message):
        from jvrunner.rows import as_written, bytes_of, json_lines

        return bytes_of(json_lines(as_written(message), "\n"))
    if bare_text and isinstance(message, bytes):
        return message + b"\n"
    is_bare = bare_text and isinstance(message, str | date | time | timedelta | Decimal | UUID)
    text = scalar_text(message) if is_bare else as_json(message)
    return f"{text}\n".encode(errors="backslashreplace")
