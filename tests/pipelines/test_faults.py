"""What `validate` says."""

import json
import subprocess
import sys

import pyshacl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdflib import SH, Graph, Literal

import jvrunner
from probes import apply, endless
from project import PREFIXES, ROOT, chain, channel, columns

RANGE, REPORTER = "<a> a jvm:Range ; jvm:end 3 .\n", "<b> a jvm:Reporter .\n"
MAP = apply(lambda x: x)
READ = f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(n="integer", t="text")}'


def typed(constraint, base="integer"):
    value_type = f"<V> a jvm:ValueType ; jvm:base jvm:{base} ; jvm:constraint [ a {constraint} ] ."
    return chain(f'jvm:TableExtractor ; jvm:source "x" ; jvm:columns {columns(v="<V>")}', "jvm:Reporter") + value_type


def transformed(expression, column="n", takes="integer"):
    transform = f"""[ a jvm:Transform ; jvm:from {columns(x=takes)} ; jvm:to [ jvm:name "y" ; jvm:type jvm:integer ] ;
        jvm:expression "{expression}" ]"""
    step = f'jvm:TableTransformer ; jvm:inputColumns ( "{column}" ) ; jvm:outputColumn "y" ; jvm:uses {transform}'
    return chain(READ, step, "jvm:Reporter")


CASES = [
    (RANGE + REPORTER + channel("a", "b") + "<c> a jvm:Reporter .", "missing-channel", 'into its reader "input"'),
    (RANGE, "missing-channel", 'from its writer "output"'),
    (RANGE + REPORTER + channel("a", "b") + channel("a", "bb"), "dangling-channel", "<bb>"),
    (chain("jvm:Rnage", "jvm:Reporter"), "unknown-class", "did you mean jvm:Range?"),
    (RANGE + REPORTER + channel("a", "b", "jvm:Chanel"), "unknown-class", "did you mean jvm:Channel?"),
    (chain("jvm:Range ; jvm:end 1 ; jvm:stpe 1", "jvm:Reporter"), "unknown-property", "did you mean jvm:step?"),
    (chain("jvm:Range", "jvm:Reporter"), "missing-property", "needs jvm:end"),
    (chain('jvm:Range ; jvm:end "3"', "jvm:Reporter"), "wrong-datatype", "an integer, without quotes"),
    (chain("jvm:Range ; jvm:end 3 , 4", "jvm:Reporter"), "repeated-property", "more than 1 jvm:end"),
    (chain("jvm:Range ; jvm:end 3 ; jvm:step 0", "jvm:Reporter"), "wrong-value", "other than 0"),
    (chain('jvm:Range ; jvm:end [ jvm:parameter "NOT_SET" ]', "jvm:Reporter"), "missing-parameter", '"NOT_SET"'),
    (RANGE + REPORTER + channel("a", "b") + channel("a", "b", reader="inptu"), "unknown-port", 'did you mean "input"?'),
    (
        chain('jvm:LocalFileExtractor ; jvm:filePath "x"', "jvm:CSVInterpreter", "jvm:Reporter"),
        "mismatched-ports",
        "File",
    ),
    (f"<a> a {MAP} . <b> a {MAP} ." + channel("a", "b") + channel("b", "a"), "cycle", "<a>"),
    ("", "no-processors", "no processors"),
    ("<a> a foo:Bar .", "syntax", "foo:"),
    (chain(READ.replace("jvm:integer", "jvm:integr"), "jvm:Reporter"), "wrong-value", "did you mean jvm:integer?"),
    (
        chain('jvm:TableExtractor ; jvm:source "x" ; jvm:columns ( "n" )', "jvm:Reporter"),
        "wrong-value",
        "like [ jvm:name",
    ),
    (chain('jvm:Range ; jvm:end 1 ; jvm:replicas "x"', "jvm:Reporter"), "wrong-datatype", "must be an integer"),
    (chain(READ.replace('"t"', '"n"'), "jvm:Reporter"), "wrong-type", 'two columns named "n"'),
    (chain(READ + ' ; jvm:encoding "klingon"', "jvm:Reporter"), "wrong-value", "no such encoding"),
    (chain(READ, 'jvm:SQLiteLoader ; jvm:file "x" ; jvm:table "t" ; jvm:key "m"'), "wrong-column", '"m"'),
    (chain(READ, 'jvm:SQLiteLoader ; jvm:file "x" ; jvm:table "t" ; jvm:mode "upsert"'), "missing-property", "jvm:key"),
    (chain(READ, 'jvm:TableFilter ; jvm:expression "t > 1"', "jvm:Reporter"), "wrong-column", "text and integer"),
    (chain(READ, 'jvm:TableFilter ; jvm:expression "n = 1"', "jvm:Reporter"), "wrong-value", "write =="),
    (typed("jvm:RangeConstraint ; jvm:lowerBound 0", "text"), "wrong-type", "not to text"),
    (typed('jvm:RegexConstraint ; jvm:regex "a"'), "wrong-type", "not to integer"),
    (typed('jvm:RegexConstraint ; jvm:regex "a(?=b)"', "text"), "wrong-type", "RE2"),
    (typed("jvm:RangeConstraint ; jvm:lowerBound 2 ; jvm:upperBound 1"), "wrong-type", "lower bound is above"),
    (typed('jvm:ExpressionConstraint ; jvm:expression "value + 1"'), "wrong-type", "where boolean is needed"),
    (transformed("x / 2"), "wrong-type", "gives decimal where integer"),
    (transformed("x % 0"), "wrong-type", "divides by zero"),
    (transformed("z"), "wrong-type", '"z" is not known'),
    (transformed("x" + " + x" * 500), "wrong-type", "nested more than"),
    (transformed("x", column="t"), "wrong-column", "which is text"),
    (transformed("x", column="m"), "wrong-column", "not there"),
    (chain(endless(jvrunner.Processor), 'jvm:ParquetLoader ; jvm:file "x"'), "endless-input", "never ends"),
    ("ex:P a jvm:Processor ; jvm:writes [] ." + chain("ex:P", "jvm:Reporter"), "wrong-value", "jvm:implementation"),
]


@pytest.mark.parametrize(("turtle", "kind", "words"), CASES, ids=[case[2] for case in CASES])
def test_one_slip_gives_one_message(project, turtle, kind, words):
    faults = project.faults(turtle)
    assert [fault.kind for fault in faults] == [kind], faults
    assert words in faults[0].message


def test_swapped_targets_are_called_that(project):
    faults = project.faults(RANGE + REPORTER + channel("a", "b", reader="output", writer="input"))
    assert any("swapped" in fault.message for fault in faults)


def test_all_faults_come_at_once_with_their_lines(project):
    project.pipeline(
        '<a> a jvm:Range ;\njvm:end "x" ;\njvm:stpe 2 .\n<b> a jvm:Reporter .\n' + typed("jvm:LengthConstraint")
    )
    done = project.cli("validate", "pipeline.ttl", "--format", "json")
    assert done.returncode == 2
    assert [(fault["file"], fault["line"], fault["kind"]) for fault in json.loads(done.stdout)] == [
        ("pipeline.ttl", 1, "missing-channel"),
        ("pipeline.ttl", 2, "wrong-datatype"),
        ("pipeline.ttl", 3, "unknown-property"),
        ("pipeline.ttl", 4, "missing-channel"),
        ("pipeline.ttl", 6, "wrong-type"),
    ]


def test_a_run_validates_first(project):
    project.pipeline(chain("<a>", "<b>") + RANGE + REPORTER + "<c> a jvm:Reporter .")
    done = project.cli("pipeline.ttl")
    assert (done.returncode, done.stdout) == (2, "")
    assert "pipeline.ttl:4: <c> (jvm:Reporter) has no channel" in done.stderr
    assert "add: [] a jvm:Channel ; jvm:input <producer> ; jvm:output <c> ." in done.stderr


@pytest.mark.parametrize(
    ("turtle", "conforms"), [(RANGE + REPORTER + channel("a", "b"), True), (RANGE, False), ("", False)]
)
def test_the_report_is_shacl(project, turtle, conforms):
    project.pipeline(turtle)
    report = Graph().parse(data=project.cli("validate", "pipeline.ttl", "--format", "turtle").stdout)
    assert list(report.objects(None, SH.conforms)) == [Literal(conforms)]


def test_a_stock_validator_checks_channels_with_the_printed_shapes(project):
    shapes = Graph().parse(data=project.cli("shapes").stdout)
    for wiring, conforms in [(channel("a", "b"), True), ("", False), (channel("a", "b", reader="x"), False)]:
        data = Graph().parse(data=PREFIXES + RANGE + REPORTER + wiring)
        assert pyshacl.validate(data, shacl_graph=shapes)[0] is conforms


def test_validate_imports_no_processor_and_no_heavy_library():
    code = "import sys, jvrunner; assert not jvrunner.validate(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, ROOT / "pipelines/weather.ttl"], text=True).split()
    of_tables = {name.removeprefix("jvrunner_processors.tables.") for name in loaded if "_processors.tables." in name}
    assert of_tables <= {"checks", "api", "api.check", "folders", "folders.check"}
    assert not {"pyarrow", "aiohttp", "duckdb", "rich", "pyshacl"} & set(loaded)


def test_a_run_on_csv_imports_no_parser_of_json(tmp_path):
    (tmp_path / "wells.csv").write_text("id\n1\n")
    steps = '[ a jvm:TableExtractor ; jvm:source "wells.csv" ] [ a jvm:SQLiteLoader ; jvm:file "w.db" ; jvm:table "w" ]'
    (tmp_path / "pipeline.ttl").write_text(f"{PREFIXES} [] a jvm:Pipeline ; jvm:chain ( {steps} ) .")
    code = "import sys, jvrunner; jvrunner.run('pipeline.ttl'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "pyarrow" in loaded
    assert not {"msgspec", "aiohttp", "duckdb"} & set(loaded)


WEATHER = (ROOT / "pipelines/weather.ttl").read_text().split()
SLIPS = st.sampled_from(
    ["", "()", "[]", "1", '"x"', "<read>", "<WindSpeed>", "jvm:columns", "jvm:base", "a", ";", "true"]
)


@given(st.dictionaries(st.integers(WEATHER.index("[]"), len(WEATHER) - 1), SLIPS, min_size=1, max_size=3))
def test_a_damaged_pipeline_gives_diagnostics_and_never_a_traceback(tmp_path_factory, slips):
    words = [slips.get(index, word) for index, word in enumerate(WEATHER)][WEATHER.index("@prefix") :]
    (path := tmp_path_factory.mktemp("damaged") / "p.ttl").write_text(" ".join(words).replace("# miles an hour", ""))
    assert all(fault.location.line == 1 and fault.message for fault in jvrunner.validate(path))
