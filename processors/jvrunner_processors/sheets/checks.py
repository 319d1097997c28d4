"""The parsers of the ranges that processors of sheets take."""

from jvrunner.checks import Value
from jvrunner_processors.sheets.cells import CellRange


def cell_range(value: Value) -> CellRange:
    return CellRange.parse(value.text)


def cell_line(value: Value) -> CellRange:
    if not (cells := cell_range(value)).is_line:
        raise ValueError("it must be within one row or one column")
    return cells


def whole_rows(value: Value) -> CellRange:
    if not (cells := cell_range(value)).is_whole_rows:
        raise ValueError('it must be whole rows, like "row 2"')
    return cells


def whole_columns(value: Value) -> CellRange:
    if not (cells := cell_range(value)).is_whole_columns:
        raise ValueError('it must be whole columns, like "column B"')
    return cells
