"""Requests wait for a commit, share it, and are turned away when too much waits."""

import json
from concurrent.futures import ThreadPoolExecutor, as_completed

from lake.lakes import READINGS, ingest, loader
from probes import script
from project import eventually
from streams.senders import SHELF, commits, gate, reading, shelved, values

GATE = script(gate)


def test_past_its_room_a_request_gets_429_and_nothing_else_is_answered_early(project):
    source = ingest(project, f"{READINGS} ; jvm:maxBodyMegabytes 1", GATE, loader())
    with ThreadPoolExecutor(5) as pool:
        sent = {pool.submit(source.post, json.dumps(reading(n)).ljust(1_000_000)): n for n in range(5)}
        first = next(as_completed(sent)).result()
        assert (first.status, first.headers["Retry-After"]) == (429, "1")
        (project / "open").touch()
    assert values(project) == [n for each, n in sent.items() if each.result().status == 200] != []
    assert source.post(json.dumps(reading(9)).ljust(1_000_000)).status == 200


def test_requests_that_arrive_together_share_commits(project):
    source = ingest(project, READINGS, 'jvm:TableFilter ; jvm:expression "value >= 0"', SHELF)
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda n: source.post(reading(n)).status, range(200))) == {200}
    assert sorted(shelved(project)) == list(range(200))
    assert len(commits(project)) < 150


def test_requests_do_not_share_a_commit_past_a_processor_that_loses_their_lines(project):
    (project / "open").touch()
    source = ingest(project, READINGS, GATE, SHELF)
    with ThreadPoolExecutor(10) as pool:
        assert set(pool.map(lambda n: source.post(reading(n)).status, range(30))) == {200}
    assert len(commits(project)) == 30


def test_sigterm_commits_and_answers_what_has_arrived(project):
    source = ingest(project, READINGS, GATE, loader())
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(source.post, reading(1))
        eventually((project / "held").exists)
        source.process.terminate()
        assert "committing" in source.process.stderr.readline()
        (project / "open").touch()
        assert sent.result().status == 200
    assert (source.process.wait(), values(project)) == (0, [1])
