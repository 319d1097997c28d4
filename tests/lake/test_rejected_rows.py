"""In a stream, a row is stored exactly or rejected, and only those that are stored shape the measure."""

import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvrunner.rows import traced
from jvrunner_processors.lake import Lake
from jvrunner_processors.lake.store import fitting
from lake.lakes import commit, loader, rejected, rows, stage, target, types
from probes import endless
from project import chain, channel

LARGE = 2**53 + 1


def exact(*texts, precision=38, scale=2):
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(precision, scale))


def values(project, name="v"):
    return Lake(project / "lake").query("m").to_arrow()[name].to_pylist()


@pytest.mark.parametrize(
    ("stored", "arriving", "reason"),
    [
        ([1], [None, "7"], "is integer so far, but now arrives as text"),
        (["a"], [None, True], "is text so far, but now arrives as boolean"),
        ([1], [None, [1]], "now arrives as list of integer"),
        ([[1]], [[], ["a"]], "now arrives as list of text"),
        ([LARGE], [2.0, 1.5], "cannot be widened, as that would alter its earlier values"),
        ([LARGE], [2.0, float("nan")], "cannot be widened"),
        ([[LARGE]], [[2.0, None], [2.0, 1.5]], "cannot be widened"),
        ([0.5], [2, LARGE], "cannot be stored as decimal without loss"),
        ([[0.5]], [[2], [2, LARGE]], "cannot be stored as list of decimal without loss"),
        ([1], pa.array([2, 2**63], pa.uint64()), "does not fit 64 bits"),
        ([datetime(2024, 1, 1, tzinfo=UTC)], pa.array([0, 1], pa.timestamp("ns", "UTC")), "microseconds"),
        (exact("1.25"), exact("2.500", "2.501", scale=3), "cannot be stored as numeric(38, 2) without loss"),
        (exact("1.25"), exact("9" * 36, "1" + "0" * 36, scale=0), "without loss"),
        (exact("1.25", scale=30), [7, 10**8], "without loss"),
        (exact("1.25"), [None, 0.1], "is numeric(38, 2) so far, but now arrives as decimal"),
        ([0.5], exact(None, "0.10"), "is decimal so far, but now arrives as numeric(38, 2)"),
    ],
)
@pytest.mark.parametrize("in_one_commit", [False, True])
def test_a_value_that_would_be_altered_costs_only_its_row(project, stored, arriving, reason, in_one_commit):
    with target(project / "lake") as into:
        (stage if in_one_commit else commit)(into, time=[1], v=stored)
        ((line, column, why),) = commit(into, time=[2, 3], v=arriving, new=[None, 1])
    assert (line, column) == (2, "v") and reason in why
    assert values(project) == [pa.array(stored)[0].as_py(), pa.array(arriving)[0].as_py()]
    assert list(types(project)) == ["time", "v"]


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        (["V"], 'differs only in case from "v"'),
        (["Time"], 'differs only in case from "time"'),
        (["w", "W"], 'differs only in case from "w"'),
        (["w", "w"], "needs a name of its own"),
        (["time"], "needs a name of its own"),
        ([""], "needs a name of its own"),
        (["a\0b"], "has a NUL in its name"),
        (["w", "x", "y"], "at most 4 fields"),
    ],
)
def test_a_name_that_cannot_be_stored_costs_the_rows_that_use_it(project, monkeypatch, names, reason):
    monkeypatch.setattr(fitting, "MOST_COLUMNS", 4)
    batch = pa.record_batch([[2, 3], *[[None, 1]] * len(names)], names=["time", *names])
    with target(project / "lake") as into:
        commit(into, time=[1], v=[1])
        ((line, column, why),) = rejected(into.stage("loader", [traced(batch, "sent", 1)]))
        commit(into)
    assert (line, column) == (2, names[-1]) and reason in why
    assert rows(project) == [[1, 1], [2, None]]


@pytest.mark.parametrize(
    "times",
    [
        pa.array([1_001_000, 1_001_001], pa.timestamp("ns")),
        ["1970-01-01T00:00:00.001001000Z", "1970-01-01T00:00:00.001001001Z"],
        ["1.0010", "1.0011"],
        exact("1.0010", "1.0011", scale=4),
    ],
)
def test_a_time_is_not_cut(project, times):
    with target(project / "lake") as into:
        ((_, column, why),) = rejected(into.stage("loader", [pa.record_batch({"time": times})]))
        commit(into)
    assert column == "time" and "finer than the microseconds" in why
    assert values(project, "time") == [datetime(1970, 1, 1, 0, 0, 0, 1001, UTC)]


def test_a_key_is_one_value(project):
    with target(project / "lake", key=("id",)) as into:
        for nested in ([1], {"a": 1}):
            assert commit(into, time=[1], id=[nested]) == [(1, "id", "is part of the key, and holds several values")]
        assert commit(into, time=[1]) == [(1, "id", "is part of the key, and null")]
    assert Lake(project / "lake").measures() == []


def test_neither_a_rejected_row_nor_a_null_fixes_a_type(project):
    with target(project / "lake") as into:
        commit(into, time=[None], v=["a"])
        commit(into, time=[1], v=pa.nulls(1, pa.bool_()), n=[1], s=["a"], tags=pa.array([[]], pa.list_(pa.int64())))
        assert len(commit(into, time=[2, 3], n=[2, 2.5], s=[None, 7])) == 1
        assert commit(into, time=[4], v=[4], tags=[["a"]]) == []
    assert types(project) == {"time": "timestamp", "n": "integer", "s": "text", "tags": "list of text", "v": "integer"}


def test_a_wired_writer_gets_the_rows_and_the_run_goes_on(project):
    async def send(self):
        for time, value in enumerate([LARGE, 1.5, "a", 2], 1):
            async with self.transaction():
                await self.get_writer().send(pa.record_batch({"time": [time], "v": [value]}))

    kept = '<kept> a jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "kept" .'
    rest = f"<lake> a {loader()} . {kept} {channel('lake', 'kept', writer='rejected')}"
    project.run(chain(endless(send), "<lake>") + rest)
    assert values(project) == [LARGE, 2]
    assert project.sql('SELECT "column", value FROM kept') == [("v", "1.5"), ("v", "a")]


VALUES = st.one_of(
    st.sampled_from([None, 0, 7, LARGE, 2.0, 0.5, "7", True, date(2024, 1, 1), Decimal("0.5"), Decimal("0.25")]),
    st.lists(st.sampled_from([None, 1, LARGE]), max_size=2),
    st.lists(st.sampled_from([None, 1.0, 0.5]), max_size=2),
)
ROW = st.dictionaries(st.sampled_from("aAb"), VALUES)


@settings(max_examples=60)
@given(st.lists(st.lists(ROW, min_size=1, max_size=3), min_size=1, max_size=4))
def test_each_row_comes_back_as_it_was_sent_or_is_rejected(commits):
    accepted = [{}]
    with tempfile.TemporaryDirectory() as folder:
        with target(Path(folder)) as into:
            commit(into, time=[0])
            for sent in commits:
                for row in sent:
                    if not stage(into, time=[len(accepted)], **{name: [value] for name, value in row.items()}):
                        accepted.append({name: value for name, value in row.items() if value is not None})
                assert commit(into) == []
        stored = Lake(folder).query("m").to_arrow().drop_columns("time")
    assert set(stored.schema.names) == set().union(*accepted)
    if stored.num_columns:
        assert [{name: v for name, v in row.items() if v is not None} for row in stored.to_pylist()] == accepted
