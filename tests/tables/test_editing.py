"""The blocks that edit lines and cells before they become a table."""

import pytest

from project import columns
from tables.blocks import CSV, FILE, GRID, TEXT, failure, sheet


@pytest.mark.parametrize(
    ("step", "result"),
    [
        ('CellRangeSelector ; jvm:select "range B2:C3"', "b2 b3,c3"),
        ('CellRangeSelector ; jvm:select "B2:**"', "b2 b3,c3,d3"),
        ('CellRangeSelector ; jvm:select "row *"', "a3,b3,c3,d3"),
        ('CellRangeSelector ; jvm:select "cell **"', "d3"),
        ('CellWriter ; jvm:at "range A1:C1" ; jvm:write ( "x" "y" )', "x,y,c1 a2,b2 a3,b3,c3,d3"),
        ('CellWriter ; jvm:at "range C1:C2" ; jvm:write ( "x" "y" "z" )', "a1,b1,x a2,b2,y a3,b3,c3,d3"),
        ('RowDeleter ; jvm:delete ( "row 1" "row 1" "row *" )', "a2,b2"),
        ("RowDeleter ; jvm:delete ( 2 )", "a1,b1,c1 a3,b3,c3,d3"),
        ('ColumnDeleter ; jvm:delete ( "column A" "column *" )', "b1,c1 b2 b3,c3"),
    ],
)
def test_editing_a_sheet(project, blocks, step, result):
    assert sheet(project, GRID, TEXT, CSV, f"jvm:{step}") == result


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("steps", "result"),
    [
        (["TextLineDeleter ; jvm:lines ( 2 5 2 )"], "1 3 4"),
        (["TextRangeSelector ; jvm:lineFrom 2 ; jvm:lineTo 4"], "2 3 4"),
        (["TextRangeSelector ; jvm:lineFrom 4 ; jvm:lineTo 99"], "4 5"),
        (["TextRangeSelector ; jvm:lineFrom 2", "TextLineDeleter ; jvm:lines ( 2 )"], "2 4 5"),
    ],
)
def test_selecting_lines(project, blocks, end, steps, result):
    assert sheet(project, end.join("12345"), TEXT, *(f"jvm:{step}" for step in steps), CSV) == result


def test_a_line_break_of_ones_own(project, blocks):
    assert sheet(project, "a,b~~c,d", f'{TEXT} ; jvm:lineBreak "~+"', CSV) == "a,b c,d"


def test_a_rejected_row_keeps_its_line_through_all_edits(project, blocks):
    project.write("in", "title\nn\nskipped\n1\ndeleted\nbad\n")
    lines = "jvm:TextRangeSelector ; jvm:lineFrom 2", "jvm:TextLineDeleter ; jvm:lines ( 2 )"
    edits = 'jvm:RowDeleter ; jvm:delete "row 3"', 'jvm:CellWriter ; jvm:at "A1" ; jvm:write "m"'
    assert project.table(
        FILE, TEXT, *lines, CSV, *edits, f"jvm:TableInterpreter ; jvm:columns {columns(m='integer')}"
    ) == [{"m": 1}]
    assert [(row["source"], row["line"], row["value"]) for row in project.rejects()] == [("in", "6", "bad")]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([CSV, 'jvm:CellRangeSelector ; jvm:select "A1:E2"'], "which has 3 rows and 4 columns"),
        ([CSV, 'jvm:RowDeleter ; jvm:delete "row 4"'], '"row 4" reaches beyond the sheet'),
        (["jvm:TextLineDeleter ; jvm:lines ( 4 )"], "the text has 3 lines"),
    ],
)
def test_an_edit_beyond_the_end_fails(project, steps, words):
    assert words in failure(project, GRID, TEXT, *steps)
