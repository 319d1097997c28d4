"""Messages of any kind as lines of text."""

import base64
import json
import math
from typing import Any

from jvrunner import is_batch


def as_lines(messages: list[Any], *, bare_text: bool) -> bytes:
    """A line of JSON for each message, or for each row of one that is a table. Text can go without quotes."""
    if set(map(type, messages)) <= ({int, str} if bare_text else {int}):
        return "\n".join([*map(str, messages), ""]).encode(errors="backslashreplace")
    return b"".join(_line(message, bare_text) for message in messages)


def _line(message: Any, bare_text: bool) -> bytes:
    if is_batch(message):
        from jvrunner.rows import joined, json_lines

        return joined(json_lines(message))
    if bare_text and isinstance(message, bytes):
        return message + b"\n"
    if not (bare_text and isinstance(message, str)):
        try:
            message = _encoder.encode(message)
        except ValueError:
            message = _encoder.encode(_finite(message))
    return f"{message}\n".encode(errors="backslashreplace")


def _plain(value: Any) -> object:
    if is_batch(value):
        return value.to_pylist()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def _finite(value: Any) -> object:
    """JSON has only null for what is not a finite number."""
    if isinstance(value, dict):
        return {key: _finite(member) for key, member in value.items()}
    if isinstance(value, list) or is_batch(value):
        return [_finite(member) for member in (value.to_pylist() if is_batch(value) else value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)
