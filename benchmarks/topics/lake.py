"""The lake beside InfluxDB 1.6, both over HTTP: 50 sensors that each send a reading a second."""

import http.client
import json
import re
import shutil
import socket
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import csv_lines, joined
from measuring import ENVIRONMENT, JVRUNNER, WORK, Result, Timing, as_columns, pipeline

SENSORS, ROWS, REQUEST_ROWS = 50, 5_000_000, 10_000
START = 1_700_000_000_000
FOLDER = WORK / "lake"
CSV, ARROW = "text/csv", "application/vnd.apache.arrow.stream"
PEER = "InfluxDB"


def measure():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    requests = [readings(first, REQUEST_ROWS) for first in range(0, ROWS, REQUEST_ROWS)]
    with influxdb() as influx, running([JVRUNNER, "serve", FOLDER / "lake", "--port", 0]) as (_, lake):
        yield from ingest(requests, influx)
        yield from queries(lake, influx)
    yield from many_commits()
    shutil.rmtree(FOLDER)


def ingest(requests, influx):
    lines = list(map(as_line_protocol, requests))
    formats = {CSV: list(map(as_csv, requests)), ARROW: list(map(as_arrow, requests))}
    for senders, who in ((1, "one sender"), (4, "four senders")):
        ask_influx(influx, "DROP DATABASE lake; CREATE DATABASE lake")
        theirs = Timing(post_all(influx, "/write?db=lake&precision=ms", lines, senders=senders))
        for media_type, bodies in formats.items():
            shutil.rmtree(FOLDER / "lake", ignore_errors=True)
            with source("sensors") as (process, port):
                ours = Timing(post_all(port, "/", bodies, media_type, senders), megabytes(process))
            work = f"ingest 5 million rows, 10,000 a request, {who}, {'CSV' if media_type == CSV else 'Arrow'}"
            yield Result(work, ours, PEER, theirs, 2)


def queries(lake, influx):
    def ours(**parameters):
        return fetch(lake, f"/api/measurements/sensors?{urlencode(parameters)}")

    def hourly():
        return ours(columns="[value;MEAN]", groupBy="sensor", timeInterval="1h")

    def newest():
        return ours(order="DESC", limit=100)

    span = f"time >= {START}ms AND time < {START + ROWS // SENSORS * 1000}ms"
    means = f"SELECT mean(value) FROM sensors WHERE {span} GROUP BY time(1h), sensor"
    found = json.loads(hourly())["data"]["sensor = s0"]["rows"]
    wanted = json.loads(ask_influx(influx, means))["results"][0]["series"][0]["values"]
    assert all(a[0] == b[0] and abs(a[1] - b[1]) < 1e-9 for a, b in zip(found, wanted, strict=True))
    mine, theirs = medians(9, hourly, lambda: ask_influx(influx, means))
    yield Result("hourly means by sensor, of 5 million rows", mine, PEER, theirs, 4)

    last = "SELECT * FROM sensors ORDER BY time DESC LIMIT 100"
    small, theirs = medians(101, newest, lambda: ask_influx(influx, last))
    yield Result("the newest 100 of 5 million rows", small, PEER, theirs, 1 / 3)
    with source("sensors") as (_, port):
        post_all(port, "/", (as_arrow(readings(first, 500_000)) for first in range(ROWS, 10 * ROWS, 500_000)), ARROW)
    assert json.loads(fetch(lake, "/api/measurements"))[0]["count"] == 10 * ROWS
    yield Result("the newest 100 of 50 million rows", *medians(101, newest), "of 5 million", small)


def many_commits():
    """Each with a key, so that the receipts grow too."""
    with source("commits") as (process, port), closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        thousands = []
        for thousand in range(10):
            began = time.perf_counter()
            for number in range(1000 * thousand, 1000 * thousand + 1000):
                headers = {"Content-Type": CSV, "Idempotency-Key": str(number)}
                exchange(connection, "POST", "/", as_csv(readings(number * SENSORS, SENSORS)), headers)
            thousands.append(Timing((time.perf_counter() - began) / 1000, megabytes(process)))
    yield Result("a commit of 50 rows, in the tenth thousand", thousands[-1], "in the second", thousands[1])


def readings(first, count):
    numbers = pa.arange(first, first + count)
    return pa.record_batch(
        {
            "time": pc.add(pc.multiply(pc.divide(numbers, SENSORS), 1000), START).cast(pa.timestamp("ms", "UTC")),
            "sensor": pa.array([f"s{n}" for n in range(SENSORS)]).take(pc.modulo(numbers, SENSORS)),
            "value": pc.divide(pc.round(pc.multiply(pc.random(count, initializer=first), 10_000)), 100),
        }
    )


def as_csv(batch):
    return b"time,sensor,value\n" + joined(csv_lines(batch.columns))


def as_arrow(batch):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write(batch)
    return sink.getvalue().to_pybytes()


def as_line_protocol(batch):
    value, moment = batch["value"].cast(pa.string()), batch["time"].cast(pa.int64()).cast(pa.string())
    return joined(pc.binary_join_element_wise("sensors,sensor=", batch["sensor"], " value=", value, " ", moment, ""))


def source(measure):
    columns = as_columns({"time": "timestamp", "sensor": "text", "value": "decimal"})
    turtle = f"""[] a jvm:Pipeline ; jvm:chain ( [ a jvm:HttpSource ; jvm:port 0 ; jvm:columns {columns} ]
        [ a jvm:DataLakeLoader ; jvm:lake "lake/lake" ; jvm:measure "{measure}" ; jvm:timestampField "time" ;
          jvm:dimension "sensor" ] ) ."""
    return running(pipeline("ingest", turtle))


@contextmanager
def started(command, **options):
    with subprocess.Popen(list(map(str, command)), cwd=WORK, env=ENVIRONMENT, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.communicate()


@contextmanager
def running(command):
    """The process, and the port that it says it listens on."""
    with started(command, stderr=subprocess.PIPE) as process:
        yield process, int(re.search(r":(\d+)$", process.stderr.readline())[1])


@contextmanager
def influxdb():
    with ExitStack() as stack:
        port, backup = (stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(2))
    # Debian's build and the makers' spell the switch for reporting differently.
    (FOLDER / "influxdb.conf").write_text(f"""
        reporting-enabled = false
        reporting-disabled = true
        bind-address = "127.0.0.1:{backup}"
        [meta]
        dir = "{FOLDER}/meta"
        [data]
        dir = "{FOLDER}/data"
        wal-dir = "{FOLDER}/wal"
        query-log-enabled = false
        [monitor]
        store-enabled = false
        [http]
        bind-address = "127.0.0.1:{port}"
        log-enabled = false
    """)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with started(["influxd", "-config", FOLDER / "influxdb.conf"], **quiet) as process:
        while process.poll() is None:
            with suppress(ConnectionError):
                fetch(port, "/ping")
                break
            time.sleep(0.05)
        yield port


def ask_influx(port, statement):
    return fetch(port, "/query?" + urlencode({"db": "lake", "epoch": "ms", "q": statement}), "POST")


def fetch(port, path, method="GET"):
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        return exchange(connection, method, path)


def exchange(connection, method, path, body=None, headers=()):
    connection.request(method, path, body, dict(headers))
    answer = connection.getresponse()
    content = answer.read()
    assert answer.status < 300, content
    return content


def post_all(port, path, bodies, media_type="text/plain", senders=1):
    """Seconds until all are acknowledged. Each sender waits for its answer before it sends the next."""

    def send(_):
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            for body in rest:
                exchange(connection, "POST", path, body, {"Content-Type": media_type})

    rest, began = iter(bodies), time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        list(pool.map(send, range(senders)))
    return time.perf_counter() - began


def medians(runs, *calls):
    """They take turns, so that a busy moment hits all alike."""
    seconds = [[] for _ in calls]
    for _ in range(runs):
        for call, taken in zip(calls, seconds, strict=True):
            began = time.perf_counter()
            call()
            taken.append(time.perf_counter() - began)
    return [Timing(statistics.median(each)) for each in seconds]


def megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
