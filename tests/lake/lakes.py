"""Fills lakes, and talks to the servers on either side of them."""

import http.client
import json
import re
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import quote, urlencode

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from jvrunner import Receipts
from jvrunner.rows import traced
from jvrunner_processors.lake import Lake
from jvrunner_processors.lake.feed import Feed
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.target import MeasureTarget
from project import chain, columns

READINGS = f"jvm:columns {columns(time='timestamp', sensor='text', value='integer')}"


def loader(more="", measure="m"):
    return f'jvm:DataLakeLoader ; jvm:lake "lake" ; jvm:measure "{measure}" ; jvm:timestampField "time" ; {more}'


def loading(project, more="", measure="m", **table):
    """A pipeline that loads these columns from a file."""
    pq.write_table(pa.table(table), project / (name := f"{uuid.uuid4().hex}.parquet"))
    return chain(f'jvm:TableExtractor ; jvm:source "{name}"', loader(more, measure))


def load(project, more="", measure="m", **table):
    return project.run(loading(project, more, measure, **table))


@contextmanager
def target(folder, key=(), measure="m", retention=None, endless=True):
    """What a loader writes to, for tests of more commits than pipelines would make in time."""
    with closing(MeasureTarget(folder / measure, endless)) as into:
        into.on_start()
        into.register("loader", Feed(measure, Layout.declared("time", key=key), retention, endless=endless))
        try:
            yield into
        finally:
            into.abort()


def stage(into, time, **table):
    """Returns what is rejected."""
    time = pa.array(time, pa.timestamp("ms", "UTC"))
    return rejected(into.stage("loader", [traced(pa.record_batch({"time": time, **table}), "sent", 1)]))


def prepare(into, receipts=()):
    """Returns what is rejected only now."""
    into.acquire_lock(30)
    late = rejected(into.apply_staged())
    into.prepare(receipts if isinstance(receipts, Receipts) else Receipts(dict.fromkeys(receipts, "")))
    return late


def commit(into, receipts=(), **table):
    """Returns what is rejected."""
    refused = stage(into, **table) if table else []
    refused += prepare(into, receipts)
    into.commit()
    return refused


def rejected(rejections):
    """The line, column and reason of each row."""
    return [(row["line"], row["column"], row["reason"]) for each in rejections for row in each.table().to_pylist()]


def types(project):
    return {column["name"]: column["type"] for column in Lake(project / "lake").measures()[0]["columns"]}


def as_others_see(project):
    scanned = pa.table(DeltaTable(project / "lake/m").scan())
    return scanned.cast(Lake(project / "lake").query("m").schema).sort_by("time")


def foreign(times, **table):
    """Rows for deltalake to write."""
    return pa.table({"time": pa.array(times, pa.timestamp("ms", "UTC")).cast(TIME), **table})


def groups(result):
    return {key: group["rows"] for key, group in result.to_dict()["data"].items()}


def rows(project, measure="m", **parameters):
    return groups(Lake(project / "lake").query(measure, **parameters))["default"]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """A jvrunner process that listens, on the port that it names when it is ready."""

    def __init__(self, process):
        self.process = process
        said = ""
        while not (found := re.search(r"http://\S+:(\d+)$", said)):
            line = process.stderr.readline()
            assert line, said
            said += line
        self.url, self.port = found[0], int(found[1])

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60))

    def request(self, method, path, body=None, headers=()):
        with self.connect() as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())

    def get(self, path, headers=(), **parameters):
        return self.request("GET", f"{quote(path)}?{urlencode(parameters)}", headers=headers)

    def post(self, body, media_type=None, key=None, headers=()):
        given = {"Content-Type": media_type, "Idempotency-Key": key, **dict(headers)}
        content = json.dumps(body) if isinstance(body, list | dict) else body
        content = content.encode() if isinstance(content, str) else content
        return self.request("POST", "/", content, {name: value for name, value in given.items() if value})

    def stop(self):
        """What it says as it ends cleanly."""
        self.process.terminate()
        said = self.process.communicate()[1]
        assert self.process.returncode == 0, said
        return said


def serve(project, *options):
    return Server(project.start("serve", "lake", "--port", 0, *options))


def ingest(project, source=READINGS, *steps, rest=""):
    """An HttpSource, named <in>, that feeds the steps or else a lake."""
    turtle = f"<in> a jvm:HttpSource ; jvm:port 0 ; {source} . {chain('<in>', *steps or [loader()])} {rest}"
    return Server(project.start(project.pipeline(turtle)))
