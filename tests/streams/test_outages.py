"""A target that is away or frozen costs the requests that meet it, and shows in /health."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from deltalake import DeltaTable

from jvrunner.web import Refusal
from jvrunner_processors.streams import backlog
from jvrunner_processors.streams.delivery import Delivery
from jvrunner_processors.streams.health import Health
from lake.lakes import READINGS, ingest, load
from project import eventually
from streams.senders import CRASH, SHELF, reading, shelf, shelved, values


def health(source):
    return source.get("/health").status


def test_health_follows_a_target_without_any_traffic(project):
    source = ingest(project, READINGS, SHELF)
    assert health(source) == 200
    project.write("away", "it is on holiday")
    eventually(lambda: health(source) == 503)
    assert "it is on holiday" in source.get("/health").json["error"]
    (project / "away").unlink()
    eventually(lambda: health(source) == 200)


def test_a_request_gets_503_with_the_reason_but_no_secret_and_the_next_gets_through(project):
    source, token = ingest(project, f'{READINGS} ; jvm:token "sesame"', SHELF), {"Authorization": "Bearer sesame"}
    project.write("away", "it does not know sesame")
    for answer in (source.post(reading(1), key=key, headers=token) for key in (None, "one")):
        assert (answer.status, answer.json["maybe_stored"], answer.headers["Retry-After"]) == (503, False, "1")
        assert "it does not know ***" in answer.json["error"]
    (project / "away").unlink()
    assert (source.post(reading(2), key="one", headers=token).status, shelved(project)) == (200, [2])


@pytest.mark.parametrize("trouble", ["away", "frozen"])
def test_it_listens_while_a_target_is_not_there_yet(project, trouble):
    project.write(trouble, "it is not up yet")
    source = ingest(project, READINGS, shelf(answers_within=0.5))
    assert (health(source), source.post(reading(1)).status) == (503, 503)
    (project / trouble).unlink()
    eventually(lambda: health(source) == 200)
    assert (source.post(reading(2)).status, shelved(project)) == (200, [2])


def test_requests_behind_one_that_meets_a_frozen_target_fail_with_it(project):
    source = ingest(project, READINGS, shelf(answers_within=1, more="jvm:maxRejected 0"))
    (project / "frozen").touch()
    started = time.monotonic()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda n: source.post(reading(n)), range(12)))
    assert {(each.status, each.json["maybe_stored"]) for each in answers} == {(503, False)}
    assert time.monotonic() - started < 8
    (project / "frozen").unlink()
    eventually(lambda: health(source) == 200)
    assert shelved(project) == []


def test_sigterm_does_not_wait_long_for_a_frozen_target(project):
    source = ingest(project, READINGS, shelf(answers_within=600))
    (project / "frozen").touch()
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(source.post, reading(1))
        eventually((project / "waiting").exists)
        source.process.terminate()
        assert (sent.result().status, source.process.wait(20)) == (503, 0)


def test_a_fault_that_ends_the_run_is_not_acknowledged(project):
    load(project, time=[1], value=[7])
    source = ingest(project)
    DeltaTable(project / "lake/m").alter.add_constraint({"large": "value > 5"})
    assert source.post(reading(1)).status == 503
    assert 'CHECK constraint "large"' in source.process.communicate()[1]
    assert (source.process.returncode, values(project)) == (1, [7])


async def test_after_an_outage_a_request_waits_only_so_long_and_is_then_never_sent(monkeypatch):
    monkeypatch.setattr(backlog, "SECONDS_AFTER_AN_OUTAGE", 0)
    targets = Health(asyncio.Event())
    targets.lost("it is frozen")
    source = Mock()
    waiting = backlog.Backlog(source, targets, asyncio.Event())
    with pytest.raises(Refusal, match="it is frozen; nothing was stored"):
        await waiting.deliver(Delivery("request 1", None))
    assert waiting.take() == []
    source.skip_input.assert_called_once_with("it is frozen", quiet=True)


def test_a_failure_that_is_no_outage_shows_in_health_until_the_next_commit(project):
    source = ingest(project, READINGS, shelf("folder/shelf"))
    assert (source.post(reading(1)).status, health(source)) == (503, 503)
    project.write("folder/shelf", "")
    assert (source.post(reading(2)).status, health(source)) == (200, 200)


def test_the_summary_counts_each_request_that_got_503_once(project):
    source = ingest(project, READINGS, SHELF)
    assert source.post(reading(CRASH)).status == 503
    project.write("away", "it is on holiday")
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda key: source.post(reading(1), key=key).status, [None] * 4 + [*"abcd"])) == {503}
    assert "could not store 9 inputs" in source.stop()
