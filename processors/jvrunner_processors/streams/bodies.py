"""Reads the body of a request as typed rows and rejections."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.reading import TableReading
from jvrunner.rows import traced
from jvrunner.web import Refusal

MOST_EXPANSION = 8
"""How many times the largest body the rows of a request may take in memory."""

_NAME = "the request"
_FORMATS = {
    "application/json": "json",
    "application/x-ndjson": "jsonl",
    "application/ndjson": "jsonl",
    "application/jsonl": "jsonl",
    "application/jsonlines": "jsonl",
    "application/x-jsonlines": "jsonl",
    "text/csv": "csv",
    "text/tab-separated-values": "tsv",
    "application/vnd.apache.arrow.stream": "arrow",
    "application/vnd.apache.arrow.file": "arrow",
}
# What curl and others send when they are not told.
_UNSPECIFIC = ("application/octet-stream", "application/x-www-form-urlencoded", "text/plain")
_ARROW_FILE, _ARROW_STREAM, _GZIP = b"ARROW1", b"\xff\xff\xff\xff", b"\x1f\x8b"


def format_of(media_type: str) -> str | None:
    """None if the body has to show it."""
    if media_type in _FORMATS or media_type in _UNSPECIFIC or media_type.endswith("+json"):
        return _FORMATS.get(media_type)
    taken = "application/json, application/x-ndjson, text/csv or application/vnd.apache.arrow.stream"
    raise Refusal(415, f"the body must be {taken}, not {media_type}")


def read_body(reading: TableReading, body: bytes, kind: str | None, charset: str | None, most_bytes: int) -> list[Any]:
    """Record batches and `Rejection`s. Raises `Refusal` if the body cannot be read as a whole."""
    if body.startswith(_GZIP):
        raise Refusal(415, "the body is compressed; say so with Content-Encoding: gzip")
    kind = kind or _shown_format(body)
    try:
        if kind == "arrow":
            items = reading.conform(_arrow(body, most_bytes))
        else:
            items = replace(reading, format=kind, encoding=_encoding(body, charset)).read(_NAME, [body])
        return list(_within(items, most_bytes))
    except Failure as error:
        # A sender cannot set properties, but can name a charset.
        message = re.sub(
            r"set jvm:encoding .*", "name its charset, like Content-Type: text/csv; charset=cp1252", str(error)
        )
        raise Refusal(400, message) from None
    except UnicodeError:
        raise Refusal(400, "the name of a column is not valid Unicode") from None


def _shown_format(body: bytes) -> str:
    if body.startswith((_ARROW_FILE, _ARROW_STREAM)):
        return "arrow"
    return "json" if re.match(rb"(\xef\xbb\xbf)?\s*[\[{]", body) else "csv"


def _encoding(body: bytes, charset: str | None) -> str:
    try:
        if charset:
            b"".decode(charset) + "".encode(charset).decode(charset)
    except (LookupError, ValueError):
        raise Refusal(415, f"the charset {charset} is not known") from None
    return charset or ("utf-16" if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")


def _arrow(body: bytes, most_bytes: int) -> Iterator[pa.RecordBatch]:
    try:
        # A file is a stream between a signature and an index.
        stream, row = pa.py_buffer(body)[8 if body.startswith(_ARROW_FILE) else 0 :], 1
        for batch in _within(pa.ipc.open_stream(stream), most_bytes):
            # Offsets that point outside their buffer would take the whole process down.
            batch.validate(full=True)
            yield traced(batch, _NAME, row)
            row += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise Failure(f"{_NAME} is not sound Arrow IPC: {error}") from None


def _within(items: Iterator[Any], most_bytes: int) -> Iterator[Any]:
    size = 0
    for item in items:
        batch = getattr(item, "rows", item)
        size += max(batch.get_total_buffer_size(), 8 * batch.num_rows)
        if size > MOST_EXPANSION * most_bytes:
            raise Refusal(413, f"the rows take more than {MOST_EXPANSION * most_bytes >> 20} MB; send fewer at once")
        yield item
