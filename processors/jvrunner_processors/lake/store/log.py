"""The transaction log of a Delta table on a local disk.

The package deltalake shows a commit before it is synced, so a power cut can leave a table that nobody can
read, and its commit alone takes longer than a whole request may. The protocol is small enough to follow here.
"""

import json
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner_processors.lake.store.checkpoints import TOMBSTONE, checkpoint_of, read_actions, read_tombstones
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.snapshot import Action, Snapshot

_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\.parquet)")
_RECENT_COMMITS = 128
_SMALL_COMMIT_BYTES = 2**14


class Entries(NamedTuple):
    """Versions, in order."""

    commits: list[int]
    checkpoints: list[int]


class Log:
    """Safe to share between threads. Any number of processes may each have their own."""

    def __init__(self, table: Path) -> None:
        self.table, self.folder = table, table / "_delta_log"
        self._snapshot = Snapshot(table)
        self._stamp: tuple[int, int] | None = None
        self._recent: dict[int, list[Action]] = {}
        """The newest small commits, which are read again for their receipts and their tombstones."""
        self._reading = threading.Lock()

    def latest(self) -> Snapshot:
        """When nothing has changed, this costs two system calls."""
        with self._reading:
            if self._stamp is not None:
                snapshot = self._replayed(self._snapshot)
                # Entries are dropped oldest first. So if ours is still there, the missing one is yet to be written.
                if self._stamp == self._stamp_of(self._snapshot.version):
                    return self._keep(snapshot)
            return self._keep(self._loaded())

    def actions(self, version: int) -> list[Action]:
        return self._recent.get(version) or _parsed(self._read(version))

    def entries(self) -> Entries:
        try:
            found = sorted(match.groups() for name in os.listdir(self.folder) if (match := _ENTRY.fullmatch(name)))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            found = []
        commits = [int(version) for version, kind in found if kind == "json"]
        return Entries(commits, checkpoints=[int(version) for version, kind in found if kind != "json"])

    def tombstones(self, snapshot: Snapshot) -> pa.StructArray:
        """The "remove" actions of the files that it no longer has."""
        start = max((each for each in self.entries().checkpoints if each <= snapshot.version), default=-1)
        recent = {}
        for version in range(start + 1, snapshot.version + 1):
            for removal in (action["remove"] for action in self.actions(version) if action.get("remove")):
                timestamp = removal.get("deletionTimestamp") or self.commit_file(version).stat().st_mtime_ns // 10**6
                recent[removal["path"]] = {**removal, "deletionTimestamp": timestamp, "dataChange": False}
        tombstones = pa.array([each for path, each in recent.items() if path not in snapshot.parts], TOMBSTONE)
        if start < 0:
            return tombstones
        earlier = read_tombstones(self._checkpoint(start))
        outdated = pc.is_in(earlier.field("path"), pa.array([*recent, *snapshot.parts], pa.string()))
        return pa.concat_arrays([earlier.filter(pc.invert(outdated)), tombstones])

    def write_checkpoint(self, snapshot: Snapshot, tombstones: pa.StructArray, scratch: Scratch) -> None:
        content, size = checkpoint_of(snapshot, tombstones)
        scratch.replace(self._checkpoint(snapshot.version), content)
        pointer = json.dumps({"version": snapshot.version, "size": size})
        scratch.replace(self.folder / "_last_checkpoint", pointer.encode())

    def forget_before(self, version: int, least_age_seconds: float) -> None:
        """Drop the entries of at least that age which are not needed to read `version` and later ones."""
        commits, checkpoints = self.entries()
        deadline = time.time() - least_age_seconds
        starts = [each for each in checkpoints if each <= version]
        start = max((each for each in starts if self._checkpoint(each).stat().st_mtime <= deadline), default=0)
        for versions, path_of in ((commits, self.commit_file), (checkpoints, self._checkpoint)):
            for each in versions:
                if each < start:
                    path_of(each).unlink(missing_ok=True)

    def commit_file(self, version: int) -> Path:
        return Path(self._commit_name(version))

    def _commit_name(self, version: int) -> str:
        """Each query and each commit looks at the log, and making a `Path` takes longer than the look."""
        return f"{self.folder}/{version:020}.json"

    def _read(self, version: int) -> bytes:
        with open(self._commit_name(version), "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def _loaded(self) -> Snapshot:
        self._recent = {}
        commits, checkpoints = self.entries()
        snapshot = Snapshot(self.table)
        if checkpoints:
            snapshot = snapshot.after(read_actions(self._checkpoint(checkpoints[-1])), checkpoints[-1])
        snapshot = self._replayed(snapshot)
        if commits and snapshot.version < commits[-1]:
            raise Failure(f"its log lacks {self.commit_file(snapshot.version + 1).name}")
        return snapshot

    def _replayed(self, snapshot: Snapshot) -> Snapshot:
        with suppress(FileNotFoundError):
            while True:
                text = self._read(version := snapshot.version + 1)
                snapshot = snapshot.after(actions := _parsed(text), version)
                self._recent.pop(version - _RECENT_COMMITS, None)
                if len(text) <= _SMALL_COMMIT_BYTES:
                    self._recent[version] = actions
        return snapshot

    def _keep(self, snapshot: Snapshot) -> Snapshot:
        if snapshot is not self._snapshot:
            self._snapshot, self._stamp = snapshot, self._stamp_of(snapshot.version)
        return snapshot

    def _stamp_of(self, version: int) -> tuple[int, int] | None:
        """Tells a commit from one of the same version in a table that was deleted and created again."""
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(self._commit_name(version))  # noqa: PTH116
            return status.st_ino, status.st_mtime_ns
        return None

    def _checkpoint(self, version: int) -> Path:
        return self.folder / f"{version:020}.checkpoint.parquet"


def _parsed(commit: bytes) -> list[Action]:
    return [json.loads(line) for line in commit.splitlines() if line.strip()]
