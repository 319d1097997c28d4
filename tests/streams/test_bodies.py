"""HttpSource reads a body in each format, and refuses whole what it cannot read."""

import gzip
import json
import socket

import pyarrow as pa
import pytest

from lake.lakes import READINGS, Server, ingest, loader, rows
from project import ROOT, chain
from streams.senders import ISO, T, arrow, reading, values


@pytest.fixture(scope="module")
def source(shared):
    return ingest(shared, f"{READINGS} ; jvm:maxBodyMegabytes 1")


BODIES = {
    "object": ("application/json", json.dumps(reading(1, "object ü"), indent=2)),
    "list": ("application/json; charset=utf-8", json.dumps([reading("1", "list ü")])),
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


def test_a_wrong_encoding_is_explained_in_a_senders_terms(source):
    for body in (b"time,sensor,value\n\xff,a,1\n", "time,sensor,value\n".encode("utf-16-le")):
        error = source.post(body, "text/csv").json["error"]
        assert "charset" in error and "jvm:" not in error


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
    assert source.post({"time": "2024-05-01T12:00:01Z", "sensor": "boiler", "bar": 2}).status == 200
    assert 'wrote 2 rows to measure "readings"' in source.stop()
    assert rows(project, "readings") == [[1714564800000, "boiler", 61.5, None], [1714564801000, "boiler", None, 2]]
