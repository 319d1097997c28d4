"""A request with an Idempotency-Key is stored once in each target."""

import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

from lake.lakes import READINGS, ingest
from project import chain, columns
from streams.senders import HANG_UP, MISFIT, REFUSED, SHELF, reading, shelf, shelved, told, values

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'


def test_a_retry_stores_nothing_twice_even_after_a_kill(project):
    source = ingest(project)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: source.post(reading(1), key="one").json, range(8)))
    assert sorted((each["accepted"], each["duplicate"]) for each in answers) == [(1, False)] + [(1, True)] * 7
    source.process.kill()
    source = ingest(project)
    assert source.post(reading(1), key="one").json["duplicate"]
    assert source.post(reading(2), key="one").status == 422
    assert [source.post(reading(3)).status for _ in range(2)] == [200, 200]
    assert values(project) == [1, 3, 3]


def test_a_duplicate_gets_the_first_answer_however_the_pipeline_has_changed(project):
    body = f"time,sensor,value\n2024-01-01,a,{MISFIT}\n2024-01-01,a,x\n2024-01-01,a,1\n"
    source = ingest(project, READINGS, SHELF)
    first = source.post(body, key="one").json
    source.process.kill()
    source = ingest(project, f"jvm:columns {columns(other='text')}", SHELF)
    assert source.post(body, key="one").json == first | {"duplicate": True}
    assert source.post(body, key="two").status == 400
    assert (first["rejected"], shelved(project), len(project.rejects())) == (2, [1], 2)


def test_a_request_of_which_nothing_was_stored_may_be_mended_under_its_key(project):
    source = ingest(project, READINGS, SHELF)
    assert [source.post(reading(value), key="one").status for value in ("x", MISFIT, REFUSED)] == [422] * 3
    source.process.kill()
    assert told(ingest(project, READINGS, SHELF).post(reading(1), key="one")) == (200, 1, [])


def test_a_key_is_kept_if_one_branch_has_stored_what_another_rejects(project):
    source = ingest(project, READINGS, SHELF, rest=chain("<in>", SQLITE))
    first, again = (source.post(reading(MISFIT), key="one") for _ in range(2))
    assert (told(first), again.json) == ((422, 0, [1]), first.json | {"duplicate": True})
    assert "has stored some" in first.json["error"]
    assert project.sql("SELECT value FROM t") == [(MISFIT,)]


def test_a_retry_reaches_only_the_loader_that_lacks_it(project):
    source = ingest(project)
    source.post(reading(1), key="one")
    source.stop()
    source = ingest(project, rest=chain("<in>", SQLITE))
    assert source.post(reading(9), key="one").status == 422
    with ThreadPoolExecutor() as pool:
        sent = [pool.submit(source.post, reading(n), key=key) for n, key in [(2, "two"), (1, "one"), (3, None)] * 2]
    assert {each.result().status for each in sent} == {200}
    assert values(project) == [value for (value,) in project.sql("SELECT value FROM t ORDER BY 1")] == [1, 2, 3, 3]


def test_a_table_that_has_been_dropped_gets_the_request_again(project):
    source = ingest(project, READINGS, SQLITE, rest=chain("<in>", SHELF))
    source.post(reading(1), key="one")
    project.sql("DROP TABLE t")
    assert source.post(reading(1), key="one").status == 200
    assert (project.sql("SELECT value FROM t"), shelved(project)) == ([(1,)], [1])


def test_two_processes_store_each_key_once(project):
    sources = [ingest(project, READINGS, SQLITE) for _ in range(2)]
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda n: sources[n % 2].post(reading(n // 2), key=str(n // 2)), range(120)))
    assert sorted((each.status, each.json["duplicate"]) for each in answers) == [(200, False)] * 60 + [(200, True)] * 60
    assert project.sql("SELECT value FROM t ORDER BY 1") == [(n,) for n in range(60)]


def test_a_commit_whose_outcome_is_unknown_says_so_and_its_retry_tells(project):
    source = ingest(project, READINGS, SHELF)
    answer = source.post(reading(HANG_UP), key="one")
    assert (answer.status, answer.json["maybe_stored"]) == (503, True)
    assert (source.post(reading(HANG_UP), key="one").json["duplicate"], shelved(project)) == (True, [HANG_UP])


def test_a_receipt_in_the_first_format_stops_its_repeat(project):
    body = json.dumps(reading(1)).encode()
    receipt = f"{sha256(b'one').hexdigest()[:32]}.{sha256(body).hexdigest()[:16]}"
    project.write("shelf", json.dumps({"rows": [], "receipts": {receipt: ""}}) + "\n")
    source = ingest(project, READINGS, SHELF, rest=chain("<in>", shelf("added")))
    assert source.post(reading(2), key="one").status == 422
    assert [told(source.post(body, key="one")) for _ in range(2)] == [(200, 1, [])] * 2
    assert (shelved(project), shelved(project, "added")) == ([], [1])


def test_a_pipeline_without_targets_remembers_keys_while_it_runs(project):
    source = ingest(project, READINGS, "jvm:Reporter")
    assert [source.post(reading(1), key="one").json["duplicate"] for _ in range(2)] == [False, True]


def test_the_repeat_of_a_receipt_in_the_first_format_tells_what_the_source_rejects(project):
    body = json.dumps([reading(1), reading("x"), 3]).encode()
    receipt = f"{sha256(b'one').hexdigest()[:32]}.{sha256(body).hexdigest()[:16]}"
    project.write("shelf", json.dumps({"rows": [], "receipts": {receipt: ""}}) + "\n")
    source = ingest(project, READINGS, SHELF)
    repeat = source.post(body, key="one")
    assert told(repeat) == (200, 1, [2, 3])
    assert repeat.json == source.post(body).json | {"duplicate": True}
