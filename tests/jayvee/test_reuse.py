"""Imports and composite block types."""

import pytest

from jayvee.models import STORE, column, model, rows

ABOVE = "valuetype {0} oftype integer {{ constraints: [Least]; }} constraint Least on integer: value > {1};"
TABLE_TO_TABLE = "input i oftype Table; output o oftype Table;"


def test_a_name_can_be_published_under_another_and_passed_on(project, jayvee):
    project.write("in.csv", "a,b\n1,9\n2,2\n2,9\n")
    project.write("lib/deep/one.jv", ABOVE.format("V", 1) + "publish V as AboveOne;" + model())
    project.write("lib/two.jv", "use * from './deep/one.jv'; publish AboveOne; publish " + ABOVE.format("V", 2))
    imports = "use { AboveOne as A, V, } from './lib/two.jv'; use { AboveOne } from 'lib/deep/one.jv';"

    assert jayvee.run_both_ways(model('"a" oftype A, "b" oftype V', outside=imports)) == {"t": [(2, 9)]}


def test_turtle_can_import_a_model(project):
    project.write("in.csv", column(1, 2))
    project.write("types.jv", ABOVE.format("Big", 1))

    project.run("""<> owl:imports <types.jv> . [] a jvm:Pipeline ; jvm:chain (
        [ a jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns ( [ jvm:name "n" ; jvm:type <Big> ] ) ]
        [ a jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" ] ) .""")

    assert project.sql("SELECT * FROM t") == [(2,)]


@pytest.mark.parametrize(
    ("use", "place", "words"),
    [
        ("use { Least } from './lib.jv';", "model.jv:1:7", "./lib.jv does not publish Least"),
        ("use { Bigg } from './lib.jv';", "model.jv:1:7", "defines no Bigg; did you mean Big?"),
        ("use * from './absent.jv';", "model.jv:1:12", "cannot read absent.jv"),
        ("use * from './lib';", "model.jv:1:12", "takes the path of a .jv file"),
        ("use * from './loop.jv';", "loop.jv:1:12", "model.jv -> loop.jv -> model.jv"),
        ("use * from './broken.jv';", "broken.jv:2:1", "unexpected 'x'"),
        ("use * from './lib.jv'; use * from './twin.jv';", "model.jv:1:35", "Big is imported from two files"),
        ("use * from './0.jv';", "48.jv:1:12", "more than 50 deep"),
        ("publish Nothing;", "model.jv:1:9", "defines no Nothing"),
    ],
)
def test_a_faulty_import(project, jayvee, use, place, words):
    for name in ("lib", "twin"):
        project.write(f"{name}.jv", "publish " + ABOVE.format("Big", 1))
    for number in range(60):
        project.write(f"{number}.jv", f"use * from './{number + 1}.jv';")
    project.write("loop.jv", "use * from './model.jv';")
    project.write("broken.jv", "\nx")

    (fault,) = jayvee.faults(use + model())

    assert (str(fault.location), fault.severity) == (place, "error")
    assert words in fault.message


def test_composites_nest_and_take_properties_of_every_type(project, jayvee):
    project.write("in.csv", "title\nskipped,0\na-1,1\nb/2,2\n")
    text = """
      composite blocktype Lines {
        property file oftype text; property skip oftype integer: 0; property drop oftype Collection<CellRange>: [];
        input nothing oftype None; output sheet oftype Sheet;
        block File oftype LocalFileExtractor { filePath: file; }
        block Text oftype TextFileInterpreter { }
        block Body oftype TextRangeSelector { lineFrom: skip + 1; }
        block Cells oftype CSVInterpreter { }
        block Drop oftype RowDeleter { delete: drop; }
        nothing -> File -> Text -> Body; Body -> Cells -> Drop -> sheet;
      }
      composite blocktype Table {
        property host oftype text; property columns oftype Collection<ValuetypeAssignment>;
        property target oftype text; property how oftype Transform; property named oftype boolean: false;
        input nothing oftype None; output table oftype Table;
        block Read oftype Lines { file: host; skip: 1; drop: [row 1]; }
        block Rows oftype TableInterpreter { header: named; columns: columns; }
        block Step oftype TableTransformer { inputColumns: [target]; outputColumn: target; uses: how; }
        nothing -> Read -> Rows -> Step -> table;
      }
      transform Shout { from x oftype text; to y oftype text; y: uppercase x; }
      pipeline P {
        block Read oftype Table {
          host: requires FILE; columns: ["k" oftype text, "n" oftype integer]; target: "k"; how: Shout;
        }"""

    tables = jayvee.run_both_ways(f"{text} {STORE} Read -> Store; }}", parameters={"FILE": "in.csv"})

    assert tables == {"t": [("A-1", 1), ("B/2", 2)]}


def test_a_transform_in_a_composite_sees_the_properties_of_each_use(project, jayvee):
    project.write("in.csv", column("a/b", "abc"))
    swap = f"""composite blocktype Swap {{ {TABLE_TO_TABLE}
      property old oftype Regex; property new oftype text; property length oftype decimal: -1.5;
      property spared oftype Collection<text>: ["abc"];
      transform T {{
        from x oftype text; to y oftype text;
        y: x if x in spared or x.length < length else x replace old with new;
      }}
      block Step oftype TableTransformer {{ inputColumns: ["n"]; outputColumn: "n"; uses: T; }}
      i -> Step -> o;
    }}"""
    uses = """block A oftype Swap { old: /a/b/; new: '"b\\\\'; } block B oftype Swap { old: /b/; new: "`"; }"""

    assert jayvee.run_both_ways(model('"n" oftype text', uses, "A B", swap)) == rows('"`\\', "abc")


def test_a_constraint_in_a_composite_sees_them_too(project, jayvee):
    project.write("in.csv", column(1, 5, 9))
    above = f"""composite blocktype Above {{ {TABLE_TO_TABLE} property least oftype Percent;
      valuetype V oftype integer {{ constraints: [C]; }}
      constraint C oftype RangeConstraint {{ lowerBound: least; }}
      transform T {{ from x oftype integer; to y oftype V; y: x; }}
      block Step oftype TableTransformer {{ inputColumns: ["n"]; outputColumn: "n"; uses: T; }}
      i -> Step -> o;
    }}"""
    text = model(inside="block A oftype Above { least: requires N; }", through="A", outside=above)

    assert jayvee.run_both_ways(text, parameters={"N": "4.5"}) == rows(5, 9)


def test_a_composite_may_end_in_a_loader_and_hold_a_wide_table(project, jayvee):
    project.write("in.csv", ",".join(map(str, range(400))))
    columns = ", ".join(f'"c{number}" oftype integer' for number in range(400))
    text = f"""composite blocktype Keep {{ input sheet oftype Sheet; output end oftype None; {STORE}
        block Rows oftype TableInterpreter {{ header: false; columns: [{columns}]; }} sheet -> Rows -> Store -> end; }}
      pipeline P {{ block File oftype LocalFileExtractor {{ filePath: "in.csv"; }}
        block Cells oftype CSVFileInterpreter {{ }} block K oftype Keep {{ }} File -> Cells -> K; }}"""
    assert jayvee.run(text) == {"t": [tuple(range(400))]}


FILTER = "block F oftype TableFilter { expression: 'true'; }"


@pytest.mark.parametrize(
    ("body", "settings", "words"),
    [
        (f"input i oftype Table; {FILTER} i -> F;", "", "C needs one input and one output"),
        (f"{TABLE_TO_TABLE} {FILTER} i -> F;", "", "C needs one chain"),
        (f"{TABLE_TO_TABLE} {FILTER} i -> F -> F -> o;", "", "C needs one chain"),
        (f"{TABLE_TO_TABLE} i -> G -> o;", "", "no block is named G"),
        (f"input i oftype File; output o oftype Table; {FILTER} i -> F -> o;", "", "but its chain has Table"),
        (f"{TABLE_TO_TABLE} {FILTER} i -> F -> o; property size oftype integer;", "", "needs size"),
        (f"{TABLE_TO_TABLE} {FILTER} i -> F -> o; property size oftype integer: 1;", "sise: 2;", "did you mean size?"),
        (f"{TABLE_TO_TABLE} {FILTER} i -> F -> o; property size oftype integer;", "size: 'x';", "must be an integer"),
        (f"{TABLE_TO_TABLE} block F oftype C {{ }} i -> F -> o;", "", "C contains itself"),
    ],
)
def test_a_faulty_composite(jayvee, body, settings, words):
    text = model(
        inside=f"block X oftype C {{ {settings} }}", through="X", outside=f"composite blocktype C {{ {body} }}"
    )
    (fault,) = jayvee.faults(text)
    assert words in fault.message


@pytest.mark.parametrize("depth", [40, 60])
def test_composites_that_multiply_or_nest_too_deep_are_refused(jayvee, monkeypatch, depth):
    monkeypatch.setattr("jvrunner.graph.composites.MAX_PROCESSORS", 200)
    doubling = "composite blocktype C{0} {{ {2} block A oftype C{1} {{}} block B oftype C{1} {{}} i -> A -> B -> o; }}"
    levels = [doubling.format(level, level + 1, TABLE_TO_TABLE) for level in range(depth)]
    levels.append(f"composite blocktype C{depth} {{ {TABLE_TO_TABLE} {FILTER} i -> F -> o; }}")

    faults = jayvee.faults(model(inside="block X oftype C0 {}", through="X", outside="".join(levels)))

    assert [fault.kind for fault in faults] == ["limit"]
