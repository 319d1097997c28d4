import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from jvrunner_processors.lake.store.measure import Measure
from lake.lakes import READINGS, Server, ingest, load, loader, rows
from project import ROOT, chain, eventually

T = 1_700_000_000_000
ISO = "2023-11-14T22:13:20Z"
# Holds each batch until the file "open" exists, and makes the file "held" meanwhile.
GATE = '''probe:Script ; probe:code """
    async for batch in self.get_reader():
        Path('held').touch()
        while not Path('open').exists():
            await asyncio.sleep(0.01)
        await self.get_writer().send(batch)
"""'''


def reading(value, sensor="a"):
    return {"time": ISO, "sensor": sensor, "value": value}


def arrow(new, **table):
    sink, batch = pa.BufferOutputStream(), pa.record_batch(table)
    with new(sink, batch.schema) as writer:
        writer.write(batch)
    return sink.getvalue().to_pybytes()


def values(project, **parameters):
    return [row[1] for row in rows(project, columns="value", **parameters)]


@pytest.fixture(scope="module")
def source(shared):
    return ingest(shared, f"{READINGS} ; jvm:maxBodyMegabytes 1")


BODIES = {
    "object": ("application/json", json.dumps(reading(1, "object ü"), indent=2)),
    "list": ("application/json; charset=utf-8", json.dumps([reading("1", "list ü") | {"other": 2}])),
    "lines": ("application/x-ndjson", json.dumps(reading(1, "lines ü") | {"time": T}) + "\n\n"),
    "csv": ("text/csv", "Value;Time;Sensor\r\n1;14.11.2023 22:13:20;csv ü\r\n"),
    "latin": ("text/csv; charset=cp1252", f"time,sensor,value\n{ISO},latin ü,1".encode("cp1252")),
    "stream": (
        "application/vnd.apache.arrow.stream",
        arrow(pa.ipc.new_stream, time=[T], sensor=["stream ü"], value=[1]),
    ),
    "file": ("application/vnd.apache.arrow.file", arrow(pa.ipc.new_file, time=[ISO], sensor=["file ü"], value=[1])),
}


@pytest.mark.parametrize("name", BODIES)
def test_rows_are_in_the_lake_when_the_answer_comes(source, shared, name):
    media_type, body = BODIES[name]
    answer = source.post(body, media_type)
    assert (answer.status, answer.json) == (200, {"accepted": 1, "rejected": 0, "rejections": [], "duplicate": False})
    assert rows(shared, filter=f"[sensor;=;{name} ü]") == [[T, f"{name} ü", 1]]
    if name != "latin":
        packed = gzip.compress(body if isinstance(body, bytes) else body.encode())
        assert source.post(packed, headers={"Content-Encoding": "gzip"}).json["accepted"] == 1


def test_the_sender_hears_of_rejected_rows_and_they_are_kept(source, shared):
    answer = source.post(f"time,sensor,value\n{ISO},mixed,1\n{ISO},mixed,many\n", "text/csv")
    fault = {"line": 3, "column": "value", "value": "many", "reason": "is not an integer of 64 bits"}
    assert (answer.status, answer.json["accepted"], answer.json["rejections"]) == (200, 1, [fault])
    assert "many" in [each["value"] for each in shared.rejects()]
    answer = source.post([reading("x", "mixed")] * 150, key="mend")
    assert (answer.status, answer.json["rejected"], len(answer.json["rejections"])) == (422, 150, 100)
    assert source.post(reading(2, "mixed"), key="mend").status == 200
    assert values(shared, filter="[sensor;=;mixed]") == [1, 2]


SOUND = arrow(pa.ipc.new_stream, sensor=["abc", "defg"])
REFUSED = {
    "empty": (b"", {}, 400),
    "torn": (json.dumps([reading(1, "refused")] * 2)[:-9], {}, 400),
    "nested": ("[" * 100_000, {}, 400),
    "columns": ("when,who\n1,2\n", {}, 400),
    "bytes": (b"time,sensor,value\n\xff,a,1\n", {}, 400),
    "torn arrow": (SOUND[:-20], {}, 400),
    "arrow offsets": (SOUND.replace(b"\3\0\0\0\7\0\0\0", b"\3\0\0\x70\7\0\0\0"), {}, 400),
    "no gzip": (b"x" * 100, {"Content-Encoding": "gzip"}, 400),
    "key": ('{"\\ud800": 1}', {}, 400),
    "type": ("<a/>", {"Content-Type": "application/xml"}, 415),
    "charset": ("a", {"Content-Type": "text/csv; charset=rot13"}, 415),
    "unannounced": (gzip.compress(b"a"), {}, 415),
    "large": (b"", {"Content-Length": str(2**20 + 1)}, 413),
    "bomb": (gzip.compress(b" " * 2**25), {"Content-Encoding": "gzip"}, 413),
    "rows": (arrow(pa.ipc.new_stream, value=pa.nulls(10**9)), {}, 413),
    "site": (reading(1, "refused"), {"Origin": "https://example.org"}, 403),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_request_is_refused_whole_and_the_run_goes_on(source, shared, name):
    body, headers, status = REFUSED[name]
    answer = source.post(body, headers=headers)
    assert (answer.status, list(answer.json)) == (status, ["error"])
    assert source.post(reading(1)).status == 200
    assert rows(shared, filter="[sensor;=;refused]") == []


def test_a_body_that_breaks_off_stores_nothing(project):
    source = ingest(project)
    with socket.create_connection(("127.0.0.1", source.port)) as sender:
        sender.sendall(
            f"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\n{json.dumps(reading(1))}".encode()
        )
    assert source.post(reading(2)).status == 200
    assert "Traceback" not in source.stop()
    assert values(project) == [2]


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


def test_a_retry_reaches_only_the_loader_that_lacks_it(project):
    source = ingest(project)
    source.post(reading(1), key="one")
    source.stop()
    source = ingest(project, rest=chain("<in>", 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"'))
    with ThreadPoolExecutor() as pool:
        sent = [pool.submit(source.post, reading(n), key=key) for n, key in [(2, "two"), (1, "one"), (3, None)] * 2]
    assert {each.result().status for each in sent} == {200}
    assert values(project) == [value for (value,) in project.sql("SELECT value FROM t ORDER BY 1")] == [1, 2, 3, 3]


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
    source = ingest(project)
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda n: source.post(reading(n)).status, range(200))) == {200}
    assert values(project) == list(range(200))
    assert Measure(project / "lake/m").log.latest().version < 150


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


def test_a_failed_commit_is_not_acknowledged(project):
    load(project, time=[1], value=[7])
    source = ingest(project)
    DeltaTable(project / "lake/m").alter.add_constraint({"large": "value > 5"})
    assert source.post(reading(1)).status == 503
    assert 'CHECK constraint "large"' in source.process.communicate()[1]
    assert (source.process.returncode, values(project)) == (1, [7])


def test_without_columns_the_measure_grows_and_a_conflict_is_the_senders(project):
    source = ingest(project, "")
    for row in ({"v": 1, "later": None}, {"v": 1.3, "tags": ["a", "b"]}, {"later": 2}):
        assert source.post({"time": T, **row}).status == 200
    for row in ({"v": "high"}, {"V": 1}):
        answer = source.post({"time": T, **row})
        assert (answer.status, f'"{next(iter(row))}"' in answer.json["error"]) == (422, True)
    assert rows(project) == [[T, 1.0, None, None], [T, 1.3, ["a", "b"], None], [T, None, None, 2]]


def test_rows_grow_old_while_none_arrive(project):
    load(project, time=[1, time.time() * 1000], value=[1, 2])
    ingest(project, READINGS, loader('jvm:retention "1d"'))
    eventually(lambda: values(project) == [2])


def test_beyond_loopback_it_needs_a_token(project):
    (fault,) = project.faults(chain('jvm:HttpSource ; jvm:port 0 ; jvm:address "0.0.0.0"', loader()))
    assert "needs a jvm:token" in fault.message
    source = ingest(project, f'{READINGS} ; jvm:token "sesame"')
    assert source.post(reading(1)).status == 401
    assert source.post(reading(2), headers={"Authorization": "Bearer sesame"}).status == 200
    assert values(project) == [2]


def test_the_live_example_takes_what_its_comment_sends(project):
    example = ROOT / "pipelines/live-ingest.ttl"
    source = Server(project.start(example, "-e", "LAKE=lake", "-e", "INGEST_PORT=0"))
    assert source.post(example.read_text().split("'")[1], "application/x-www-form-urlencoded").status == 200
    assert 'wrote 1 row to measure "readings"' in source.stop()
    assert rows(project, "readings") == [[1714564800000, "boiler", 61.5]]


def test_a_list_that_is_empty_at_first_stays_a_list(project):
    source = ingest(project, "")
    assert [source.post({"time": T + n, "tags": tags}).status for n, tags in enumerate([[], [1], []])] == [200] * 3
    assert rows(project) == [[T, []], [T + 1, [1]], [T + 2, []]]
