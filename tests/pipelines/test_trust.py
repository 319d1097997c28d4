"""Whose code the commands that only look at a pipeline may run."""

import json

import pytest

import jvrunner
from packages import PAINT, copy_paints, install
from project import chain

STEPS = ('jvm:TableExtractor ; jvm:source "in.csv"', 'paint:Paint ; paint:colour "red"', "jvm:Reporter")
BESIDE = PAINT + chain(*STEPS) + "<> owl:imports <paints/paints.ttl> ."
REFUSAL = "write six hexadecimal digits"


@pytest.mark.parametrize("command", ["validate", "plan", "graph", "--parse-only", "--graph"])
def test_checks_beside_a_pipeline_need_trust(project, command):
    copy_paints(project / "paints")
    project.pipeline(BESIDE)
    done = project.cli(command, "pipeline.ttl")
    assert done.returncode == 0
    assert "paints/paints.ttl:6: warning: skipped the jvm:parser of paint:Colour" in done.stderr
    assert "paints/paints.ttl:11: warning: skipped the jvm:check of paint:Paint" in done.stderr
    assert not (project / "checks-imported").exists()
    done = project.cli(command, "pipeline.ttl", "--trust")
    assert (done.returncode, REFUSAL in done.stderr) == (2, True)


def test_a_run_and_a_test_trust_them(project):
    copy_paints(project / "paints")
    with pytest.raises(jvrunner.InvalidPipeline, match=REFUSAL):
        project.run(BESIDE)
    project.pipeline(f"{PAINT} <> owl:imports <paints/paints.ttl> . [] a jvm:Test ; jvm:subject [ a {STEPS[1]} ] .")
    assert REFUSAL in project.cli("test", "pipeline.ttl").stderr


def test_installed_checks_need_none_and_import_no_processor(project, monkeypatch):
    folder = copy_paints(install(project, monkeypatch, "painting") / "paints")
    (folder / "processors.py").unlink()
    [fault] = project.faults(PAINT + chain(*STEPS))
    assert REFUSAL in fault.message


ABORT = "os:abort"
INSTALLED = "jvrunner_processors.tables.checks:table_filter"
RANGE = chain("jvm:Range ; jvm:end 1", "jvm:Reporter")
FILTER = chain(STEPS[0], 'jvm:TableFilter ; jvm:expression "true"', "jvm:Reporter")


@pytest.mark.parametrize(
    "turtle",
    [
        f'jvm:Range jvm:check "{ABORT}" . {RANGE}',
        f'jvm:Location jvm:parser "{ABORT}" . {FILTER}',
        f'jvm:TableFilter jvm:check [ jvm:parameter "UNSET" ; jvm:default "{ABORT}" ] . {FILTER}',
        f'"{INSTALLED}" jvm:parameter "UNSET" ; jvm:default "{ABORT}" . {FILTER}',
        f'ex:P a jvm:Processor ; jvm:implementation "{ABORT}" ; jvm:check "{ABORT}" . [] a ex:P .',
    ],
    ids=["on a built-in", "on a syntax", "by a parameter", "by a literal as a parameter", "of its own"],
)
def test_naming_an_installed_module_does_not_make_a_check_installed(project, turtle):
    project.pipeline(turtle)
    done = project.cli("validate", "pipeline.ttl", "--format", "json")
    assert done.returncode in (0, 2)
    assert [fault for fault in json.loads(done.stdout) if fault["kind"] in ("check", "implementation")] == []
