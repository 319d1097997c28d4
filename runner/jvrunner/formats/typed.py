"""Turns the cells of declared columns into typed, validated rows."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from jvrunner import Rejection, quoted
from jvrunner.formats.faults import Faults
from jvrunner.formats.new_columns import NewColumns
from jvrunner.formats.threads import thread_count
from jvrunner.rows import traced_like
from jvrunner.schema import Base, Column, RowType
from jvrunner.values.arrays import arrow_type
from jvrunner.values.cells import CellReader, Spelling

Arrays = Mapping[str, pa.Array]
_FREE_TEXT = (Base.TEXT, Base.JSON)
_ROWS_FOR_THREADS = 2**14
"""A shorter column is read before a thread has woken."""


def schema_of(row_type: RowType) -> pa.Schema:
    return pa.schema((name, arrow_type(base)) for name, base in row_type.bases().items())


class Typing:
    """For one file, since each has its own conventions."""

    def __init__(self, row_type: RowType, spelling: Spelling, source: str, new_columns: NewColumns) -> None:
        self._row_type, self.schema = row_type, schema_of(row_type)
        self._source, self._new_columns, self._endless = source, new_columns, spelling.rejects_ambiguous
        self._has_usual_nulls = spelling.null_values is None
        self._readers = []
        for column in row_type.columns:
            own = spelling_of(column, spelling)
            self._readers.append(CellReader(column.type.base, f'the column "{column.name}" of {source}', own))
            if spelling.currencies is not None:
                self._readers[-1].parser.ambiguity.units = spelling.currencies.setdefault(column.name, {})
        self.ambiguities = [reader.parser.ambiguity for reader in self._readers]

    @cached_property
    def _threads(self) -> ThreadPoolExecutor:
        """A column's batches are read in order, since each may show its conventions, but columns share nothing."""
        return ThreadPoolExecutor(thread_count())

    def apply(self, batch: pa.RecordBatch, cells: Arrays, others: Arrays, kept: Arrays | None = None) -> list[Any]:
        """The sound rows, and a rejection of the rest. The columns of `batch` are in `cells` if they are declared.

        Those that are `kept` come first in the result, as they are.
        """
        if not cells and batch.num_rows:
            return [Rejection(batch, f"has none of the declared columns {quoted(self.schema.names[:10])}")]
        faults, typed = Faults(batch, endless=self._endless), {}
        added = self._new_columns.passed_on(self._source, others, faults)
        given = [cells[f.name] if f.name in cells else pa.nulls(batch.num_rows, f.type) for f in self.schema]
        mapped = self._threads.map if batch.num_rows >= _ROWS_FOR_THREADS else map
        readings = mapped(CellReader.read, self._readers, given)
        for column, reader, written in zip(self._row_type.columns, self._readers, given, strict=True):
            name, base = column.name, column.type.base
            typed[name], unread = next(readings)
            reader.parser.ambiguity.is_all_read = unread is None and self._has_usual_nulls and base not in _FREE_TEXT
            faults.add(unread, reader.rejection_reason(), name, written)
            if column.required and typed[name].null_count:
                faults.add(typed[name].is_null(), "is required", name, written)
            faults.check(column.type.constraints, name, typed[name], written)
        faults.check_rows(self._row_type.constraints, typed)
        if self._endless and faults.wrong() is not None:
            added = {name: _untyped_if_null(faults.blanked(values)) for name, values in added.items()}
        if added or kept:
            table = pa.record_batch({**(kept or {}), **typed, **added})
        else:
            table = pa.record_batch(list(typed.values()), self.schema)
        return faults.split(traced_like(table, batch))


def spelling_of(column: Column, usual: Spelling) -> Spelling:
    if not (column.decimal_mark or column.date_format or column.time_zone or column.percent):
        return usual
    return replace(
        usual,
        decimal_mark=column.decimal_mark or usual.decimal_mark,
        date_format=column.date_format or usual.date_format,
        time_zone=column.time_zone or usual.time_zone,
        percent=column.percent,
    )


def _untyped_if_null(values: pa.Array) -> pa.Array:
    """A column that only rejected rows have must not get their type in a target."""
    return pa.nulls(len(values)) if values.null_count == len(values) else values
