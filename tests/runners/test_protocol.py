"""Processors that RDF-Connect's runners would let down get all their messages, in order."""

import hashlib
import re

import pytest

from jvrunner_processors.rdf_connect import protocol
from probes import emit
from project import chain
from runners.acts import LANGUAGES, PYTHON, act, numbers, results, runners

SOME = 300
JAVASCRIPT_ONLY = {
    "cancelled": [act("js", "count", count=10**9), act("js", "cancel")],
    "streams": [act("js", "overlapStreams")],
}


def md5(data):
    return hashlib.md5(data).hexdigest()


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_way_of_reading_or_writing_loses_a_message(project, language, caplog):
    def through(name):
        return [emit(numbers(SOME)), act(language, name)]

    settings = "ex:settings [ ex:count 2 ; ex:flag false ]"
    found = results(
        project,
        theirs=[act(language, "count", count=SOME), act(language, "echo"), act(language, "echo")],
        overlapping=[act(language, "countAtOnce", count=SOME)],
        late=through("echoLate"),
        background=through("inBackground"),
        left_open=through("leaveOpen"),
        head=[act(language, "count", count=1), act(language, "head")],
        **(JAVASCRIPT_ONLY if language == "js" else {}),
        beheaded=through("behead"),
        twice=through("twice"),
        empty=[emit([]), act(language, "echoLate")],
        closed=[act(language, "closeInInit")],
        arguments=[act(language, "showArguments", settings, count=1)],
    )
    assert sorted(found.pop("twice")) == sorted([*numbers(SOME), *(f"[{n}]" for n in numbers(SOME))])
    if language == "js":
        assert (found.pop("cancelled"), found.pop("streams")) == (["0"], numbers(4))
    assert found == {
        **dict.fromkeys(["theirs", "overlapping", "late", "background", "left_open"], numbers(SOME)),
        "head": ["0"],
        "beheaded": numbers(SOME)[1:],
        "empty": [],
        "closed": [],
        "arguments": ["[1,2,false]"],
    }
    warnings = {text.partition(": it has ended without ")[2] for text in caplog.messages}
    assert warnings == {"closing a writer"}


def test_bytes_and_streams_cross_the_languages_unchanged(project):
    large, text = bytes(range(256)) * 20_000, "é€" * 1_000_000
    chains = {}
    for one, other in (LANGUAGES, reversed(LANGUAGES)):
        chains[f"{one}_bytes"] = [act(one, "allBytes"), act(other, "echo"), act(one, "digest")]
        chains[f"{one}_stream"] = [act(one, "stream", text="é€", count=16), act(other, "echo"), act(one, "digest")]
        chains[f"{one}_buffers"] = [emit(lambda: [b"a", bytes(range(256)) * 20_000, b"bc"]), act(one, "measure")]
        chains[f"{one}_strings"] = [emit(lambda: ["é€" * 1_000_000]), act(one, "echoLate"), act(other, "digest")]
    found = results(project, **chains)
    for language in LANGUAGES:
        assert found[f"{language}_bytes"] == [md5(bytes(range(256))), md5("\ufeffé\r\n".encode()), md5(b"")]
        assert found[f"{language}_stream"] == [md5("é€".encode() * times) for times in (1, 2**20, 1)]
        assert found[f"{language}_buffers"] == ["1", str(len(large)), "2"]
        assert found[f"{language}_strings"] == [md5(text.encode())]


def test_a_message_of_100_mb_arrives_and_counts_as_one(project):
    steps = [act("js", "stream", text="0123456789abcdef", count=100), act("py", "digest"), "probe:Collect"]
    summary = project.run(runners() + chain(*steps))
    assert project.collected()[1] == md5(b"0123456789abcdef" * 100 * 2**16)
    assert [(tally.read, tally.sent) for tally in summary.processors.values()] == [(0, 3), (3, 3), (3, 0)]


def test_a_runner_without_a_wrapper_is_spoken_to_as_its_own_orchestrator_does(project):
    found = results(
        project,
        small=[act("bare", "count", count=50), act("bare", "bracket")],
        large=[act("bare", "stream", text="abcd", count=16), act("bare", "measure")],
    )
    assert found == {"small": [f"[{n}]" for n in range(50)], "large": ["4", str(2**22), "4"]}


def test_a_newer_runner_can_refuse_a_message_or_cancel(project):
    def pipeline(answer):
        command = f"{PYTHON} newer_runner.py {protocol.__file__} {answer}"
        declarations = project / "actors.ttl"
        declarations.write_text(re.sub(r'rdfc:command ".*"', f'rdfc:command "{command}"', declarations.read_text()))
        return runners() + chain(f"jvm:Range ; jvm:end {10**12}", act("bare", ""), "probe:Collect")

    assert "it could not handle a message: boom" in project.failure(pipeline("error"))
    project.run(pipeline("cancel"))
    assert project.collected() == ["0"]
