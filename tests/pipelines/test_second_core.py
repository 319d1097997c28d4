"""The command `run` checks its pipeline in a child process."""

import os
import signal
from pathlib import Path

import pytest

from project import PREFIXES, chain, eventually

TEN = chain("jvm:Range ; jvm:end 10", 'jvm:JsonLinesLoader ; jvm:file "out.jsonl"')


def with_check(project, *lines):
    project.write("check.py", "import os, time\ndef check(use):\n" + "".join(f"    {line}\n" for line in lines))
    project.pipeline(f'jvm:Range jvm:check "check.py:check" . {TEN}')


def test_the_running_process_imports_no_validator(project):
    project.write(
        "modules.py",
        "import sys, jvrunner\n"
        "class Modules(jvrunner.Processor):\n"
        "    async def run(self):\n"
        "        print(*sys.modules)",
    )
    project.pipeline('ex:Modules a jvm:Processor ; jvm:implementation "modules.py:Modules" . [] a ex:Modules .')
    loaded = set(project.cli("pipeline.ttl").stdout.split())
    assert "jvrunner.engine" in loaded
    assert not {"rdflib", "shifty", "pyarrow"} & loaded


def test_a_pipeline_that_is_refused_imports_no_plugin(project):
    project.write("plugin.py", "open('imported', 'w')")
    project.pipeline('ex:P a jvm:Processor ; jvm:implementation "plugin:P" ; jvm:reads [] . [] a ex:P .')
    done = project.cli("pipeline.ttl")
    assert (done.returncode, "has no channel" in done.stderr) == (2, True)
    assert not (project / "imported").exists()


def test_the_pipeline_may_come_through_a_pipe(project):
    turtle = PREFIXES + chain("jvm:Range ; jvm:end 3", "jvm:Reporter")
    os.mkfifo(project / "pipe.ttl")
    process = project.start("pipe.ttl")
    project.write("pipe.ttl", turtle)
    assert process.communicate(timeout=60)[0].split() == ["0", "1", "2"]


def test_an_expression_of_the_greatest_depth_arrives(project):
    project.write("in.csv", "a\n1\n")
    source = 'jvm:TableExtractor ; jvm:source "in.csv"'
    deep = f'''jvm:TableFilter ; jvm:expression "{"not " * 196}(a == '1')"'''
    project.pipeline(chain(source, deep, 'jvm:JsonLinesLoader ; jvm:file "out.jsonl"'))
    assert project.cli("pipeline.ttl", "-q").stderr == ""
    assert project.collected() == [{"a": "1"}]


def test_what_a_check_prints_is_shown_once(project):
    with_check(project, "print('checked')")
    done = project.cli("pipeline.ttl")
    assert (done.returncode, done.stdout) == (0, "checked\n")


@pytest.mark.parametrize("end", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_nothing_runs_if_the_check_dies(project, end):
    with_check(project, end)
    done = project.cli("pipeline.ttl")
    assert (done.returncode, done.stderr) == (1, "the check of pipeline.ttl ended without a result\n")
    assert not (project / "out.jsonl").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_slow_check_ends_with_its_run(project, stop):
    with_check(project, "open(f'pid-{os.getpid()}', 'w')", "time.sleep(100)")
    process = project.start("pipeline.ttl")
    [mark] = eventually(lambda: list(Path(project.folder).glob("pid-*")))
    assert mark.name != f"pid-{process.pid}"
    process.send_signal(stop)
    process.communicate(timeout=30)  # It returns only once the child has closed its output too.
    assert process.returncode != 0
