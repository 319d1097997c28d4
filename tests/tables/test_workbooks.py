"""Reading Excel workbooks."""

import io
from datetime import date, datetime

import openpyxl
import pytest

from project import chain, columns
from tables.blocks import GRID, failure, sheet


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
        if name == "merged":
            page.merge_cells("B2:C2")
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_a_workbook_keeps_its_positions_and_its_digits(project):
    rows = [
        [],
        [None, "both", None],
        [None, 0, 0.1234567890123],
        [None, True, date(2024, 1, 31)],
        [None, 1e15, datetime(2024, 1, 31, 1, 2, 3)],
    ]
    steps = "jvm:XLSXInterpreter", 'jvm:SheetPicker ; jvm:sheetName "Merged"'
    assert sheet(project, workbook(other=[[1]], merged=rows), *steps).split() == [
        ",,", ",both,both", ",0,0.1234567890123", ",true,2024-01-31", ",1000000000000000,2024-01-31T01:02:03"
    ]  # fmt: skip


def test_the_extractor_takes_the_one_sheet_with_data_and_its_numbers_as_they_are(project):
    source = f'jvm:TableExtractor ; jvm:source "in" ; jvm:decimalMark "," ; jvm:columns {columns(n="decimal")}'
    project.write("in", workbook(empty=[], data=[["Title"], ["n", "m"], [1.234, 1]]))
    assert project.table(source) == [{"n": 1.234}]
    project.write("in", workbook(a=[["n"]], b=[["n"]]))
    assert 'the sheets "a", "b"; pick one with jvm:sheetName' in project.failure(chain(source, "probe:Collect"))


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1.234", "2.345,50"], [1234, 2345.5]), ([1.234, "2.345,50"], [1.234, 2345.5]), ([1.234, "1.234"], None)],
)
def test_a_decimal_mark_is_for_the_text_of_a_workbook_and_not_its_numbers(project, cells, values):
    book = openpyxl.Workbook()
    for cell in ("n", *cells):
        book.active.append([cell])
    book.save(project / "in")
    source = f'jvm:TableExtractor ; jvm:source "in" ; jvm:decimalMark "," ; jvm:columns {columns(n="decimal")}'
    if values:
        assert [row["n"] for row in project.table(source)] == values
    else:
        assert "as numbers and as text" in project.failure(chain(source, "probe:Collect"))


def test_a_file_that_is_no_workbook(project):
    assert "not a workbook" in failure(project, GRID, "jvm:XLSXInterpreter", 'jvm:SheetPicker ; jvm:sheetName "x"')
