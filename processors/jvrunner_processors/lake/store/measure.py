"""One measure's folder, and the one way in which it changes."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from jvrunner import Failure, sync
from jvrunner_processors.lake.store.disk import Scratch, locked
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.log import Log
from jvrunner_processors.lake.store.parts import PART_NAME, Part
from jvrunner_processors.lake.store.snapshot import PROTOCOL, Action, Snapshot
from jvrunner_processors.lake.store.times import now

NAME = re.compile(r"\w[\w .-]{0,99}")
RECEIPTS = "jvrunner.receipts"


@dataclass(frozen=True)
class Change:
    operation: str
    """In Delta's words: WRITE, DELETE, or OPTIMIZE, which changes no row."""
    layout: Layout
    added: Sequence[Part] = ()
    removed: Sequence[Part] = ()
    receipts: Collection[str] = ()

    def actions(self, snapshot: Snapshot) -> Iterator[Action]:
        moment, changes_data = now() // 1000, self.operation != "OPTIMIZE"
        info = {"timestamp": moment, "operation": self.operation, "operationParameters": {}, "engineInfo": "jvrunner"}
        yield {"commitInfo": info | ({RECEIPTS: sorted(self.receipts)} if self.receipts else {})}
        if snapshot.layout is None:
            yield {"protocol": PROTOCOL}
        if snapshot.layout != self.layout:
            yield {"metaData": self.layout.to_metadata(snapshot.metadata)}
        for part in self.removed:
            yield {"remove": {"path": part.action["path"], "deletionTimestamp": moment, "dataChange": changes_data}}
        for part in self.added:
            yield {"add": {**part.action, "dataChange": changes_data}}


class Measure:
    def __init__(self, lake: Path, name: str) -> None:
        if not NAME.fullmatch(name):
            raise Failure(f'"{name}" cannot be the name of a measure')
        self.name, self.folder = name, lake / name
        self.private = self.folder / "_jvrunner"
        """Other tools pass over folders whose names start with an underscore."""
        self.log = Log(self.folder)

    def scratch(self) -> Scratch:
        return Scratch(self.private / "staging")

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The latest snapshot. None of its files is deleted within the block."""
        with locked(self.log.folder, shared=True) if self.log.folder.exists() else nullcontext():
            yield self.log.latest()

    def commit(self, change_to: Callable[[Snapshot], Change | None], scratch: Scratch) -> None:
        """Make the change that is right for the latest snapshot, if there is one, and make it last."""
        with locked(self.folder):
            while change := change_to(snapshot := self.log.latest()):
                self._bring_in(change, snapshot)
                # Other tools know nothing of the lock, so one of them may still come first.
                with suppress(FileExistsError):
                    self.log.append(snapshot.version + 1, list(change.actions(snapshot)), scratch)
                    return

    def sweep(self, grace_seconds: float) -> None:
        """Delete the files that have been out of use for that long. Raises `BlockingIOError` during a query."""
        with locked(self.folder), locked(self.log.folder, wait=False):
            in_use, deadline = self.log.latest().parts, now() / 1e6 - grace_seconds
        for file in self.folder.glob(PART_NAME):
            if file.name not in in_use and file.stat().st_mtime < deadline:
                file.unlink()

    def _bring_in(self, change: Change, snapshot: Snapshot) -> None:
        if snapshot.layout is None:
            self.log.folder.mkdir(exist_ok=True)
            for folder in self.folder.parents[:2]:
                sync(folder)
        # A sweep tells from this time that a file is too new for it, or how long ago it was replaced.
        moment = now() / 1e6
        for part in (*change.added, *change.removed):
            with suppress(PermissionError):
                os.utime(part.path, (moment, moment))
        for part in change.added:
            with suppress(FileExistsError):
                os.link(part.path, self.folder / part.path.name)
        sync(self.folder)
