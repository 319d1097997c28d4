"""Commands and source languages that an installed package adds."""

import os
import subprocess
import sys

import pytest

import jvrunner
import jvrunner.commands
import jvrunner.language
from project import ROOT

STEPS = "Range end=3\nReporter\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    install = ["pip", "install", "--offline", "--no-build-isolation", "--no-deps", "--no-cache", "--target", folder]
    command = [sys.executable, "-m", "uv", *install, "--python", sys.executable, ROOT / "tests/plugins/outside"]
    subprocess.run(command, check=True, capture_output=True)
    return folder


@pytest.fixture
def cli(project, site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
    monkeypatch.syspath_prepend(site)
    project.write("three.steps", STEPS)
    return project.cli


def test_a_language_runs_and_can_be_imported(cli, project):
    assert cli("three.steps").stdout == "0\n1\n2\n"
    assert jvrunner.validate(project.pipeline("<> owl:imports <three.steps> .")) == []


def test_its_faults_name_its_lines(cli, project):
    (fault,) = jvrunner.validate(project.write("wrong.STEPS", "Range end=3\nReportr\n"))
    assert str(fault).startswith("wrong.STEPS:2: unknown class jvm:Reportr; did you mean jvm:Reporter?")


def test_its_file_is_no_address_of_ray(cli):
    assert "Range" in cli("plan", "--ray", "three.steps").stdout


def test_a_command_is_run_listed_and_suggested(cli):
    assert cli("count-steps", "three.steps").stdout == "2\n"
    listing = cli("--help").stdout
    assert all(words in listing for words in ("Count the steps of a chain.", "infer ", "Broken; call it to see why."))
    assert "did you mean count-steps?" in cli("countsteps").stderr


def test_the_runners_own_commands_cannot_be_replaced(cli):
    assert "three.steps: valid" in cli("validate", "three.steps").stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("shout", "of the package outside cannot be loaded: ModuleNotFoundError: No module named 'outside.missing'"),
        ("whisper", "is not a click command"),
        ("serve", "of the package outside have the same name; uninstall one"),
    ],
)
def test_a_broken_command_says_why(cli, command, words):
    done = cli(command, "--help", "x")
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.parametrize(("name", "words"), [("a.gone", "cannot be loaded"), ("a.faulty", "with KeyError: 'oops'")])
def test_a_broken_language_says_why(cli, project, name, words):
    (fault,) = jvrunner.validate(project.write(name, STEPS))
    assert fault.message.startswith(f"cannot read {name}: the entry point") and words in fault.message


def test_help_imports_no_heavy_library(project):
    done = project.cli("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "serve" in done.stdout
    assert not {"pyshacl", "pyarrow", "duckdb", "aiohttp", "lark"} & set(done.stderr.split())


@pytest.mark.parametrize("module", [jvrunner.commands, jvrunner.language], ids=lambda module: module.__name__)
def test_the_manual_has_every_public_name(module):
    page = (ROOT / "docs/extending.md").read_text()
    assert [name for name in module.__all__ if f"`{name}" not in page] == []
