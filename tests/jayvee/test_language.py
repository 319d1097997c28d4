"""Each construct, in the forms that models have had over Jayvee's releases."""

import pytest

import jvrunner
from jayvee.models import READ, STORE, column, computing, model, rows


@pytest.mark.parametrize(
    ("expression", "given", "gives", "cell", "result"),
    [
        ("x / 2 / 5", "decimal", "decimal", "30", 3.0),
        ("(x * 9/5) + 32 // a comment after a division", "decimal", "decimal", "100", 212.0),
        ("x matches /^a/ // a comment after a pattern", "text", "boolean", "ab", 1),
        (r"x matches /^\d+/\d+$/", "text", "boolean", "1/2", 1),
        ("x matches /^[a/]+(/b)?$/ and x.length == 4", "text", "boolean", "a//b", 1),
        ('x replace /a/ with "b" replace /c/ with "d"', "text", "text", "aac", "bad"),
        (r'x replace /-/ with "\"', "text", "text", "a-b", "a\\b"),
        ("x /* not a pattern */ + 1", "integer", "integer", "1", 2),
        ("(x + 1) * (x - 1)", "integer", "integer", "3", 8),
        ("x in [1, 2, 3,]", "integer", "boolean", "4", 0),
        ('"yes" if asBoolean x else "no"', "text", "text", "TRUE", "yes"),
        ("'two\nlines'", "text", "text", "a", "two\nlines"),
    ],
)
def test_an_expression_reaches_the_engine_as_it_was_meant(project, jayvee, expression, given, gives, cell, result):
    project.write("in.csv", column(cell))
    assert jayvee.run(computing(expression, given, gives)) == rows(result)


@pytest.mark.parametrize("name", ["missing", "invalid", "value", "length", "row", "größe"])
def test_a_variable_may_have_any_name_that_is_no_operator(project, jayvee, name):
    project.write("in.csv", column(4))
    assert jayvee.run(computing(f"{name} + 1", name=name)) == rows(5)


def test_each_kind_has_names_of_its_own_and_no_word_is_reserved(project, jayvee):
    project.write("in.csv", column(1, 20))
    text = """
      valuetype CO2Data oftype integer { constraints: [CO2Data]; }
      constraint CO2Data on CO2Data: value < 10;
      pipeline CO2Data {
        transform asDate { from x oftype integer; to y oftype integer; y: -x; }
        pipe -> CSVFileInterpreter; CSVFileInterpreter -> CO2Data -> input;
        input -> output; input -> output;
        block pipe oftype LocalFileExtractor { filePath: "in.csv"; }
        block CSVFileInterpreter oftype CSVFileInterpreter {}
        block CO2Data oftype TableInterpreter { columns: ["n" typed CO2Data,]; }
        block input oftype TableTransformer { inputColumn: "n"; outputColumn: "n"; use: asDate; }
        block output oftype SQLiteLoader { table: "t"; file: "out.sqlite"; }
      }"""
    assert jayvee.run_both_ways(text) == rows(-1)


def test_the_nearest_definition_shadows_the_others_and_the_library(project, jayvee):
    project.write("in.csv", column(50, 150, 250))
    percent = "valuetype Percent oftype integer {{ constraints: [C]; }} constraint C on integer: value > {};"
    assert jayvee.run_both_ways(model('"n" oftype Percent', percent.format(200), outside=percent.format(0))) == rows(
        250
    )


def test_pipelines_share_block_names_and_a_database_and_can_run_alone(project, jayvee):
    project.write("in.csv", column(1))
    text = model().replace("P ", "First ") + model('"n" oftype text').replace("P ", "Second ").replace('"t"', '"u"')

    assert jayvee.run_both_ways(text) == {"t": [(1,)], "u": [("1",)]}
    assert jayvee.run_both_ways(text, pipeline="^Sec") == {"u": [("1",)]}


@pytest.mark.parametrize(
    ("definition", "cells", "kept"),
    [
        ("valuetype V oftype integer { constraints: []; }", [1, "x"], [1]),
        ("valuetype V oftype Percent { constraints: [C]; } constraint C on decimal: value > 1;", [1, 2, 101], [2]),
        (
            "valuetype V oftype decimal { constraints: [C]; }"
            "constraint C oftype RangeConstraint { lowerBound: -(1 + 0.5); upperBound: 2 pow 3; }",
            [-1.6, -1.5, 8, 9],
            [-1.5, 8],
        ),
        (
            "valuetype V oftype text { constraints: [A, B]; }"
            "constraint A oftype WhitelistConstraint { whitelist: ['a', 'b']; }"
            "constraint B oftype BlacklistConstraint { blacklist: ['b']; }",
            ["a", "b", "c"],
            ["a"],
        ),
        (
            "valuetype V { property id oftype text; constraint a: C on id; constraint b: lengthof id == 2; }"
            "constraint C on text: value matches /^[A-Z]+$/;",
            ["AB", "ab", "ABC"],
            ["AB"],
        ),
        ("valuetype V { property p oftype integer; constraints: [C]; } constraint C on V: value > 1;", [1, 2], [2]),
    ],
)
def test_a_value_type_rejects_the_rows_that_break_it(project, jayvee, definition, cells, kept):
    project.write("in.csv", column(*cells))
    assert jayvee.run_both_ways(model('"n" oftype V', outside=definition)) == rows(*kept)
    assert len(project.rejects()) == len(cells) - len(kept)


def test_the_form_of_columns_decides_whether_a_bad_row_stays(project, jayvee):
    project.write("in.csv", "n,m\n4,a\n0,b\nx,c\n,d\n")
    listed = computing("round (8 / x)")
    parsed = (
        listed.replace('["n" oftype integer]', "Row; parseWith: Parse")
        + """
      valuetype Row { property n oftype integer; }
      transform Parse { from r oftype SheetRow; to row oftype Row; row: { n: asInteger (r . "n") }; }"""
    )

    assert jayvee.run_both_ways(listed) == rows(2)
    assert len(project.rejects()) == 3
    assert jayvee.run_both_ways(parsed) == rows(2, None, None, None)
    assert "x" in [row["value"] for row in project.rejects()]


def test_invalid_can_be_replaced_with_a_default(project, jayvee):
    project.write("in.csv", column(3, "x"))
    text = (
        computing("0 if x == invalid else x").replace('["n" oftype integer]', "Row; parseWith: Parse")
        + """
      valuetype Row { property n oftype integer; }
      transform Parse { from r oftype SheetRow; to out oftype Row; out: { n: asInteger (r . 0), }; }"""
    )
    assert jayvee.run_both_ways(text) == rows(3, 0)


@pytest.mark.parametrize(
    ("block", "table"),
    [
        ("CellRangeSelector { select: range B2 : *3; }", [("e", "f"), ("h", "i")]),
        ("CellRangeSelector { select: range A2:**; }", [("d", "e"), ("g", "h")]),
        ("RowDeleter { delete: [row 1, row*, /* again */ row 1 // twice\n]; }", [("d", "e")]),
        ("ColumnDeleter { delete: [column A,]; }", [("b", "c"), ("e", "f"), ("h", "i")]),
        ("CellWriter { at: cell A1; write: 'z'; }", [("z", "b"), ("d", "e"), ("g", "h")]),
        ("CellWriter { at: column B; write: ['1', '2', '3']; }", [("a", "1"), ("d", "2"), ("g", "3")]),
    ],
)
def test_cell_ranges(project, jayvee, block, table):
    project.write("in.csv", "a,b,c\nd,e,f\ng,h,i\n")
    text = f"""pipeline P {{ File -> Cells -> Edit -> Rows -> Store; {READ} {STORE} block Edit oftype {block}
      block Rows oftype TableInterpreter {{ header: not true; columns: ["x" oftype text, "y" oftype text]; }} }}"""
    assert jayvee.run(text) == {"t": table}


@pytest.mark.parametrize(
    ("settings", "data", "value"),
    [
        ("", b'n\n"a,b"\n', "a,b"),
        ("", b"n\na;b\n", "a;b"),
        ('enclosing: "";', b'n\n"a"\n', '"a"'),
        ("enclosing: '\"'; enclosingEscape: '';", b'n\n"a"\n', "a"),
        ("enclosingEscape: '\\';", b'n\n"a\\"b"\n', 'a"b'),
        (r'delimiter: "\t"; enoding: "latin1";', b"m\tn\n1\t\xe4\n", "ä"),
        ('encoding: "utf-16";', "n\nä".encode("utf-16-le"), "ä"),
        ('encoding: "utf-16";', "\ufeffn\nä".encode("utf-16-le"), "ä"),
    ],
)
def test_the_dialect_of_a_csv_file(project, jayvee, settings, data, value):
    project.write("in.csv", data)
    text = model('"n" oftype text').replace("CSVFileInterpreter { }", f"CSVFileInterpreter {{ {settings} }}")
    assert jayvee.run(text) == rows(value)


def test_a_parameter_takes_the_type_of_its_property(project, jayvee):
    project.write("in.csv", "1\n2\n3\n")
    limit = """valuetype V oftype integer { constraints: [C]; }
      constraint C oftype RangeConstraint { lowerBound: requires LEAST; }"""
    text = (
        model('"n" oftype V', limit)
        .replace('"t";', "requires TABLE;")
        .replace("columns", "header: requires H; columns")
    )

    tables = jayvee.run_both_ways(text, parameters={"LEAST": "1.5", "TABLE": "7", "H": "False"})

    assert tables == {"7": [(2,), (3,)]}


def test_paths_start_at_the_working_directory_and_imports_at_their_file(project):
    project.write("in.csv", column(1))
    project.write("models/types.jv", "publish valuetype V oftype integer { constraints: []; }")

    jvrunner.run(project.write("models/model.jv", model('"n" oftype V', outside='use * from "./types.jv";')))

    assert project.sql("SELECT * FROM t") == [(1,)]


def test_unconnected_blocks_warn_and_do_not_run(project, jayvee):
    project.write("in.csv", column(1))
    idle = """
      block Alone oftype LocalFileExtractor { filePath: "absent.csv"; }
      block Unfed oftype CSVFileInterpreter { }
      block Typed oftype TableInterpreter { columns: ["n" oftype text]; }
      block Spare oftype SQLiteLoader { table: "spare"; file: "out.sqlite"; }
      Unfed -> Typed -> Spare;"""

    assert jayvee.run_both_ways(model(inside=idle)) == rows(1)
    assert [(found.severity, found.message.split()[0]) for found in jayvee.faults(model(inside=idle))] == [
        ("warning", name) for name in ("Alone", "Unfed", "Typed", "Spare")
    ]


def test_a_block_may_stand_outside_its_pipeline(project, jayvee):
    project.write("in.csv", column(1))
    assert jayvee.run_both_ways(model(outside=READ).replace(READ, "", 1)) == rows(1)
    assert {(found.severity, found.kind) for found in jayvee.faults(READ)} == {
        ("warning", "idle-block"),
        ("warning", "no-processors"),
    }


def test_a_chain_without_a_loader_warns_and_runs(project, jayvee):
    text = f"pipeline P {{ {READ} File -> Cells; }}"
    assert [(found.severity, found.kind) for found in jayvee.faults(text)] == [("warning", "idle-block")]
    with pytest.raises(jvrunner.RunFailed, match=r"in\.csv"):
        jayvee.run(text)
    project.write("in.csv", column(1))
    assert jayvee.run_both_ways(text) == {}


def test_no_columns_are_all_columns(project, jayvee):
    project.write("in.csv", "a,b\n1,2\n")
    assert jayvee.run_both_ways(model("")) == {"t": [("1", "2")]}


def test_a_file_of_definitions_is_valid_and_runs_nothing(jayvee):
    text = "builtin valuetype text; publish builtin blocktype X { input i oftype None; } constraint C on text: true;"
    assert [(found.severity, found.kind) for found in jayvee.faults(text)] == [("warning", "no-processors")]
    assert jayvee.run(text) == {}


def test_a_model_may_use_any_built_in_processor(project, jayvee):
    project.write("in.csv", column(1, 2))
    assert jayvee.run(model(inside='block F oftype TableFilter { expression: "n > 1"; }', through="F")) == rows(2)


def test_a_model_saved_on_windows(project, jayvee):
    project.write("in.csv", column(1))
    assert jayvee.run_both_ways("\ufeff// Note\r\n" + model().replace("\n", "\r\n")) == rows(1)
