"""Sheets as they travel on channels: batches of text with the columns A, B, C. Null is a cell that a row lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.rows import bytes_of, lines_of, source_of, traced
from jvrunner.rows.layouts import in_usual_layout
from jvrunner.rows.origins import first_line
from jvrunner.schema.cells import column_letters

__all__ = ["checked", "edited_by", "padded", "rows_between", "sheet"]

MAX_COLUMNS = 16_384
_FEW_ROWS = 100
"""Python has looked at so few before Arrow has begun."""
_EDITORS = b"jvrunner.editors"

Row = list[str]

_ZERO, _TRUE = pa.scalar(0, pa.int32()), pa.scalar(True, pa.bool_())


@lru_cache(maxsize=64)
def letters(width: int) -> list[str]:
    return [column_letters(index) for index in range(width)]


def sheet(columns: Sequence[pa.Array]) -> pa.RecordBatch:
    return pa.record_batch(list(columns), names=letters(len(columns)))


def padded(batch: pa.RecordBatch, width: int) -> list[pa.Array]:
    """Its columns, at least `width` of them."""
    return [*batch.columns, *[pa.nulls(batch.num_rows, pa.string())] * (width - batch.num_columns)]


def rows_between(batch: pa.RecordBatch, start: int, stop: int | None = None) -> pa.RecordBatch:
    """A slice that keeps its origin."""
    start, stop, _ = slice(start, stop).indices(batch.num_rows)
    first = first_line(batch)
    return traced(batch[start:stop], source_of(batch), lines_of(batch)[start:stop] if first is None else first + start)


def edited_by(batch: pa.RecordBatch, editors: Sequence[str]) -> pa.RecordBatch:
    """`batch` with a note of the processors that have changed it, so that no message blames their work on the file."""
    if not editors:
        return batch
    metadata = batch.schema.metadata or {}
    names = filter(None, [metadata.get(_EDITORS, b"").decode(), *editors])
    return batch.replace_schema_metadata({**metadata, _EDITORS: " and ".join(names)})


def title_of(batch: pa.RecordBatch) -> str:
    """What messages call the sheet."""
    source, editors = source_of(batch) or "the sheet", (batch.schema.metadata or {}).get(_EDITORS)
    return f"{source} (as edited by {editors.decode()})" if editors else source


def without_first(batches: Iterable[pa.RecordBatch], count: int) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield rows_between(batch, min(count, batch.num_rows)) if count > 0 else batch
        count -= batch.num_rows


def rows_of(batch: pa.RecordBatch) -> Iterator[Row]:
    """Each with the cells that it has. They are converted as they are asked for, a hundred at a time."""
    for start in range(0, batch.num_rows, 100):
        columns = batch[start : start + 100].columns
        rows = map(list, zip(*(column.to_pylist() for column in columns), strict=True))
        yield from map(_without_nulls, rows) if any(column.null_count for column in columns) else rows


def _without_nulls(row: list[Any]) -> Row:
    while row and row[-1] is None:
        row.pop()
    return [cell or "" for cell in row]


def is_filled(row: Row) -> bool:
    return bool("".join(row).strip())


def count_filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def shown_row(source: str, line: int | None, row: Row) -> str:
    """The start of a message about it."""
    text = " ".join(",".join(row).strip(", ").split())
    return f'{source}:{line or "?"}: "{text[:60]}{"…" if len(text) > 60 else ""}"'


def is_blank(cells: pa.Array) -> pa.Array:
    blank = pc.equal(pc.binary_length(cells), _ZERO)
    if cells.type != pa.string() or _has_spaces(bytes_of(cells)):
        blank = pc.or_(blank, pc.ascii_is_space(cells))
    return blank.fill_null(_TRUE) if blank.null_count else blank


def _has_spaces(data: bytes) -> bool:
    return any(space in data for space in b" \t\n\v\f\r")


def blank_rows(batch: pa.RecordBatch) -> pa.Array | None:
    if batch.num_rows <= _FEW_ROWS and batch.num_columns and _are_filled(batch.column(0)):
        return None
    return where_all(batch.columns, lambda _, cells: is_blank(cells))


def _are_filled(cells: pa.Array) -> bool:
    return all(cell and cell.strip() for cell in cells.to_pylist())


def where_all(columns: list[pa.Array], test: Callable[[int, pa.Array], pa.Array]) -> pa.Array | None:
    """The rows in which every column passes, or None if there are none. The first column usually settles that."""
    passing = None
    for index, cells in enumerate(columns):
        passing = test(index, cells) if passing is None else pc.and_(passing, test(index, cells))
        if not passing.true_count:
            return None
    return None if passing is None else passing.fill_null(False)


def checked(messages: Iterable[Any], kind: str) -> Iterator[pa.RecordBatch]:
    for message in messages:
        if not isinstance(message, pa.RecordBatch):
            hint = "; make a table of the dicts first (see `jvrunner list`)" if isinstance(message, dict) else ""
            raise Failure(f"it reads a {kind} as Arrow record batches, but got a {type(message).__name__}{hint}")
        yield in_usual_layout(message)
