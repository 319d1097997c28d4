"""Whatever goes wrong in a runner fails the run, with a name and a cause."""

import pytest

import jvrunner
from probes import emit
from project import chain
from runners.acts import LANGUAGES, PYTHON, act, runners


def failure(project, step, **options):
    """That of a run with `step` as <culprit>."""
    source = [] if "throwInProduce" in step else [emit(["a", "b"])]
    with pytest.raises(jvrunner.RunFailed) as caught:
        project.run(runners(**options) + f"<culprit> a {step} ." + chain(*source, "<culprit>", "probe:Collect"))
    assert caught.value.processor == "culprit"
    assert not (project / "out.jsonl").exists()
    return str(caught.value)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("name", "phase"),
    [
        ("throwInInit", "in init"),
        ("throwAtOnce", "in transform"),
        ("throwAtEnd", "in transform"),
        ("throwInProduce", "in produce"),
    ],
)
def test_a_throw_is_told_with_its_phase_and_place(project, language, name, phase):
    told = failure(project, act(language, name))
    assert f"failed: {phase}: " in told.splitlines()[0]
    assert "Error: boom" in told.splitlines()[0]
    assert "actors." in told


@pytest.mark.parametrize("language", LANGUAGES)
def test_so_is_code_that_cannot_be_loaded(project, language):
    assert "Absent" in failure(project, f"ex:{language}Absent").partition("while loading: ")[2]


@pytest.mark.parametrize("language", LANGUAGES)
def test_so_is_a_throw_that_nothing_waits_for(project, language):
    assert "Error: boom" in failure(project, act(language, "throwInBackground"))


@pytest.mark.parametrize("name", ["throwInKeptTask", "throwInThread"])
def test_so_is_one_that_python_would_only_print(project, name):
    assert "boom" in failure(project, act("py", name))


@pytest.mark.parametrize("language", LANGUAGES)
def test_input_that_is_left_unread(project, language):
    assert 'it has ended without reading all of "input"' in failure(project, act(language, "head"))


def test_a_source_may_save_its_progress_only_where_nothing_is_committed(project):
    source = act("js", "count", 'rdfc:savePath "progress"', count=1)
    assert "savePath is no part of the commit" in project.failure(runners() + chain(source, "probe:Collect"))
    assert project.run(runners() + chain(source, act("js", "ignore"))).processors["js"].sent == 1


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (act("js", "exit"), 'exited with code 0 before it had read all of "input"'),
        (act("py", "die"), "was killed by SIGKILL"),
        (act("bare", "throwAtMessage"), 'before it had read all of "input"'),
    ],
)
def test_a_runner_that_ends_early(project, step, cause):
    assert cause in failure(project, step)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("no-such-runner", "no-such-runner: command not found"),
        ("true", "exited with code 0 before it was initialized"),
        ("sleep 600; true", "did not connect within 0.2 s"),
    ],
)
def test_a_runner_that_never_connects(project, monkeypatch, command, cause):
    if "sleep" in command:
        monkeypatch.setenv("JVRUNNER_CONNECT_SECONDS", "0.2")
    assert cause in failure(project, act("py", "echo"), python=command)


def test_a_command_that_hides_the_wrapper_from_python(project):
    assert "must hand PYTHONPATH on" in failure(project, act("py", "echo"), python=f"{PYTHON} -E -m rdfc_runner")


def test_a_reader_that_needs_an_interpreter(project):
    told = project.failure(runners() + chain(act("js", "count", count=1), 'jvm:RdfLoader ; jvm:file "out.nq"'))
    assert "put a jvm:RdfInterpreter between them" in told
