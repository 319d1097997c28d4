"""A large file goes to the disk while it grows, so that the commit has little to wait for."""

import os
import sys

import pytest

from jvrunner import start_sync


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux is asked to")
def test_each_byte_is_handed_to_the_disk_once_and_only_with_many_others(tmp_path, monkeypatch):
    ranges, start = [], 0
    monkeypatch.setattr(os, "posix_fadvise", lambda _, start, length, __: ranges.append((start >> 20, length >> 20)))
    with (tmp_path / "file").open("wb") as file:
        for megabytes in (10, 20, 30, 45):
            file.truncate(megabytes << 20)
            start = start_sync(tmp_path / "file", start)
    assert ranges == [(0, 20), (20, 25)]
