"""Reads a sheet of a workbook as text."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook

from jvrunner import Failure, did_you_mean, quoted
from jvrunner.formats.compression import check_zip
from jvrunner.formats.pieces import on_disk
from jvrunner.formats.sheets import sheet
from jvrunner.rows import as_text, bytes_of, traced
from jvrunner.values.ambiguity import POINTS
from jvrunner.values.arrays import matching, only

__all__ = ["worksheet"]

_CELLS_AT_ONCE = 2**17


def worksheet(name: str, chunks: Iterator[bytes], wanted: str | None) -> Iterator[pa.RecordBatch]:
    """With no name wanted, the one sheet that holds data."""
    with on_disk(chunks) as file:
        found = _open(name, file, wanted)
    if found.start is None:
        raise Failure(f'the sheet "{found.name}" of {name} is empty')
    merged = [(first, last) for first, last in found.merged_cell_ranges or () if first != last]
    source, margin = f"{name}, sheet {found.name}", found.start[1]
    rows, top, anchors = found.iter_rows(), 0, dict[tuple[int, int], Any]()
    while block := list(islice(rows, max(_CELLS_AT_ONCE // found.width, 1))):
        _repeat_merged(block, top, margin, merged, anchors)
        columns = [_texts(cells) for cells in zip(*block, strict=True)]
        points = _points(block, columns)
        if found.width == 1:
            columns = [only(pc.not_equal(columns[0], ""), columns[0])]  # As for the blank lines of a CSV file.
        batch = sheet([*[pa.repeat("", len(block))] * margin, *columns]).replace_schema_metadata(points)
        yield traced(batch, source, top + 1)
        top += len(block)


def _open(name: str, file: IO[bytes], wanted: str | None) -> Any:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        check_zip(name, archive)
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=True)
        if wanted is None:
            filled = [each for each in map(load, names) if each.start is not None]
            if len(filled) > 1:
                raise Failure(
                    f"{name} has the sheets {quoted(each.name for each in filled)}; pick one with jvm:sheetName"
                )
            return filled[0] if filled else load(names[0])
        alike = [each for each in names if each.strip().casefold() == wanted.strip().casefold()]
        if not alike:
            hint = did_you_mean(wanted, names, '"') or f"; it has {quoted(names)}"
            raise Failure(f'{name} has no sheet "{wanted}"{hint}')
        return load(wanted if wanted in names else alike[0])
    except CalamineError as error:
        raise Failure(f"{name} is not a workbook that can be read: {error}") from None


def _repeat_merged(
    block: list[list[Any]], top: int, margin: int, merged: list[Any], anchors: dict[tuple[int, int], Any]
) -> None:
    """Each cell of a merged range gets the value of the first."""
    for (first_row, left), (last_row, right) in merged:
        for row in block[max(first_row - top, 0) : max(last_row + 1 - top, 0)]:
            if 0 <= left - margin < len(row):
                value = anchors.setdefault((first_row, left), row[left - margin])
                span = slice(left - margin, right + 1 - margin)
                row[span] = [value] * len(row[span])


def _points(block: list[list[Any]], columns: list[pa.Array]) -> dict[bytes, bytes]:
    kinds = {
        type(block[row][index])
        for index, column in enumerate(columns)
        if b"." in bytes_of(column)
        for row in pc.indices_nonzero(matching(column, r"\s*[+-]?[1-9]\d{0,2}\.\d{3}\s*")).to_pylist()
    }
    return {POINTS: b"both" if str in kinds else b"numbers"} if float in kinds else {}


def _texts(cells: tuple[Any, ...]) -> pa.Array:
    kinds = set(map(type, cells))
    if kinds == {str}:
        return pa.array(cells, pa.string())
    if kinds <= {float, str} and (kinds == {float} or all(cell == "" for cell in cells if type(cell) is str)):
        numbers = pa.array([None if cell == "" else cell for cell in cells] if str in kinds else cells, pa.float64())
        if b"e" not in bytes_of(text := as_text(numbers)):
            return text.fill_null("")
    return pa.array(map(_text, cells), pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return (
            str(int(cell))
            if cell.is_integer() and abs(cell) < 1e21
            else format(Decimal(repr(cell)), "f" if 1e-7 < abs(cell) < 1e21 else "g")
        )
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return cell.isoformat() if isinstance(cell, date | datetime | time) else str(cell)
