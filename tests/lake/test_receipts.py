"""What a measure remembers of the transactions that it has stored."""

import shutil
import time
from pathlib import Path

import pytest
from deltalake import DeltaTable

from jvrunner import Receipts, Unavailable
from jvrunner_processors.lake.store import receipts
from jvrunner_processors.lake.store.log import Log
from lake.lakes import commit, rows, target


def stored(project, key=()):
    with target(project / "lake", key) as into:
        return into.stored_receipts()


def test_receipts_keep_their_notes_also_without_rows(project, hasty):
    notes = {f"r\n{n}": f"ü{n}" if n % 2 else "" for n in range(50)}
    with target(project / "lake") as into:
        for key, note in notes.items():
            commit(into, Receipts({key: note}, "source"))
        assert into.stored_receipts(["r\n3", "other"]) == {"r\n3": "ü3"}
    assert stored(project) == notes
    assert rows(project) == []


def test_a_look_up_reads_only_the_commits_since_the_last(project, monkeypatch):
    monkeypatch.setattr("jvrunner_processors.lake.store.upkeep.Upkeep.nudge", lambda _: None)
    with target(project / "lake") as ours, target(project / "lake") as theirs:
        for n in range(20):
            commit(theirs, [f"r{n}"])
        assert ours.stored_receipts(["new"]) == {}
        commit(theirs, ["new"])
        read, actions = set(), Log.actions
        monkeypatch.setattr(Log, "actions", lambda log, version: read.add(version) or actions(log, version))
        assert ours.stored_receipts(["new", "r0"]) == {"new": "", "r0": ""}
    assert min(read) == 20


def test_taking_in_a_receipt_does_not_go_through_the_others():
    index = receipts.Index([Receipts(dict.fromkeys(map(str, range(20_000)), ""))])
    began = time.thread_time()
    for n in range(1000):
        index.add(Receipts({f"new{n}": ""}))
    assert time.thread_time() - began < 0.5


def test_a_run_that_was_idle_learns_of_what_the_log_has_forgotten_since(project, hasty):
    with target(project / "lake") as idle:
        commit(idle, ["first"])
        assert idle.stored_receipts() == {"first": ""}
        for run in range(3):
            with target(project / "lake") as busy:
                for n in range(25 * run, 25 * run + 25):
                    commit(busy, [str(n)])
        assert not (project / f"lake/m/_delta_log/{1:020}.json").exists()
        assert set(idle.stored_receipts()) == {"first", *map(str, range(75))}


def test_a_busy_source_evicts_only_its_own(project, hasty, monkeypatch):
    monkeypatch.setattr(receipts, "KEPT_RECEIPTS", 20)
    with target(project / "lake") as into:
        commit(into, Receipts({"rare": "note"}, "quiet"))
        for n in range(0, 1000, 10):
            commit(into, Receipts(dict.fromkeys(map(str, range(n, n + 10)), ""), "busy"))
            in_memory = into.stored_receipts()
    for found in (in_memory, stored(project)):
        assert found.keys() >= {"rare", *map(str, range(980, 1000))}
        assert len(found) <= 31
    assert (project / "lake/m/_jvrunner/receipts.jsonl").stat().st_size < 1500


@pytest.mark.parametrize("deleted", ["lake", "lake/m/_delta_log"])
def test_a_measure_that_is_deleted_has_none_any_more(project, deleted):
    with target(project / "lake") as into:
        commit(into, ["a"], time=[1], v=[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("jvrunner_processors.lake.store.upkeep.Upkeep.nudge", lambda _: None)
        with target(project / "lake") as into:
            commit(into, ["b"], time=[2])
            assert set(into.stored_receipts()) == {"a", "b"}
            shutil.rmtree(project / deleted)
            assert into.stored_receipts(["a"]) == {}
            for key in "cde":
                commit(into, [key], time=[3], v=[key])
            assert set(into.stored_receipts()) == set("cde")
    assert rows(project) == [[3, "c"], [3, "d"], [3, "e"]]


def test_two_runs_that_find_no_measure_do_not_both_store_a_receipt(project):
    with target(project / "lake") as slow, target(project / "lake") as quick:
        slow.acquire_lock(1)
        assert slow.stored_receipts(["a"]) == {}
        commit(quick, ["a"], time=[1])
        with pytest.raises(Unavailable):
            slow.prepare(Receipts({"a": ""}))
        slow.abort()


def test_they_outlast_a_line_that_was_cut_short_and_another_tools_cleaning(project):
    for key in "abc":
        with target(project / "lake") as into:
            commit(into, [key], time=[1])
        with (project / "lake/m/_jvrunner/receipts.jsonl").open("a") as file:
            file.write('{"source": "", "no')
    table = DeltaTable(project / "lake/m")
    table.alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    table.create_checkpoint()
    table.cleanup_metadata()
    assert not (project / f"lake/m/_delta_log/{0:020}.json").exists()
    assert set(stored(project)) == set("abc")


def test_a_measure_of_the_first_release_opens_with_its_receipts(project):
    shutil.copytree(Path(__file__).with_name("format-1"), project / "lake")
    assert rows(project) == [[n, "a", n / 2] for n in range(4)]
    with target(project / "lake", key=("time",)) as into:
        assert into.stored_receipts() == dict.fromkeys(["r0", "r1", "r2", "r3"], "")
        commit(into, ["r4"], time=[0], sensor=["b"], v=[7])
    assert rows(project)[0] == [0, "b", 7.0]
    assert sorted(stored(project, ("time",))) == ["r0", "r1", "r2", "r3", "r4"]
