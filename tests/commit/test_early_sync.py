"""A large file goes to the disk while it grows, so that the commit has little to wait for."""

import errno
import os

import pytest

from jvrunner import EarlySync, StagedFile


def test_a_file_is_synced_only_once_it_has_grown_much(tmp_path, monkeypatch):
    synced, early = [], EarlySync(tmp_path / "file")
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size >> 20))
    with (tmp_path / "file").open("wb") as file:
        for megabytes in (10, 20, 30, 45):
            file.truncate(megabytes << 20)
            early.has_grown()
            early.wait()
    early.close()
    assert synced == [20, 45]


def test_an_error_that_only_an_early_sync_meets_stops_the_commit(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr("jvrunner.engine.commit.staging.sync", fail)
    target = StagedFile(tmp_path / "file")
    target.stream.truncate(20 << 20)
    target.flush_early()
    with pytest.raises(OSError, match="Input/output"):
        target.prepare({})
    target.abort()
    assert not list(tmp_path.iterdir())
