"""Hidden folders beside a target, where its next state is built."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from jvrunner.diagnostics import Failure, shown_path
from jvrunner.engine.summary import Written
from jvrunner.engine.target import Target

_PREFIX = ".jvrunner-staging-"


class Staging:
    """A folder on the target's file system. It is locked while in use, so those of killed runs are known."""

    def __init__(self, target: Path) -> None:
        if target.exists() and not target.is_file():
            raise Failure(f"cannot write {shown_path(target)}: it is not a regular file")
        parent = target.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        # Holding the parent keeps others from taking a new folder, not locked yet, for a dead one.
        guard = _lock(parent, fcntl.LOCK_EX)
        try:
            for stale in parent.glob(f"{_PREFIX}*"):
                with suppress(OSError):
                    os.close(_lock(stale, fcntl.LOCK_EX | fcntl.LOCK_NB))
                    shutil.rmtree(stale)
            self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            self._lock = _lock(self.folder, fcntl.LOCK_EX)
        finally:
            os.close(guard)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)


class StagedFile(Target):
    """A file that is replaced whole. Write to `stream`, and add what you wrote to `count`."""

    unit = "row"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0
        self._staging_folder: Staging | None = None

    def __str__(self) -> str:
        return shown_path(self.path)

    @cached_property
    def stream(self) -> BinaryIO:
        self._staging_folder = Staging(self.path)
        return (self._staging_folder.folder / "next").open("wb")

    def finish(self) -> None:
        """Write whatever ends the file."""

    def prepare(self, receipts: Collection[str]) -> None:
        self.finish()
        self.stream.flush()
        os.fsync(self.stream.fileno())
        if self.path.exists():
            shutil.copymode(self.path, self.stream.name)

    def commit(self) -> Iterable[Written]:
        written = Written(str(self), self.count, address=self.path.as_uri(), unit=self.unit)
        sync(Path(self.stream.name).replace(self.path.resolve()).parent)
        self.abort()
        return [written]

    def abort(self) -> None:
        if stream := self.__dict__.pop("stream", None):
            with suppress(OSError):  # On a full disk, closing fails as the write did.
                stream.close()
        if self._staging_folder:
            self._staging_folder.remove()
        self._staging_folder, self.count = None, 0


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, last through a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _lock(folder: Path, how: int) -> int:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
