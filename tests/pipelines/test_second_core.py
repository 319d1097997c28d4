"""The command `run` checks its pipeline in a child process."""

import os
import signal
import subprocess

import pytest

from packages import install
from project import PREFIXES, chain

TEN = chain("jvm:Range ; jvm:end 10", 'jvm:JsonLinesLoader ; jvm:file "out.jsonl"')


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


def test_a_plugins_check_is_imported_and_called_once_by_the_running_process(project):
    project.write("check.py", "import os\nprint('imported')\ndef check(use):\n    print(os.getpid(), input())")
    project.pipeline(f'jvm:Range jvm:check "check.py:check" . {TEN}')
    process = project.start("pipeline.ttl", stdin=subprocess.PIPE)
    assert process.communicate("typed\n", timeout=60)[0] == f"imported\n{process.pid} typed\n"
    assert len(project.collected()) == 10


def test_a_processor_gets_the_very_value_that_its_parser_returned(project):
    project.write(
        "plugin.py",
        "import dataclasses, jvrunner\n"
        "FAST = object()\n"
        "def mode(value):\n"
        "    return FAST\n"
        "@dataclasses.dataclass\n"
        "class Show(jvrunner.Processor):\n"
        "    mode: object\n"
        "    async def run(self):\n"
        "        print(self.mode is FAST)",
    )
    project.pipeline(
        'ex:Mode a jvm:Syntax ; jvm:parser "plugin.py:mode" .'
        'ex:Show a jvm:Processor ; jvm:implementation "plugin.py:Show" ;'
        ' sh:property [ sh:path ex:mode ; sh:name "mode" ; sh:maxCount 1 ; jvm:syntax ex:Mode ] .'
        '[] a ex:Show ; ex:mode "fast" .'
    )
    assert project.cli("pipeline.ttl").stdout == "True\n"


def test_an_installed_language_is_read_by_the_running_process(project, monkeypatch):
    package = install(project, monkeypatch, "speaking")
    (package / "__init__.py").write_text("import os\ndef read(description, path, text):\n    print(os.getpid())")
    project.write("site/speaking-1.dist-info/entry_points.txt", "[jvrunner.languages]\nsay = speaking:read\n")
    project.write("model.say", "")
    process = project.start("model.say")
    assert process.communicate(timeout=60)[0] == f"{process.pid}\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_slow_check_ends_with_its_run(project, stop):
    os.mkfifo(project / "slow.ttl")
    project.pipeline(f"<> owl:imports <slow.ttl> . {TEN}")
    process = project.start("pipeline.ttl")
    with (project / "slow.ttl").open("w"):  # It opens once the check waits for its text.
        process.send_signal(stop)
        process.communicate(timeout=30)  # It returns only once the child has closed its output too.
    assert process.returncode != 0
