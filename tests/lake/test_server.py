import csv
import http.client
import io
import re
import socket
from base64 import b64encode
from pathlib import Path

import jsonschema
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from jvrunner_processors.lake import Lake
from lake.lakes import commit, load, serve, target
from project import require

NOTES = ["plain", "with, comma", 'a "quote"', "two\r\nlines", "Grüße"]
M = "/api/measurements/my notes"


@pytest.fixture(scope="module")
def server(shared):
    load(shared, 'jvm:dimension "room"', "my notes", time=range(250), room=["a", "b"] * 125, note=NOTES * 50)
    load(shared, measure="formulas", time=[1, 2], **{"=name": ["=1+1", "-5"]}, n=[-1, 2])
    return serve(shared)


@pytest.fixture(scope="module")
def large(shared):
    numbers = pa.arange(0, 500_000)
    with target(shared / "lake", measure="large") as into:
        for n in range(8):
            text = pc.ascii_lpad(pc.add(numbers, n).cast(pa.string()), 100, "x")
            commit(into, time=pc.add(pc.multiply(numbers, 8), n), text=text)
    return "/api/measurements/large"


def test_every_answer_is_as_openapi_describes_it(server, shared):
    description = server.get("/api/openapi.json").json
    for path, parameters, status in [
        ("/health", {}, 200),
        ("/api/lake", {}, 200),
        ("/api/measurements", {}, 200),
        (M, {}, 200),
        (M, {"groupBy": "room", "limit": 2, "page": 1}, 200),
        (M, {"maximumAmountOfEvents": 1}, 400),
        (f"{M}/tags", {}, 200),
        (f"{M}/download", {"format": "json"}, 200),
    ]:
        answer = server.get(path, **parameters)
        operation = description["paths"][path.replace("my notes", "{name}")]["get"]
        schema = operation["responses"][str(answer.status)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json, {**description, **schema})
        assert answer.status == status
        assert set(parameters) <= {each["name"] for each in operation.get("parameters", ())}
    assert server.get(M, groupBy="room").json == Lake(shared / "lake").query("my notes", groupBy="room").to_dict()


def test_errors_are_json_with_a_status(server):
    answer = server.get(M, maximumAmountOfEvents=9)
    assert (answer.status, answer.json["parameter"], answer.json["size"]) == (400, "maximumAmountOfEvents", 250)
    assert server.get(f"{M}/download", format="xml").json["parameter"] == "format"
    for path in ("/api/measurements/nope", "/api/measurements/..%2Flake%2Fformulas", "/api/measurements/%00", "/x"):
        answer = server.request("GET", path)
        assert (answer.status, list(answer.json)) == (404, ["error"])
    assert server.request("DELETE", "/api/measurements/formulas").status == 405


def test_downloads_hold_the_rows_of_the_query(server):
    query = {"limit": 100, "order": "DESC"}
    result = server.get(M, **query).json
    rows = result["data"]["default"]["rows"]
    as_csv, as_json, as_parquet = (server.get(f"{M}/download", format=f, **query) for f in ("csv", "json", "parquet"))
    assert list(csv.reader(io.StringIO(as_csv.body.decode(), newline=""))) == [
        result["headers"],
        *([str(cell) for cell in row] for row in rows),
    ]
    assert as_csv.body.startswith(b"time,room,note\r\n")
    assert as_csv.headers["Content-Disposition"] == "attachment; filename*=UTF-8''my%20notes.csv"
    assert (as_json.json, len(rows)) == (result, 100)
    assert pq.read_table(pa.BufferReader(as_parquet.body))["note"].to_pylist() == [row[2] for row in rows]
    grouped = server.get(f"{M}/download", groupBy="room", limit=1, columns="note", timeFormat="iso")
    assert grouped.body.splitlines()[1:] == [
        b"1970-01-01T00:00:00Z,a,plain",
        b'1970-01-01T00:00:00.001Z,b,"with, comma"',
    ]


def test_an_answer_names_the_buckets_that_its_dates_cut_through(server):
    query = {"aggregationFunction": "COUNT", "timeInterval": "100ms", "startDate": 50, "endDate": 210}
    for path in (M, f"{M}/download"):
        assert server.get(path, **query).headers["Jvrunner-Partial-Buckets"] == "0, 200"
        assert "Jvrunner-Partial-Buckets" not in server.get(path, **query, wholeBuckets="true").headers


def test_a_spreadsheet_finds_no_formula_in_a_download(server):
    path = "/api/measurements/formulas/download"
    assert server.get(path).body == b"time,'=name,n\r\n1,'=1+1,-1\r\n2,-5,2\r\n"
    assert server.get(path, escapeFormulas="false").body == b"time,=name,n\r\n1,=1+1,-1\r\n2,-5,2\r\n"


def test_an_answer_larger_than_memory_streams_from_one_snapshot(shared, large):
    server = serve(shared, "--memory", 128)
    status = Path(f"/proc/{server.process.pid}/status")
    require(status.exists(), "/proc")
    with server.connect() as connection:
        connection.request("GET", large)
        answer = connection.getresponse()
        start = answer.read(200)
        with target(shared / "lake", measure="large") as into:
            commit(into, time=[10**9], text=["late"])
        size = brackets = 0
        for chunk in iter(lambda: answer.read(2**20), b""):
            size, brackets = size + len(chunk), brackets + chunk.count(b"[")
    assert b'"total":4000000' in start
    assert brackets + start.count(b"[") == 4_000_000 + 2
    assert 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) < size


def test_a_download_that_breaks_off_does_not_look_whole(shared, large):
    server = serve(shared)
    whole = server.get(f"{large}/download", format="parquet", endDate=500_000)
    assert pq.read_table(pa.BufferReader(whole.body))["time"].cast(pa.int64())[-1].as_py() == 499_999_000
    with server.connect() as connection:
        connection.request("GET", f"{large}/download?endDate=500000")
        answer = connection.getresponse()
        assert "Traceback" not in server.stop()
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            answer.read()


def test_a_lost_file_is_an_error_and_not_fewer_rows(project):
    load(project, time=[1])
    load(project, time=[2])
    next(project.folder.glob("lake/m/*.parquet")).unlink()
    answer = serve(project).get("/api/measurements/m/download")
    assert (answer.status, answer.json["error"][:16]) == (500, "the query failed")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (M, {"Origin": "https://example.org"}, 403),
        (M, {"Origin": "null"}, 403),
        (M, {"Origin": "http://127.0.0.1:1"}, 403),
        (M, {"Sec-Fetch-Site": "same-site"}, 403),
        (M, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 403),
        (M, {"Host": "example.org", "Sec-Fetch-Site": "same-origin"}, 403),
        (M, {"Host": "localhost.example.org"}, 403),
        (M, {"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        (M, {"Host": "[::1]:9"}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}, 403),
    ],
)
def test_other_sites_are_refused(server, path, headers, status):
    answer = server.get(path, headers)
    assert (answer.status, answer.headers["X-Content-Type-Options"]) == (status, "nosniff")
    assert "Access-Control-Allow-Origin" not in answer.headers


def test_a_token_is_needed_once_there_is_one(project):
    server = serve(project, "--token", "sesame")
    for authorization, status in {
        "": 401,
        "Bearer sesam": 401,
        "Basic ü": 401,
        "Bearer sesame": 200,
        f"Basic {b64encode(b'anyone:sesame').decode()}": 200,
    }.items():
        assert (
            server.get("/api/measurements", {"Authorization": authorization, "Host": "lake.example"}).status == status
        )


def test_it_does_not_start_unguarded_or_on_a_busy_port(project):
    done = project.cli("serve", "lake", "--address", "0.0.0.0")
    assert (done.returncode, "JVRUNNER_TOKEN" in done.stderr) == (2, True)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = project.cli("serve", "lake", "--port", busy.getsockname()[1])
    assert (done.returncode, done.stderr.endswith("choose another port\n")) == (1, True)
