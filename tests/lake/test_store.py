"""What lies on disk, with the package deltalake as the other tool."""

import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import CommitProperties, DeltaTable, TableFeatures, Transaction, write_deltalake
from hypothesis import given, settings
from hypothesis import strategies as st

from jvrunner import Failure
from jvrunner_processors.lake import Lake
from jvrunner_processors.lake.store import receipts, upkeep, writing
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.measure import Measure
from lake.lakes import commit, groups, load, rows, stage, target


@pytest.fixture
def hasty(monkeypatch):
    """Upkeep does within a few commits what takes it hundreds."""
    for name, value in {
        "CHECKPOINT_COMMITS": 10,
        "KEPT_COMMITS": 20,
        "GRACE_SECONDS": 0,
        "_IDLE_SECONDS": 0.01,
    }.items():
        monkeypatch.setattr(upkeep, name, value)


def as_others_see(project):
    scanned = pa.table(DeltaTable(project / "lake/m").scan())
    return scanned.cast(Lake(project / "lake").query("m").schema).sort_by("time")


def foreign(times, **table):
    return pa.table({"time": pa.array(times, pa.timestamp("ms", "UTC")).cast(TIME), **table})


def test_other_tools_read_added_widened_and_replaced_rows(project):
    load(project, 'jvm:key "id"', time=[1, 2], id=[1, 2], v=[1, 2], **{"air temp": ["a", "b"]})
    load(project, 'jvm:key "id"', time=[3, 4], id=[2, 3], v=[0.5, None], tags=[["x"], []])
    assert as_others_see(project) == Lake(project / "lake").query("m").to_arrow()
    table = DeltaTable(project / "lake/m")
    assert table.to_pyarrow_dataset().to_table(filter=pc.field("v") > 0.7)["id"].to_pylist() == [1]
    assert table.to_pyarrow_dataset().to_table(filter=pc.field("id") == 3)["tags"].to_pylist() == [[]]
    assert DeltaTable(project / "lake/m", version=0).to_pyarrow_dataset().to_table()["v"].to_pylist() == [1, 2]


def test_what_other_tools_write_is_read_and_kept(project, hasty):
    load(project, time=[1], v=[1])
    folder, lake = project / "lake/m", Lake(project / "lake")
    marked = CommitProperties(app_transactions=[Transaction("spark", 7)])
    write_deltalake(folder, foreign([3, 2], v=[3, 2], w=["c", "b"]), mode="append", schema_mode="merge")
    write_deltalake(folder, foreign([4], v=[4], w=["d"]), mode="append", commit_properties=marked)
    assert lake.measures()[0]["count"] == 4
    DeltaTable(folder).delete("v = 3")
    DeltaTable(folder).optimize.compact()
    DeltaTable(folder).create_checkpoint()
    expected = [[1, 1, None], [2, 2, "b"], [4, 4, "d"]]
    assert groups(lake.query("m"))["default"] == rows(project) == expected
    with target(project / "lake") as into:
        for n in range(5, 60):
            commit(into, time=[n], v=[n + 0.5])
    assert rows(project)[:3] == expected
    assert as_others_see(project) == lake.query("m").to_arrow()
    assert DeltaTable(folder).transaction_version("spark") == 7


def test_a_table_that_the_lake_would_misread_is_refused(project):
    for name in ("features", "later", "torn", "sound"):
        load(project, measure=name, time=[1])
    DeltaTable(project / "lake/features").alter.add_feature(TableFeatures.DeletionVectors, True)
    entry = project / f"lake/later/_delta_log/{0:020}.json"
    entry.write_text(entry.read_text().replace('"jvrunner.format": "1"', '"jvrunner.format": "2"'))
    project.write(f"lake/torn/_delta_log/{1:020}.json", '{"add": ')
    write_deltalake(project / "lake/unrelated", foreign([1]))
    lake = Lake(project / "lake")
    errors = {each["measureName"]: each.get("error") for each in lake.measures()}
    assert list(errors) == ["features", "later", "sound", "torn"]
    assert "features of Delta" in errors["features"] and "upgrade" in errors["later"] and not errors["sound"]
    with pytest.raises(Failure, match='cannot read the measure "torn"'):
        lake.query("torn")


def test_a_measure_of_the_first_release_opens(project):
    shutil.copytree(Path(__file__).with_name("format-1"), project / "lake")
    assert rows(project) == [[n, "a", n / 2] for n in range(4)]
    with target(project / "lake", key=("time",)) as into:
        assert sorted(into.receipts()) == ["r0", "r1", "r2", "r3"]
        commit(into, time=[0], sensor=["b"], v=[7])
    assert rows(project)[0] == [0, "b", 7.0]


def test_files_log_and_receipts_stay_bounded(project, hasty, monkeypatch):
    monkeypatch.setattr(receipts, "MOST_RECEIPTS", 100)
    lake = Lake(project / "lake")
    for run in range(2):
        with target(project / "lake") as into:
            for n in range(150 * run, 150 * run + 150):
                commit(into, [f"r\n{n}"], time=[n], v=[n])
        # The second time, the log has long forgotten where this reader stopped.
        assert lake.measures()[0]["count"] == 150 * (run + 1)
    with target(project / "lake") as into:
        commit(into, time=[300], v=[300])
        assert list(into.receipts()) == [f"r\n{n}" for n in range(200, 300)]
    assert rows(project) == [[n, n] for n in range(301)]
    assert as_others_see(project) == lake.query("m").to_arrow()
    assert len(list(project.folder.glob("lake/m/*.parquet"))) <= upkeep.FAN_IN
    assert len(list(project.folder.glob("lake/m/_delta_log/*"))) < 150


def test_files_outlive_the_query_that_reads_them(project):
    measure = Measure(project / "lake", "m")
    load(project, 'jvm:key "time"', time=[1], v=["old"])
    with measure.reading() as snapshot:
        load(project, 'jvm:key "time"', time=[1], v=["new"])
        with pytest.raises(BlockingIOError):
            measure.sweep(0)
    (part,) = snapshot.parts.values()
    measure.sweep(60)
    assert part.path.exists()
    measure.sweep(0)
    assert not part.path.exists() and rows(project) == [[1, "new"]]


def test_a_commit_is_on_disk_before_it_shows_and_before_it_returns(project, monkeypatch):
    events = []

    def noting(function, name_of):
        monkeypatch.setattr(os, function.__name__, lambda *given: (events.append(name_of(*given)), function(*given)))

    with target(project / "lake") as into:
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


def test_a_measure_that_is_deleted_and_made_anew_is_seen_anew(project):
    lake = Lake(project / "lake")
    for value in ("first", "second"):
        shutil.rmtree(project / "lake", ignore_errors=True)
        load(project, time=[1], v=[value])
        assert groups(lake.query("m")) == {"default": [[1, value]]}


def test_a_prepared_commit_is_planned_again_if_another_came_first(project):
    with target(project / "lake", ("time",)) as slow, target(project / "lake", ("time",)) as quick:
        stage(slow, time=[1, 2], v=[1, 2])
        slow.prepare(())
        commit(quick, time=[2, 3], v=[0.5, 0.5])
        slow.commit()
    assert rows(project) == [[1, 1.0], [2, 2.0], [3, 0.5]]


def test_writers_and_readers_at_once_see_only_whole_commits(project, hasty):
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
                into.prepare(())
                into.commit()
        assert groups(Lake(folder).query("m"))["default"] == sorted(expected.values())
