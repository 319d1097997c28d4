"""One measure's folder, and the locks by which its writers and readers get along."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from jvrunner import Failure, Unavailable, locked
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.log import Log
from jvrunner_processors.lake.store.snapshot import Snapshot

NAME = re.compile(r"\w[\w .-]{0,99}")
_RETRY_SECONDS = 0.002


def folder_of(lake: Path, name: str) -> Path:
    """The same path, however the lake is spelled."""
    if not NAME.fullmatch(name):
        raise Failure(f'"{name}" cannot be the name of a measure')
    return (lake / name).resolve()


class Measure:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder = folder.name, folder
        self.private = folder / "_jvrunner"
        """Other tools pass over folders whose names start with an underscore."""
        self.receipts_file = self.private / "receipts.jsonl"
        self.log = Log(folder)

    def scratch(self) -> Scratch:
        return Scratch(self.private / "staging")

    @contextmanager
    def writing(self, seconds: float = 5) -> Iterator[None]:
        """Keeps other loaders out. Other tools know nothing of this lock."""
        deadline = time.monotonic() + seconds
        with ExitStack() as held:
            while True:
                with suppress(BlockingIOError):
                    held.enter_context(locked(self.folder, wait=False))
                    break
                if time.monotonic() >= deadline:
                    raise Unavailable(f"another run has kept it locked for {seconds:g} seconds")
                time.sleep(_RETRY_SECONDS)
            yield

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The latest snapshot. None of its files is deleted within the block, which holds a lock on its commit."""
        snapshot = self.log.latest()
        while True:
            with ExitStack() as held:
                with suppress(FileNotFoundError, NotADirectoryError):
                    held.enter_context(locked(self.log.commit_file(snapshot.version), shared=True))
                # Only a later commit can replace its files. If there is none yet, whoever sweeps them sees the lock.
                pinned, snapshot = snapshot, self.log.latest()
                if snapshot.version == pinned.version:
                    yield snapshot
                    return

    def versions_being_read(self, before: int) -> list[int]:
        versions = []
        for version in self.log.entries().commits:
            if version >= before:
                break
            try:
                with suppress(FileNotFoundError), locked(self.log.commit_file(version), wait=False):
                    pass
            except BlockingIOError:
                versions.append(version)
        return versions
