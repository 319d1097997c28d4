"""Which files leave the disk, and when."""

import json
import os
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from jvrunner_processors.lake import Lake
from jvrunner_processors.lake.store import sweeping
from jvrunner_processors.lake.store.compaction import FAN_IN
from jvrunner_processors.lake.store.measure import Measure
from lake.lakes import as_others_see, commit, load, rows, target

ROWS = 5000


@pytest.fixture
def no_least_allowance(monkeypatch):
    monkeypatch.setattr(sweeping, "LEAST_ALLOWANCE", 0)


def files(project):
    return list(project.folder.glob("lake/m/*.parquet"))


def bytes_on_disk(project):
    return sum(file.stat().st_size for file in files(project))


def fill(into):
    commit(into, time=pa.arange(0, ROWS), v=pc.random(ROWS, initializer=1))


def test_files_and_log_stay_bounded(project, hasty, no_grace):
    lake = Lake(project / "lake")
    for run in range(2):
        with target(project / "lake") as into:
            for n in range(150 * run, 150 * run + 150):
                commit(into, time=[n], v=[n])
        # The second time, the log has long forgotten where this reader stopped.
        assert lake.measures()[0]["count"] == 150 * (run + 1)
    assert rows(project) == [[n, n] for n in range(300)]
    assert as_others_see(project) == lake.query("m").to_arrow()
    assert len(files(project)) <= FAN_IN + 1
    assert len(list(project.folder.glob("lake/m/_delta_log/*"))) < 150
    checkpoint = pq.read_table(max(project.folder.glob("lake/m/_delta_log/*.parquet")))
    assert len(checkpoint["remove"].drop_null()) < 150


def test_updates_of_single_rows_keep_the_disk_within_four_times_the_data(project, no_least_allowance):
    with target(project / "lake", ("time",)) as into:
        fill(into)
        data = bytes_on_disk(project)
        for n in range(25):
            before = DeltaTable(project / "lake/m")
            commit(into, time=[n], v=[1.0])
            assert bytes_on_disk(project) < 4 * data
            assert pa.table(before.scan()).num_rows == ROWS
    assert rows(project, filter="[v;=;1]", countOnly=True) == [[0, 25]]


def test_a_query_keeps_the_files_that_it_reads_and_no_others(project, hasty, no_least_allowance):
    measure = Measure(project / "lake/m")
    with target(project / "lake", ("time",)) as into, ExitStack() as queries:
        fill(into)
        data, snapshots = bytes_on_disk(project), []
        for n in range(40):
            if n in (0, 7):
                snapshots.append(queries.enter_context(measure.reading()))
            commit(into, time=[0], v=[n + 1.0])
        assert bytes_on_disk(project) < 4 * data
        for n in range(1, 15):
            commit(into, time=[n], v=[1.0])
        assert bytes_on_disk(project) < 6 * data
        being_read = [part.path for snapshot in snapshots for part in snapshot.parts.values()]
        assert all(path.exists() for path in being_read)
        queries.close()
    assert not any(path.exists() for path in being_read)


def test_a_retention_that_someone_has_set_for_files_and_log_holds(project, hasty, no_grace, no_least_allowance):
    with target(project / "lake", ("time",)) as into:
        fill(into)
    kept = dict.fromkeys(["delta.deletedFileRetentionDuration", "delta.logRetentionDuration"], "interval 2 days")
    DeltaTable(project / "lake/m").alter.set_table_properties(kept)
    with target(project / "lake", ("time",)) as into:
        for n in range(45):
            commit(into, time=[n], v=[1.0])
    assert pc.max(pa.table(DeltaTable(project / "lake/m", version=0).scan())["v"]).as_py() < 1


def test_expired_rows_leave_the_disk_also_after_another_tools_optimize(project, hasty, monkeypatch):
    def is_on_disk():
        return any("expired" in pq.read_table(file)["id"].to_pylist() for file in files(project))

    now = datetime.now(UTC)
    load(project, time=[now - timedelta(days=20)], id=["expired"])
    load(project, time=[now], id=["new"])
    DeltaTable(project / "lake/m").optimize.compact()
    for _ in range(2):
        with target(project / "lake", retention=7 * 86_400) as into:
            for _ in range(25):
                commit(into, time=[now], id=["new"])
    assert is_on_disk()
    assert any("part-" in name for name in DeltaTable(project / "lake/m").vacuum(0, enforce_retention_duration=False))
    monkeypatch.setattr(sweeping, "GRACE_SECONDS", 0)
    load(project, time=[now], id=["new"])
    assert not is_on_disk()


def test_a_file_that_another_tool_has_just_replaced_stays(project, no_least_allowance):
    with target(project / "lake") as into:
        fill(into)
    os.utime(files(project)[0], (0, 0))
    DeltaTable(project / "lake/m").delete("v > 0.01")
    load(project, time=[1])
    assert pa.table(DeltaTable(project / "lake/m", version=0).scan()).num_rows == ROWS


def test_only_the_measures_own_files_are_deleted(project, no_grace):
    load(project, time=[1])
    others = [project.write(name, "") for name in ("lake/outside.parquet", "lake/m/notes.parquet")]
    stray = project.write("lake/m/jv-killed.parquet", "")
    paths = ("../outside.parquet", str(others[0]), others[0].as_uri())
    removals = ({"remove": {"path": path, "deletionTimestamp": 1, "dataChange": True}} for path in paths)
    project.write(f"lake/m/_delta_log/{1:020}.json", "\n".join(map(json.dumps, removals)))
    load(project, time=[2])
    assert all(file.exists() for file in others) and not stray.exists()
