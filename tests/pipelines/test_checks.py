"""What a plugin's checks and parsers can do."""

import pytest

import jvrunner
from packages import PAINT, copy_paints
from project import chain, channel, columns

READ = f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(id="integer")}'
RED = 'paint:Paint ; paint:colour "ff0000"'
IMPORT = "<> owl:imports <paints/paints.ttl> ."


@pytest.fixture
def faults(project):
    copy_paints(project / "paints")
    project.write("in.csv", "id\n1\n")

    def faults(*steps, more=""):
        turtle = chain(READ, *steps, "jvm:Reporter") if steps else ""
        return [str(fault) for fault in project.faults(PAINT + turtle + more + IMPORT, trust=True)]

    return faults


def test_the_columns_of_a_check_reach_the_steps_after_it(faults):
    assert faults(RED, 'jvm:TableFilter ; jvm:expression "red > id"') == []
    [fault] = faults(RED, 'jvm:TableFilter ; jvm:expression "rde > 1"')
    assert '"rde" is not known here' in fault
    assert fault.endswith('its table has "id", "red"')


def test_a_check_gives_errors_and_warnings_with_lines(faults):
    assert faults(RED, f"\n{RED}") == ['pipeline.ttl:1: paint:Paint would paint over "red"\n  rename that column']
    assert faults('paint:Paint ; paint:palette [ paint:hex "000000" ] ;\npaint:colour "ff0000"') == [
        "pipeline.ttl:2: warning: paint:colour of paint:Paint is not in its palette"
    ]


def test_each_table_of_a_merge_is_checked(faults):
    other = f'<b> a jvm:TableExtractor ; jvm:source "b.csv" ; jvm:columns {columns(red="text")} . <p> a {RED} .'
    [fault] = faults("<p>", more=other + channel("b", "p"))
    assert "would paint over" in fault


def test_a_check_is_not_called_with_a_faulty_argument(faults):
    assert faults('paint:Paint ; paint:slip "raise" ;\npaint:colour "red"') == [
        'pipeline.ttl:2: paint:colour of paint:Paint is "red": write six hexadecimal digits'
    ]


def test_a_parser_reads_subgraphs_and_files_with_their_lines(faults, project):
    project.write("more.ttl", f'{PAINT}\n<a> paint:hex "ff0000" .\n<b> paint:hex "b" .')
    assert faults(f'{RED} ; paint:palette <more.ttl> , [\npaint:hex "a" ]') == [
        'more.ttl:3: "b" is no colour',
        'pipeline.ttl:2: "a" is no colour',
    ]
    assert faults(f'{RED} ;\npaint:palette "absent.ttl"')[0].startswith("pipeline.ttl:2: cannot read absent.ttl")


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (
            f'{RED} ; paint:slip "raise"',
            "the jvm:check of paint:Paint failed on paint:Paint: KeyError: 'color'\n    File",
        ),
        (f'{RED} ; paint:slip "exit"', "SystemExit"),
        (f'{RED} ; paint:slip "text"', "it gave a str, where an Output or a Diagnostic is needed"),
        (f'{RED} ; paint:slip "writer"', 'there is no writer "outptu"; did you mean output?'),
        (f'{RED} ; paint:slip "type"', 'the column "red" has the type "int"'),
        (f'{RED} ; paint:slip "class"', 'failed on paint:Paint: ValueError: the column "red" has the type "<class'),
        (f'{RED} ; paint:slip "return"', "paint:slip of paint:Paint is returned"),
        ('paint:Paint ; paint:colour "returned"', "this fault is returned"),
        ('paint:Paint ; paint:colour "unpicklable"', "other hosts get its result by pickle, which fails"),
    ],
)
def test_a_slip_in_the_code_becomes_a_diagnostic(faults, step, words):
    [fault] = faults(step, 'jvm:TableFilter ; jvm:expression "red > 1"')
    assert fault.startswith("pipeline.ttl:1: ")
    assert words in fault


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("checks.py:piant", "has no function piant; did you mean paint?"),
        ("cheks.py:paint", "there is no file paints/cheks.py"),
        ("no_such_module:paint", "cannot import no_such_module"),
        ("checks.py", 'must be like "file.py:function"'),
    ],
)
def test_a_check_that_is_not_there(faults, project, name, words):
    declared = project / "paints/paints.ttl"
    declared.write_text(declared.read_text().replace("checks.py:paint", name))
    [fault] = faults(RED, RED)
    assert fault.startswith("paints/paints.ttl:11: ")
    assert words in fault


def test_a_parsed_value_keeps_its_class_on_another_host(faults, project):
    project.run(PAINT + chain(READ, f'{RED} ; jvm:host "other"', "probe:Collect") + IMPORT)
    assert project.collected() == [{"id": 1, "red": 255}]


def test_a_writer_of_any_name(faults, project):
    ends = "".join(f'<{n}> a probe:Collect ; probe:file "{n}" .' + channel("route", n, writer=n) for n in "01")
    project.run(PAINT + chain("jvm:Range ; jvm:end 5", "<route>") + f"<route> a paint:Route . {ends} {IMPORT}")
    assert (project.collected("0"), project.collected("1")) == ([0, 2, 4], [1, 3])
    with pytest.raises(jvrunner.InvalidPipeline, match="has no channel from its writer"):
        project.run(PAINT + chain("jvm:Range ; jvm:end 5", "paint:Route") + IMPORT)


def test_columns_pass_through_a_writer_of_any_name(faults):
    steps = '<route> a paint:Route . <load> a jvm:SQLiteLoader ; jvm:file "x" ; jvm:table "t" ; jvm:key "di" .'
    [fault] = faults(more=chain(READ, "<route>") + steps + channel("route", "load", writer="odd"))
    assert 'names the column "di"' in fault
