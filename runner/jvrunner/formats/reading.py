"""Reads the bytes of a file, in any of the formats of tables, as typed batches and rejections."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.arrow_input import in_zone
from jvrunner.formats.containers import unpacked
from jvrunner.formats.csv import cells
from jvrunner.formats.framing import BARE, Framing
from jvrunner.formats.headers import folded
from jvrunner.formats.interpreting import interpret
from jvrunner.formats.new_columns import NewColumns, without_misspelt
from jvrunner.formats.pieces import peek
from jvrunner.formats.questions import Question
from jvrunner.formats.signatures import format_of, refuse_other_formats
from jvrunner.formats.skipping import skipped_in_sheet
from jvrunner.formats.text import Piece, decoded
from jvrunner.formats.unifying import unified
from jvrunner.schema import KeyPath, RowType, key_path
from jvrunner.values.cells import Spelling

__all__ = ["TableReading"]

_PEEKED_BYTES = 2**16


@dataclass
class TableReading:
    columns: RowType | None = None
    format: str | None = None
    header: bool = True
    sheet_name: str | None = None
    records: KeyPath | str | None = None
    trim: bool = True
    ragged: bool = False
    encoding: str = "utf-8"
    delimiter: str | None = None
    enclosing: str = '"'
    escape: str | None = None
    null_values: list[str] | None = None
    decimal_mark: str | None = None
    date_format: str | None = None
    time_zone: str | None = None
    new_columns: str = "ignore"
    endless: bool = False
    """Whether the run goes on after this data, so that an ambiguous value should cost only its row."""
    events: bool = False
    """Whether the data is a few events: a JSON object is one record, a key may be absent, and CSV has no titles."""
    keeps_json: bool = True
    """Whether anything may ask for the values as they were written."""
    skip_rows: int | None = None
    header_rows: int | None = None
    skip_footer: int | None = None
    comment_prefix: str | None = None
    row_names: bool = False
    archive_path: str | None = None
    ignored_columns: set[str] = field(default_factory=set)
    currencies: dict[str, dict[str, str]] = field(default_factory=dict)

    def read(self, name: str, chunks: Iterable[bytes], media_type: str | None = None) -> Iterator[Any]:
        """Record batches and `Rejection`s. Raises `Failure` for a file that cannot be read as a whole.

        Only a download has a `media_type`.
        """
        if self.events:
            yield from self._read_unpacked(name, iter(chunks), media_type)
            return
        with unpacked(name, iter(chunks), self.archive_path) as (inner_name, inner_chunks):
            yield from self._read_unpacked(inner_name, inner_chunks, media_type)

    def _read_unpacked(self, name: str, chunks: Iterator[bytes], media_type: str | None) -> Iterator[Any]:
        start, chunks = peek(chunks, _PEEKED_BYTES)
        if not start.strip():
            raise Failure(f"{name} is empty")
        kind = self.format or format_of(name, start)
        if not self.format and kind not in ("xlsx", "parquet"):
            refuse_other_formats(name, start, self.encoding)
        match kind:
            case "parquet":
                from jvrunner.formats.parquet import parquet_batches

                return self.conform(name, parquet_batches(name, chunks, self._wanted()))
            case "json" | "jsonl":
                return self._json(name, kind, start, chunks)
            case "xlsx":
                from jvrunner.formats.workbooks import worksheet

                sheet = worksheet(name, chunks, self.sheet_name)
                sheet = skipped_in_sheet(sheet, self.skip_rows or 0, self.comment_prefix)
            case _:
                served_as = None if self.format else media_type
                sheet = self._cells(decoded(name, chunks, self.encoding, served_as, keep_utf8=True))
        if self.events:
            framing = BARE
        else:
            framing = Framing(self.skip_rows, self.header_rows, self.skip_footer, self.row_names, kind == "xlsx")
        spelling, new_columns = self._spelling(), self._new_columns()
        return interpret(sheet, self.columns, self.header, spelling, new_columns, ragged=self.ragged, framing=framing)

    def _cells(self, text: Iterator[Piece]) -> Iterator[pa.RecordBatch]:
        is_one_column = not self.header and self.columns is not None and len(self.columns.columns) == 1
        return cells(
            text,
            self.delimiter or ("\t" if self.format == "tsv" else None),
            self.enclosing,
            self.escape,
            [folded(each) for each in self._needed()] if self.header else [],
            skip_rows=self.skip_rows or 0,
            comment_prefix=self.comment_prefix,
            may_be_aligned=not (self.format or is_one_column),
        )

    def answering(self, question: Question) -> "TableReading":
        """A copy with the answer that the question proposes."""
        fields: dict[str, Any] = {re.sub("([A-Z])", r"_\1", name).lower(): v for name, v in question.answer.items()}
        fields["escape"] = fields.pop("enclosing_escape", self.escape)
        return replace(self, **fields)

    def conform(self, name: str, items: Iterable[Any], kept: int = 0) -> Iterator[Any]:
        """Like `read`, for batches that have names and types of their own. The first `kept` columns pass."""
        if self.columns and self.columns.columns:
            from jvrunner.formats.conforming import conformed

            spelling, new_columns = self._spelling(), self._new_columns()
            items = conformed(name, items, self.columns, spelling, new_columns, are_events=self.events, kept=kept)
        return in_zone(items, self.time_zone) if self.time_zone else iter(items)

    def tabulate(self, messages: Iterator[Any]) -> Iterator[Any]:
        """Like `read`, for messages that are dicts."""
        from jvrunner.formats.json import tabulator_for
        from jvrunner.formats.message_columns import batches_of_messages

        items = batches_of_messages("the messages", messages, tabulator_for(self.columns, self.new_columns))
        if self.columns and self.events and self.new_columns == "ignore":
            keys = {column.keys[0]: column.optional for column in self.columns.columns}
            items = without_misspelt(items, [key for key in keys if not keys[key]], keys, any_case=True)
        return self._one_table("the messages", items)

    def _one_table(self, name: str, items: Iterable[Any]) -> Iterator[Any]:
        """Of batches of records, which each have the keys and the types that their own records show."""
        results = self.conform(name, items)
        if self.columns and self.columns.columns and self.new_columns != "add":
            return results
        return unified(name, results)

    def _json(self, name: str, kind: str, start: bytes, chunks: Iterator[bytes]) -> Iterator[Any]:
        from jvrunner.formats.json import JsonReading

        path = key_path(self.records or ())
        reading = JsonReading(
            self.columns,
            path,
            self.format,
            self.encoding,
            self.new_columns,
            self.events,
            self.keeps_json,
            bool(self.null_values),
        )
        items = reading.read(name, kind, start, chunks)
        if self.events or not (self.columns and self.columns.columns):
            return self.conform(name, items)
        return self._one_table(name, items)

    def _new_columns(self) -> NewColumns:
        return NewColumns(self.new_columns, self.ignored_columns)

    def _wanted(self) -> set[str] | None:
        if self.columns and self.columns.columns and self.new_columns != "add":
            return {folded(column.keys[0]) for column in self.columns.columns}
        return None

    def _needed(self) -> list[str]:
        return [column.header for column in self.columns.columns if not column.optional] if self.columns else []

    def _spelling(self) -> Spelling:
        return Spelling(
            self.null_values,
            self.decimal_mark,
            self.date_format,
            trim_text=self.trim,
            rejects_ambiguous=self.endless,
            time_zone=self.time_zone,
            currencies=None if self.endless else self.currencies,
        )
