"""Copies of a processor that share its input."""

import os
from pathlib import Path

import pyarrow as pa
import pytest

import jvrunner
from probes import apply, emit, script
from project import chain


def test_a_plugin_that_loads_cannot_have_replicas(project):
    async def load(self):
        self.enlist(jvrunner.StagedFile, Path("out"))

    assert "overwrite each other" in project.failure(chain("jvm:Range ; jvm:end 3", script(load, "jvm:replicas 2")))


def test_replicas_share_the_input_and_each_keeps_its_order(project):
    rows = project.table("jvm:Range ; jvm:end 3000", apply(lambda x: [os.getpid(), x], "jvm:replicas 3"))
    shares = [[number for owner, number in rows if owner == pid] for pid in {pid for pid, _ in rows}]
    assert [len(share) for share in shares] == [1000] * 3
    assert all(share == sorted(share) for share in shares)
    assert sorted(number for _, number in rows) == list(range(3000))


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        (lambda: ({"k": f"key {n % 20}"} for n in range(400)), lambda x: [x["k"]]),
        (lambda: (pa.record_batch({"k": [n, n + 1, None]}) for n in range(100)), lambda x: x["k"].to_pylist()),
    ],
    ids=["dicts", "batches"],
)
def test_a_key_stays_on_one_copy(project, source, keys):
    rows = project.table(emit(source), apply(lambda x: [os.getpid(), keys(x)], 'jvm:replicas 2 ; jvm:partitionBy "k"'))
    owners = {(key, pid) for pid, seen in rows for key in seen}
    assert len({pid for _, pid in owners}) == 2
    assert len(owners) == len({key for key, _ in owners})
    assert sum(len(seen) for _, seen in rows) in (400, 300)


def test_a_message_without_the_key_fails_the_run(project):
    turtle = chain("jvm:Range ; jvm:end 3", apply(lambda x: x, 'jvm:replicas 2 ; jvm:partitionBy "k"'), "probe:Collect")
    assert 'jvm:partitionBy names "k"' in project.failure(turtle)
