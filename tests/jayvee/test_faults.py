"""Each fault of a model is reported once, where it stands. In these texts, § marks that place."""

import json
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jayvee.models import CASES, computing, model

TYPE = "valuetype V oftype integer { constraints: [C]; }"
TEXT = "block Text oftype TextFileInterpreter { }"


def marks(text):
    before = [piece.replace("§", "") for piece in (text[: found.start()] for found in re.finditer("§", text))]
    return [f"model.jv:{piece.count(chr(10)) + 1}:{len(piece) - piece.rfind(chr(10))}" for piece in before]


def changed(old, new, **parts):
    text = model(**parts)
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (changed('"in.csv";', '"in.csv"§'), "a ';' is missing here"),
        (changed("Store;", "Store§"), "a ';' is missing here"),
        (changed('"t";', '"t"§\n inputColumns: [];'), "a ';' is missing here"),
        (changed('"t";', '"t"§,'), "unexpected ','"),
        (changed("table:", "table §="), "a property is set with ':'"),
        (changed('"t"', "§“t”"), "use straight quotes"),
        (changed('"t";', "§;"), "expected a value"),
        (changed("block Store", "§blok Store"), "did you mean block?"),
        (changed("Store oftype", "Store §oftyp"), "did you mean oftype?"),
        (model(outside="§# note"), "a comment starts with //"),
        (model(outside="§/* note"), "this comment is never closed"),
        (model(outside="constraint C on text: value == §'a;"), "this quote is never closed"),
        (model(outside="constraint C on text: value matches §/a/i;"), "this pattern does not end"),
        (model().rstrip().removesuffix("}").rstrip() + "§", "the file ends too early"),
        (changed("oftype SQLiteLoader", "oftype §SqliteLoader"), "did you mean SQLiteLoader?"),
        (changed("oftype SQLiteLoader", "oftype §Percent"), "no block type is named Percent"),
        (changed("oftype integer", "oftype §intger"), "no value type is named intger; did you mean integer?"),
        (changed("-> Rows", "-> §Row"), "no block is named Row; did you mean Rows?"),
        (changed('"t"', "§cars"), 'put it in quotes: "cars"'),
        (changed('"t";', '"t"; §droptable: true;'), "has no property droptable; did you mean dropTable?"),
        (changed('"t";', '"t"; §table: "u";'), "Store sets table twice"),
        (changed('table: "t"', "§table: 1"), "must be text"),
        (changed('table: "t";', "").replace("block Store", "block §Store"), "needs table"),
        (changed('"t"', "§requires TABLE"), 'the parameter "TABLE" has no value'),
        (changed('"t"', "§1 / 0"), "divides by zero"),
        (changed('["n"', '[§[], "n"'), "a list cannot hold another list"),
        (model('§"n"'), "this is no column"),
        (changed('["n" oftype integer]', "§Percent"), "nor a value type with properties"),
        (model(inside="block §File oftype XLSXInterpreter { }"), "the block File is defined twice"),
        (model(inside="§Store -> Rows;"), "Store has no output"),
        (model(inside="Rows -> §File;"), "File has no input"),
        (model(inside="block R oftype TableInterpreter { } Cells -> R -> §Store;"), "already has its input, on line 2"),
        (changed("Cells -> Rows", "Text\n-> §Rows", inside=TEXT).replace("block Cells", "//"), "writes TextFile"),
        (f"pipeline §P {{ {TEXT} }}", "P has no extractor"),
        (model(outside="valuetype V oftype text { constraints: [§C]; }"), "no constraint is named C"),
        (model(outside="valuetype §V { }"), "needs either a base type or properties"),
        (model(outside="valuetype §V oftype V { }"), "is derived from itself"),
        (model(outside=TYPE + "constraint C oftype §RangeConstrain { }"), "did you mean RangeConstraint?"),
        (model(outside=TYPE + "constraint §C oftype RegexConstraint { regex: /a/; }"), "applies to text"),
        (model(outside=TYPE + "constraint C on integer: §valeu > 0;"), 'did you mean "value"?'),
        (computing("§x + 1", given="text"), "cannot take text and integer"),
        (computing("x").replace("y: x", "§z: x"), "needs one output, and one expression for it"),
        (computing("x").replace("uses: T", "uses: §U"), "no transform is named U"),
        (computing("x").replace('inputColumns: ["n"]', '§inputColumns: ["m"]'), 'the column "m", which is not there'),
    ],
    ids=lambda value: "" if "§" in value else value,
)
def test_a_fault(jayvee, text, words):
    faults = jayvee.faults(text.replace("§", ""))

    assert [(str(fault.location), fault.severity) for fault in faults] == [(*marks(text), "error")]
    assert words in str(faults[0])


@pytest.mark.parametrize(
    "changes",
    [
        {'"in.csv";': '"in.csv"§', "columns: ": "columns §", '"t";': '"t"§\n', "-> Cells": "-> §-> Cells"},
        {"LocalFileE": "§LocalE", "{ }": "{ §delimiter: 1; }", "integer": "§int", '"t";': '"t"; §tabel: "u";'},
    ],
    ids=["syntax", "meaning"],
)
def test_all_faults_come_in_one_pass(jayvee, changes):
    text = model()
    for old, new in changes.items():
        text = text.replace(old, new)
    assert [str(fault.location) for fault in jayvee.faults(text.replace("§", ""))] == marks(text)


def test_a_syntax_error_within_braces_gives_no_echo(jayvee):
    text = """use { A } §form "a.jv";
      transform T { from x §text; to y oftype text; y: x + §; }
      transform U { y: { a: 1 } + §; y: { a §1, b: 2 }; }"""
    assert [str(fault.location) for fault in jayvee.faults(text.replace("§", ""))] == marks(text)


def test_an_unconnected_block_is_checked_all_the_same(jayvee):
    faults = jayvee.faults(model(inside="block Idle oftype SheetPicker { sheetName: 1; }"))
    assert [(fault.severity, fault.kind) for fault in faults] == [
        ("warning", "idle-block"),
        ("error", "wrong-datatype"),
    ]


def test_a_syntax_error_does_not_repeat_a_password(jayvee):
    (fault,) = jayvee.faults('pipeline P { block L oftype PostgresLoader { password "hunter2"; } }')
    assert "hunter2" not in str(fault)


def test_validate_gives_editors_the_line_and_column(project):
    text = changed("oftype integer", "oftype §int")
    project.write("model.jv", text.replace("§", ""))

    done = project.cli("validate", "model.jv", "--format", "json")

    assert done.returncode == 2
    assert ["{file}:{line}:{column}".format(**fault) for fault in json.loads(done.stdout)] == marks(text)


@pytest.mark.parametrize(
    "text",
    [
        " " * 2**20 + model(),
        computing("(" * 2_000 + "x" + "+1)" * 2_000),
        computing("-" * 2_000 + "x"),
        changed('"t"', "[" * 2_000 + "]" * 2_000),
        changed('"t"', "9" * 20_000),
        changed('"t"', "/" + "(" * 20_000),
        model(inside=f"block W oftype CellWriter {{ write: [{'/(/,' * 1_000}]; }}"),
        changed('"t"', "'" + "\\" * 20_000),
        changed('"t"', "row" + " " * 50_000 + "1 1"),
        "/*" * 100_000 + "/",
        "x;" * 100_000,
    ],
    ids=range(11),
)
def test_a_monstrous_text_is_refused_quickly(jayvee, text):
    began = time.process_time()
    assert any(fault.severity == "error" for fault in jayvee.faults(text))
    assert time.process_time() - began < 5


MODELS = [(case / "model.jv").read_text() for case in CASES if case.name != "imports-and-composites"]
MODELS.append(next(case for case in CASES if "imports" in case.name).joinpath("lib/shelf.jv").read_text() + model())
TOKENS = [re.findall(r""""[^"]*"|'[^']*'|\w+|->|\S""", text) for text in MODELS]


@st.composite
def mutants(draw):
    """A valid model with a few tokens dropped or exchanged. Like for like, it tends to get past the parser."""
    tokens = draw(st.sampled_from(TOKENS)).copy()
    for _ in range(draw(st.integers(1, 3))):
        place, donor = draw(st.integers(0, len(tokens) - 1)), draw(st.sampled_from(TOKENS))
        alike = [token for token in donor if token[0].isupper() or token[0] in "\"'" or token[0].isdigit()]
        tokens[place] = draw(st.sampled_from(alike if tokens[place] in alike else ["", *donor]))
    return " ".join(tokens)


@settings(max_examples=80)
@given(text=mutants() | st.text() | st.lists(st.sampled_from(TOKENS[0])).map(" ".join))
def test_any_text_gives_a_model_or_faults_within_it(jayvee, text):
    lines = re.split(r"\r\n|\r|\n", text)
    for fault in jayvee.faults(text):
        assert fault.location.file == "model.jv"
        assert fault.location.column <= len(lines[fault.location.line - 1]) + 1
