"""The blocks between a file and a table."""

import gzip
import io
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from project import chain, columns

FILE = 'jvm:LocalFileExtractor ; jvm:filePath "in"'
TEXT, CSV = "jvm:TextFileInterpreter", 'jvm:CSVInterpreter ; jvm:delimiter ","'
GRID = "a1,b1,c1\na2,b2\na3,b3,c3,d3\n"


@pytest.fixture(params=["whole", "small"])
def blocks(request):
    if request.param == "small":
        request.getfixturevalue("small_blocks")


def sheet(project, content, *steps):
    project.write("in", content)
    return " ".join(",".join(cell for cell in row.values() if cell is not None) for row in project.table(FILE, *steps))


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


def zipped(**members):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def unpack(path, kind="zip"):
    return f'jvm:ArchiveInterpreter ; jvm:archiveType "{kind}"', f'jvm:FilePicker ; jvm:path "{path}"', TEXT, CSV


@pytest.mark.parametrize("path", ["/d/c.csv", "./d/c.csv", "d/c.csv"])
def test_picking_from_a_zip(project, blocks, path):
    assert sheet(project, zipped(**{"a": "", "d/c.csv": "x,y", "z": "z" * 99}), *unpack(path)) == "x,y"


def test_the_member_of_a_gz_is_named_after_it(project):
    assert sheet(project, gzip.compress(b"x,y"), *unpack("/in", "gz")) == "x,y"


@pytest.mark.parametrize(
    ("content", "steps", "words"),
    [
        (GRID, [TEXT, CSV, 'jvm:CellRangeSelector ; jvm:select "A1:E2"'], "which has 3 rows and 4 columns"),
        (GRID, [TEXT, CSV, 'jvm:RowDeleter ; jvm:delete "row 4"'], '"row 4" reaches beyond the sheet'),
        (GRID, [TEXT, "jvm:TextLineDeleter ; jvm:lines ( 4 )"], "the text has 3 lines"),
        (GRID, unpack("x"), "not a sound zip file"),
        (zipped(data="x"), unpack("date"), 'no file "date"; did you mean "data"?'),
        (zipped(**{"../up": "x"}), unpack("up"), "leaves its folder"),
        (zipped(x=b"0" * 5_000_000), unpack("x"), "more than 500 times its size"),
        (gzip.compress(b"0" * 5_000_000), unpack("in", "gz"), "more than 500 times its size"),
        (GRID, ["jvm:XLSXInterpreter", 'jvm:SheetPicker ; jvm:sheetName "x"'], "not a workbook"),
        (GRID, ['jvm:GtfsRTInterpreter ; jvm:entity "alert"'], "not a GTFS Realtime feed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures_name_their_cause(project, monkeypatch, content, steps, words):
    monkeypatch.setattr("jvrunner.formats.compression.FREE_BYTES", 1000)
    project.write("in", content)
    assert words in project.failure(chain(FILE, *steps, "probe:Collect"))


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
    ("entity", "rows"),
    [
        ("trip_update", ["t,trip,route,1,s1,10,", "t,trip,route,,s2,,20"]),
        ("vehicle", ["v,bus,,,1.5,-2.25,"]),
        ("alert", ["a,r1,Late,", "a,r2,Late,"]),
    ],
)
def test_gtfs_realtime_takes_each_kind_from_a_mixed_feed(project, entity, rows):
    stops = [
        {"stop_sequence": 1, "stop_id": "s1", "arrival": {"time": 10}},
        {"stop_id": "s2", "departure": {"time": 20}},
    ]
    alert = {
        "informed_entity": [{"route_id": "r1"}, {"route_id": "r2"}],
        "header_text": {"translation": [{"text": "Late"}]},
    }
    entities = [
        {"id": "v", "vehicle": {"vehicle": {"id": "bus"}, "position": {"latitude": 1.5, "longitude": -2.25}}},
        {"id": "t", "trip_update": {"trip": {"trip_id": "trip", "route_id": "route"}, "stop_time_update": stops}},
        {"id": "a", "alert": alert},
    ]
    feed = FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": 5}, entity=entities).SerializeToString()
    header, *found = sheet(project, feed, f'jvm:GtfsRTInterpreter ; jvm:entity "{entity}"').split()
    assert header.startswith("header.gtfs_realtime_version,header.timestamp,header.incrementality,entity.id,entity.")
    assert found == [f"2.0,5,FULL_DATASET,{row}" for row in rows]
