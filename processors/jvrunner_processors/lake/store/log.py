"""The transaction log of a Delta table on a local disk.

The package deltalake shows a commit before it is synced, so a power cut can leave a table that nobody can
read, and its commit alone takes longer than a whole request may. The protocol is small enough to follow here.
"""

import json
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from jvrunner import Failure, sync
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.snapshot import Action, Snapshot, read_checkpoint

_ENTRY = re.compile(r"(\d{20})\.(json|checkpoint\.parquet)")


class Log:
    """Safe to share between threads. Any number of processes may each have their own."""

    def __init__(self, table: Path) -> None:
        self.table, self.folder = table, table / "_delta_log"
        self._snapshot = Snapshot(table)
        self._stamp: tuple[int, int] | None = None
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
        return [json.loads(line) for line in self._commit(version).read_bytes().splitlines() if line.strip()]

    def append(self, version: int, actions: list[Action], scratch: Scratch) -> None:
        """Commit for good. Raises `FileExistsError` if another writer has taken the version."""
        entry = scratch.write("".join(json.dumps(action) + "\n" for action in actions).encode())
        os.link(entry, self._commit(version))
        sync(self.folder)

    def entries(self) -> tuple[list[int], list[int]]:
        """The versions that have a commit, and those that have a checkpoint, each in order."""
        try:
            found = sorted(match.groups() for name in os.listdir(self.folder) if (match := _ENTRY.fullmatch(name)))  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            found = []
        return [int(n) for n, kind in found if kind == "json"], [int(n) for n, kind in found if kind != "json"]

    def write_checkpoint(self, snapshot: Snapshot, scratch: Scratch) -> None:
        content, size = snapshot.checkpoint()
        scratch.replace(self._checkpoint(snapshot.version), content)
        pointer = json.dumps({"version": snapshot.version, "size": size})
        scratch.replace(self.folder / "_last_checkpoint", pointer.encode())

    def forget_before(self, version: int) -> None:
        """Drop the entries that are not needed to read `version` and later ones."""
        commits, checkpoints = self.entries()
        start = max((each for each in checkpoints if each <= version), default=0)
        for versions, path_of in ((commits, self._commit), (checkpoints, self._checkpoint)):
            for each in versions:
                if each < start:
                    path_of(each).unlink(missing_ok=True)

    def _loaded(self) -> Snapshot:
        commits, checkpoints = self.entries()
        snapshot = Snapshot(self.table)
        if checkpoints:
            snapshot = snapshot.after(read_checkpoint(self._checkpoint(checkpoints[-1])), checkpoints[-1])
        snapshot = self._replayed(snapshot)
        if commits and snapshot.version < commits[-1]:
            raise Failure(f"its log lacks {self._commit(snapshot.version + 1).name}")
        return snapshot

    def _replayed(self, snapshot: Snapshot) -> Snapshot:
        with suppress(FileNotFoundError):
            while True:
                snapshot = snapshot.after(self.actions(snapshot.version + 1), snapshot.version + 1)
        return snapshot

    def _keep(self, snapshot: Snapshot) -> Snapshot:
        if snapshot is not self._snapshot:
            self._snapshot, self._stamp = snapshot, self._stamp_of(snapshot.version)
        return snapshot

    def _stamp_of(self, version: int) -> tuple[int, int] | None:
        """Tells a commit from its namesake in a table that was deleted and made anew."""
        with suppress(FileNotFoundError, NotADirectoryError):
            status = self._commit(version).stat()
            return status.st_ino, status.st_mtime_ns
        return None

    def _commit(self, version: int) -> Path:
        return self.folder / f"{version:020}.json"

    def _checkpoint(self, version: int) -> Path:
        return self.folder / f"{version:020}.checkpoint.parquet"
