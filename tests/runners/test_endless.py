"""Loaders commit as it goes, behind RDF-Connect's endless sources and its processors behind ours."""

import json
from contextlib import suppress

from lake.lakes import ingest
from project import chain, eventually
from runners.acts import act, runners
from streams.senders import REFUSED, SHELF, shelved


def following(project, *groups):
    """A run whose source writes each group of values once the file with its number is there."""
    text = [group if group == "throw" else [json.dumps({"value": value}) for value in group] for group in groups]
    source = act("js", "follow", "jvm:endless true", text=text)
    return project.start(project.pipeline(runners() + chain(source, act("js", "echo"), "jvm:RecordInterpreter", SHELF)))


def test_their_source_outlives_an_outage_and_a_bad_message(project):
    process = following(project, [1, 2], [3], [4, REFUSED, 5])
    project.write("0", "")
    eventually(lambda: shelved(project) == [1, 2])
    project.write("away", "the shelf is away")
    project.write("1", "")
    assert "the shelf is away" in process.stderr.readline()
    (project / "away").unlink()
    project.write("2", "")
    eventually(lambda: shelved(project) == [1, 2, 3, 4, 5])
    process.terminate()
    assert process.wait() == 0, process.stderr.read()
    assert [json.loads(row["row"]) for row in project.rejects()] == [{"value": REFUSED}]


def test_its_failure_keeps_what_was_committed(project):
    process = following(project, [1, 2], "throw")
    project.write("0", "")
    eventually(lambda: shelved(project) == [1, 2])
    project.write("1", "")
    assert process.wait() == 1
    assert "in produce: Error: the feed is gone" in process.stderr.read()
    assert shelved(project) == [1, 2]


def test_what_our_source_acknowledges_has_passed_their_processors(project):
    steps = [act("js", "echoLate"), act("py", "throwAtBoom"), "jvm:RecordInterpreter", SHELF]
    source = ingest(project, "", *steps, rest=runners())
    expected = []
    for values in ([1], range(2, 400), [REFUSED], [400]):
        status = source.post([{"value": value} for value in values]).status
        assert (status == 200) == (values != [REFUSED])
        expected += values if status == 200 else []
        assert shelved(project) == expected
    with suppress(ConnectionError):
        assert source.post([{"value": "boom"}]).status >= 500
    assert source.process.wait() == 1
    assert shelved(project) == expected


def test_a_retry_that_their_processor_drops_is_not_acknowledged(project):
    source = ingest(project, "", act("js", "dropRepeats"), "jvm:RecordInterpreter", SHELF, rest=runners())
    assert source.post([{"value": 1}]).status == 200
    project.write("away", "the shelf is away")
    assert source.post([{"value": 1}] * 20 + [{"value": 2}, {"value": 1}]).status == 503
    (project / "away").unlink()
    assert source.post([{"value": 1}, {"value": 3}]).status == 200
    with suppress(ConnectionError):
        assert source.post([{"value": 2}]).status >= 500
    assert source.process.wait() == 1
    assert "it has dropped a message that came again" in source.process.stderr.read()
    assert shelved(project) == [1, 3]
