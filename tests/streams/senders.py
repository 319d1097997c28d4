"""What the tests of HttpSource send, and a target that can be made to misbehave."""

import asyncio
import json
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import jvrunner
from jvrunner.rows import select
from lake.lakes import rows
from probes import script

T = 1_700_000_000_000
ISO = "2023-11-14T22:13:20Z"
DOUBLE = (
    'jvm:TableTransformer ; jvm:inputColumns ( "value" ) ; jvm:outputColumn "value" ; jvm:uses <Double>',
    '<Double> a jvm:Transform ; jvm:from ( [ jvm:name "x" ; jvm:type jvm:decimal ] ) ; '
    'jvm:to [ jvm:name "y" ; jvm:type jvm:decimal ] ; jvm:expression "2 * x" .',
)
MISFIT, UNTRACED, REFUSED, CRASH, HANG_UP = -1, -2, -3, -4, -5
"""Values on which a shelf misbehaves."""


def reading(value, sensor="a"):
    return {"time": ISO, "sensor": sensor, "value": value}


def arrow(new, **table):
    sink, batch = pa.BufferOutputStream(), pa.record_batch(table)
    with new(sink, batch.schema) as writer:
        writer.write(batch)
    return sink.getvalue().to_pybytes()


def told(answer):
    """The status, how many rows were accepted, and the lines of the others."""
    return answer.status, answer.json["accepted"], [each["line"] for each in answer.json["rejections"]]


def values(project, **parameters):
    """Those in the lake."""
    return [row[1] for row in rows(project, columns="value", **parameters)]


def commits(project, name="shelf"):
    path = project / name
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def shelved(project, name="shelf"):
    return [row["value"] for commit in commits(project, name) for row in commit["rows"]]


async def gate(self):
    """Holds each batch until the file "open" exists, and makes the file "held" meanwhile."""
    async for batch in self.get_reader():
        Path("held").touch()
        while not Path("open").exists():
            await asyncio.sleep(0.01)
        await self.get_writer().send(batch)


class Shelf(jvrunner.Target):
    """A file with a line for each commit. It is away while the file "away" exists, and frozen while "frozen" does."""

    takes_streams = keeps_receipts = True

    def __init__(self, name, answers_within):
        self.name, self.answers_within = name, answers_within
        self.batches, self.receipts = [], {}

    def __str__(self):
        return self.name

    def on_start(self):
        self.acquire_lock(0)

    def acquire_lock(self, seconds):
        if Path("away").exists():
            raise jvrunner.Unavailable(Path("away").read_text())
        while Path("frozen").exists():
            Path("waiting").touch()
            time.sleep(0.01)

    def stored_receipts(self, keys=None):
        stored = {key: note for commit in commits(Path(), self.name) for key, note in commit["receipts"].items()}
        return {key: note for key, note in stored.items() if keys is None or key in keys}

    def apply_staged(self):
        for index, batch in enumerate(self.batches):
            if "value" in batch.schema.names and batch["value"].type == pa.int64():
                yield jvrunner.Rejection(select(batch, _is(batch, MISFIT)), "does not fit", "value")
                yield jvrunner.Rejection(batch.filter(_is(batch, UNTRACED)).replace_schema_metadata(), "is odd")
                self.batches[index] = batch.filter(pc.invert(pc.or_(_is(batch, MISFIT), _is(batch, UNTRACED))))

    def prepare(self, receipts):
        self.receipts = dict(receipts)

    def commit(self):
        stored = [row for batch in self.batches for row in batch.to_pylist()]
        with Path(self.name).open("a") as file:
            print(json.dumps({"rows": stored, "receipts": self.receipts}, default=str), file=file)
        time.sleep(0.005)  # As a disk would, so that requests gather.
        self.abort()
        if any(row.get("value") == HANG_UP for row in stored):
            raise ConnectionError("it has hung up")
        return [jvrunner.Written(self.name, len(stored))]

    def abort(self):
        self.batches, self.receipts = [], {}


def _is(batch, value):
    return pc.equal(batch["value"], value).fill_null(False)


def shelf(name="shelf", answers_within=20.0, more=""):
    async def load(self):
        target = self.enlist(Shelf, name, answers_within)
        async for batch in self.get_reader():
            sent = [row.get("value") for row in batch.to_pylist()]
            if REFUSED in sent:
                raise jvrunner.Failure("it takes no such value")
            if CRASH in sent:
                raise KeyError("a detail")
            await target.call(lambda batch=batch: target.batches.append(batch))

    return script(load, more)


SHELF = shelf()
