"""How commits reach the disk, beside other writers and readers."""

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from deltalake import write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

from jvrunner import NotCommitted, Unavailable
from jvrunner_processors.lake import Lake
from jvrunner_processors.lake.store import writing
from lake.lakes import commit, foreign, groups, load, prepare, rows, stage, target, types


def test_a_commit_is_on_disk_before_it_shows_and_before_it_returns(project, monkeypatch):
    events = []

    def noting(function, name_of):
        monkeypatch.setattr(os, function.__name__, lambda *given: (events.append(name_of(*given)), function(*given)))

    with target(project / "lake") as into:
        monkeypatch.setattr("jvrunner_processors.lake.store.upkeep.Upkeep.nudge", lambda _: None)
        commit(into, time=[1])
        noting(os.fsync, lambda descriptor: os.fstat(descriptor).st_ino)
        noting(os.link, lambda _, new: new.suffix)
        commit(into, time=[2])
        monkeypatch.undo()
    folder = project / "lake/m"
    entry = folder / f"_delta_log/{1:020}.json"
    part = folder / json.loads(entry.read_text().splitlines()[-1])["add"]["path"]
    part, folder, entry, log = (path.stat().st_ino for path in (part, folder, entry, entry.parent))
    assert events == [part, ".parquet", folder, entry, ".json", log]


def test_an_aborted_commit_leaves_no_file(project):
    with target(project / "lake") as into:
        stage(into, time=[1])
        prepare(into, ["a"])
        into.abort()
        assert not [path for path in (project / "lake").rglob("*") if path.is_file()]


def test_only_a_commit_that_cannot_show_says_that_it_was_not_committed(project, monkeypatch):
    def fail(*_):
        raise OSError("the disk has failed")

    with target(project / "lake") as into:
        for time, broken, error in ((1, "link", NotCommitted), (2, "fsync", OSError)):
            stage(into, time=[time])
            prepare(into)
            with monkeypatch.context() as patch, pytest.raises(error):
                patch.setattr(os, broken, fail)
                into.commit()
            into.abort()
    assert rows(project) == [[2]]


def test_a_lock_is_waited_for_no_longer_than_asked(project):
    with target(project / "lake") as first, target(project / "lake") as second:
        first.acquire_lock(1)
        assert not (project / "lake").exists()
        stage(first, time=[1])
        prepare(first)
        with pytest.raises(Unavailable, match=r"locked for 0\.05 seconds"):
            second.acquire_lock(0.05)
        second.abort()
        first.commit()
        commit(second, time=[2])
    assert rows(project) == [[1], [2]]


def test_a_measure_that_is_deleted_and_made_anew_is_seen_anew(project):
    lake = Lake(project / "lake")
    for value in ("first", "second"):
        shutil.rmtree(project / "lake", ignore_errors=True)
        load(project, time=[1], v=[value])
        assert groups(lake.query("m")) == {"default": [[1, value]]}


def test_staged_rows_are_merged_with_what_another_loader_has_stored_meanwhile(project):
    with target(project / "lake", ("time",)) as slow, target(project / "lake", ("time",)) as quick:
        stage(slow, time=[1, 2], v=[1, 2], a=["x", "y"])
        commit(quick, time=[2, 3], v=[0.5, 0.5], b=[True, False])
        assert commit(slow) == []
    assert rows(project) == [[1, 1.0, None, "x"], [2, 2.0, None, "y"], [3, 0.5, False, None]]


@pytest.mark.parametrize(("other", "reason"), [("a", "is text so far"), (2**53 + 1, "cannot be widened")])
def test_rows_that_another_loader_has_made_unfit_are_rejected_under_the_lock(project, other, reason):
    with target(project / "lake") as slow, target(project / "lake") as quick:
        stage(slow, time=[1, 2], v=[None, 0.5], w=[None, 1])
        commit(quick, time=[3], v=[other])
        ((line, column, why),) = prepare(slow)
        assert (line, column) == (2, "v") and reason in why
        assert [each.count for each in slow.commit()] == [1]
    assert rows(project) == [[1, None], [3, other]]


def test_rows_on_disk_are_fitted_again_or_else_have_to_come_again(project, monkeypatch):
    monkeypatch.setattr(writing, "PART_BYTES", 100)
    with target(project / "lake") as slow, target(project / "lake") as quick:
        stage(slow, time=[1], v=[1])
        commit(quick, time=[2], v=[0.5])
        prepare(slow)
        assert [each.count for each in slow.commit()] == [1]
        stage(slow, time=[3], w=[1])
        commit(quick, time=[4], w=["a"])
        with pytest.raises(Unavailable, match="no longer fit"):
            commit(slow)
        slow.abort()
    assert rows(project) == [[1, 1.0, None], [2, 0.5, None], [4, None, "a"]]


def test_a_prepared_commit_is_planned_again_if_another_tool_came_first(project):
    with target(project / "lake", ("time",)) as into:
        commit(into, time=[0], v=[0])
        stage(into, time=[1, 2], v=[1.5, 2])
        prepare(into)
        write_deltalake(project / "lake/m", foreign([2, 3], v=[7, 8], w=[1, 1]), mode="append", schema_mode="merge")
        into.commit()
    assert rows(project) == [[0, 0.0, None], [1, 1.5, None], [2, 2.0, None], [3, 8.0, 1]]
    assert types(project)["v"] == "decimal"


def test_writers_and_readers_at_once_see_only_whole_commits(project, hasty, no_grace, caplog):
    def write(name):
        with target(project / "lake") as into:
            for n in range(60):
                commit(into, time=[n, n], v=[1, -1] if n < 30 else [0.5, -0.5], **{name: [n, n]})

    load(project, time=[0], v=[0])
    lake = Lake(project / "lake")
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "abc"]
        while not all(writer.done() for writer in writers):
            assert groups(lake.query("m", columns="[v;SUM]"))["default"] == [[0, 0]]
        assert [writer.result() for writer in writers] == [None] * 3
    assert rows(project, columns="a,b,c", countOnly=True) == [[0, 120, 120, 120]]
    assert "could not tidy" not in caplog.text


ROWS = st.lists(st.tuples(st.integers(0, 5), st.sampled_from("abc"), st.integers(0, 99)), min_size=1, max_size=8)


@settings(max_examples=30)
@given(st.lists(st.lists(ROWS, min_size=1, max_size=3), min_size=1, max_size=4), st.sampled_from([(0,), (1,), (0, 1)]))
def test_a_keyed_measure_is_a_dictionary(commits, key):
    expected = {}
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(writing, "PART_BYTES", 1500)
        with target(Path(folder), tuple(("time", "id")[n] for n in key)) as into:
            for batches in commits:
                for batch in batches:
                    stage(into, **dict(zip(("time", "id", "v"), zip(*batch, strict=True), strict=True)))
                    expected |= {tuple(row[n] for n in key): list(row) for row in batch}
                commit(into)
        assert groups(Lake(folder).query("m"))["default"] == sorted(expected.values())
