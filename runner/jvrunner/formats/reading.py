"""Reads the bytes of a file, in any of the formats of tables, as typed batches and rejections."""

import json
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.compression import gunzipped
from jvrunner.formats.conforming import conformed, unified
from jvrunner.formats.csv import cells
from jvrunner.formats.headers import folded
from jvrunner.formats.interpreting import interpret
from jvrunner.formats.pieces import on_disk, peek
from jvrunner.formats.text import decoded
from jvrunner.rows import at_least_empty, traced
from jvrunner.schema import RowType
from jvrunner.values.cells import Spelling

_SIGNATURES = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx", b"PAR1\x15": "parquet"}
_EXTENSIONS = {"jsonl": "jsonl", "ndjson": "jsonl", "json": "json", "parquet": "parquet", "xlsx": "xlsx"}
_PEEKED_BYTES = 2**16


@dataclass
class TableReading:
    columns: RowType | None = None
    format: str | None = None
    header: bool = True
    sheet_name: str | None = None
    records: str | None = None
    trim: bool = True
    ragged: bool = False
    encoding: str = "utf-8"
    delimiter: str | None = None
    enclosing: str = '"'
    escape: str | None = None
    null_values: list[str] | None = None
    decimal_mark: str | None = None
    date_format: str | None = None
    events: bool = False
    """Whether the data is a few events: a JSON object is then one record, and a key that all lack is null."""

    def read(self, name: str, chunks: Iterable[bytes]) -> Iterator[Any]:
        """Record batches and `Rejection`s. Raises `Failure` for a file that cannot be read as a whole."""
        start, chunks = peek(iter(chunks), _PEEKED_BYTES)
        if start.startswith(b"\x1f\x8b"):
            start, chunks = peek(gunzipped(name, chunks), _PEEKED_BYTES)
        if not start.strip():
            raise Failure(f"{name} is empty")
        match kind := self.format or _format_of(name, start):
            case "parquet":
                return self._conform(name, _parquet(name, chunks))
            case "json" | "jsonl":
                return self._json(name, chunks, kind == "jsonl" or _has_lines(start))
            case "xlsx":
                from jvrunner.formats.workbooks import worksheet

                sheet = worksheet(name, chunks, self.sheet_name)
            case _:
                delimiter = self.delimiter or ("\t" if kind == "tsv" else None)
                wanted = [folded(each) for each in self._needed()] if self.header else []
                sheet = cells(decoded(name, chunks, self.encoding), delimiter, self.enclosing, self.escape, wanted)
        sheet = sheet if self.events else _ahead(sheet)
        return interpret(sheet, self.columns, self.header, self._spelling(), ragged=self.ragged)

    def conform(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Any]:
        """Like `read`, for batches that have names and types of their own."""
        return self._conform("the table", batches)

    def tabulate(self, messages: Iterator[Any]) -> Iterator[Any]:
        """Like `read`, for messages that are dicts."""
        from jvrunner.formats.json import batches_of

        items = batches_of("the messages", messages, self._numeric())
        return self._conform("the messages", items) if self.columns else unified("the messages", items)

    def _conform(self, name: str, items: Iterable[Any]) -> Iterator[Any]:
        if self.columns is None or not self.columns.columns:
            return iter(items)
        return conformed(name, items, self.columns, self._spelling(), [] if self.events else self._needed())

    def _json(self, name: str, chunks: Iterator[bytes], has_lines: bool) -> Iterator[Any]:
        from jvrunner.formats.json import json_document, json_lines

        texts = (piece["text"] for piece in decoded(name, chunks, self.encoding))
        wanted = None if self.events else self._needed()
        numeric = self._numeric()
        items = (
            json_lines(name, texts, numeric) if has_lines else json_document(name, texts, self.records, wanted, numeric)
        )
        items = items if self.events else _ahead(items)
        return self._conform(name, items) if self.columns else unified(name, items)

    def _numeric(self) -> set[str]:
        bases = self.columns.bases() if self.columns else {}
        return {folded(column) for column, base in bases.items() if base in ("integer", "decimal")}

    def _needed(self) -> list[str]:
        return [column.name for column in self.columns.columns if not column.optional] if self.columns else []

    def _spelling(self) -> Spelling:
        return Spelling(self.null_values, self.decimal_mark, self.date_format, trim_text=self.trim)


def _ahead(batches: Iterator[Any]) -> Iterator[Any]:
    """Makes the next batch in another thread while this one is typed."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = thread.submit(next, batches, None)
            yield batch


def _format_of(name: str, start: bytes) -> str:
    if signed := [kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)]:
        if name.lower().endswith(".zip"):
            raise Failure(f"{name} is an archive; unpack it and pick a file first (see `jvrunner list`)")
        return signed[0]
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text[:14].lower().startswith((b"<!doctype html", b"<html", b"<?xml")):
        raise Failure(f"{name} is a web page or XML, not a table")
    extension = name.lower().removesuffix(".gz").rpartition(".")[2]
    return _EXTENSIONS.get(extension) or ("json" if re.match(rb'\{\s*"|\[\s*[{\]]', text) else "csv")


def _has_lines(start: bytes) -> bool:
    """Whether a whole object on the first line is followed by more."""
    first, _, rest = start.strip().partition(b"\n")
    with suppress(ValueError, RecursionError):
        return bool(rest) and isinstance(json.loads(first), dict)
    return False


def _parquet(name: str, chunks: Iterator[bytes]) -> Iterator[pa.RecordBatch]:
    from pyarrow.parquet import ParquetFile

    with on_disk(chunks) as file:
        try:
            parquet, row = ParquetFile(file), 1
            for batch in at_least_empty(parquet.iter_batches(batch_size=2**15), parquet.schema_arrow):
                yield traced(batch, name, row)
                row += batch.num_rows
        except (pa.ArrowException, OSError) as error:
            raise Failure(f"{name} is not a sound Parquet file: {error}") from None
