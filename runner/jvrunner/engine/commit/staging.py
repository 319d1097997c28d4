"""Hidden folders beside a target, where its next state is built."""

import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from jvrunner.addresses import S3Object
from jvrunner.diagnostics import Failure, shown_path
from jvrunner.engine.buckets import Upload
from jvrunner.engine.commit.errors import NotCommitted
from jvrunner.engine.commit.receipts import Receipts
from jvrunner.engine.commit.target import Target
from jvrunner.engine.failures import explain
from jvrunner.engine.summary import Written

_PREFIX = ".jvrunner-staging-"
_FLUSHED_BYTES = 2**24


class Staging:
    """A folder on the target's file system. It is locked while in use, so those of killed runs are known."""

    def __init__(self, target: Path) -> None:
        if target.exists() and not target.is_file():
            raise Failure(f"cannot write {shown_path(target)}: it is not a regular file")
        parent = target.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        # Holding the parent keeps others from taking a new folder, not locked yet, for a dead one.
        with locked(parent):
            for stale in parent.glob(f"{_PREFIX}*"):
                with suppress(OSError), locked(stale, wait=False):
                    shutil.rmtree(stale)
            self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
            self._held = ExitStack()
            self._held.enter_context(locked(self.folder))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._held.close()


class StagedFile(Target):
    """A file or an object that is replaced whole. Write to `stream`, and add what you wrote to `count`."""

    unit = "row"
    replaces_rows = True

    def __init__(self, path: Path | S3Object) -> None:
        self.path = path if isinstance(path, S3Object) else Path(path)
        self.count = 0
        self.remote = isinstance(path, S3Object)
        self.__flushed = 0
        self.__next = Upload(path) if isinstance(path, S3Object) else _NextFile(Path(path))

    def __str__(self) -> str:
        return shown_path(self.path)

    def identity(self) -> str:
        return self.path.resolve().as_uri() if isinstance(self.path, Path) else self.path.as_uri()

    def on_start(self) -> None:
        if isinstance(self.__next, Upload):
            self.__next.bucket.require()

    def exists(self) -> bool:
        """Whether there is something to replace."""
        return self.__next.replaces_something()

    @cached_property
    def stream(self) -> BinaryIO:
        return self.__next.open()

    def flush_early(self) -> None:
        """Start the disk on what has been written, which leaves little for the commit to wait for."""
        if not self.remote:
            self.__flushed = start_sync(Path(self.stream.name), self.__flushed)

    def finish(self) -> None:
        """Write whatever ends the file."""

    def prepare(self, receipts: Receipts) -> None:
        self.finish()
        self.stream.flush()
        self.__next.prepare(self.stream)

    def commit(self) -> Iterable[Written]:
        written = Written(str(self), self.count, address=self.path.as_uri(), unit=self.unit)
        self.__next.commit()
        self.abort()
        return [written]

    def abort(self) -> None:
        if stream := self.__dict__.pop("stream", None):
            with suppress(OSError):  # On a full disk, closing fails as the write did.
                stream.close()
        self.__next.abort()
        self.count = self.__flushed = 0


class _NextFile:
    """Is to a local file what an `Upload` is to an object."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._staging: Staging | None = None

    def replaces_something(self) -> bool:
        return self._path.exists()

    def open(self) -> BinaryIO:
        self._staging = Staging(self._path)
        return (self._staging.folder / "next").open("wb")

    def prepare(self, stream: BinaryIO) -> None:
        os.fsync(stream.fileno())
        if self._path.exists():
            old = self._path.stat()
            with suppress(PermissionError):  # Only root can give a file away, though its owner can choose the group.
                os.chown(stream.name, -1, old.st_gid)
                os.chown(stream.name, old.st_uid, -1)
            shutil.copymode(self._path, stream.name)

    def commit(self) -> None:
        assert self._staging
        try:
            stored = (self._staging.folder / "next").replace(self._path.resolve())
        except OSError as error:
            raise NotCommitted(explain(error)) from error
        sync(stored.parent)

    def abort(self) -> None:
        if self._staging:
            self._staging.remove()
        self._staging = None


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, last through a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_sync(path: Path, start: int) -> int:
    """Start the disk on a growing file's bytes from `start` on, once they are many. Returns the next `start`."""
    if sys.platform != "linux" or (end := path.stat().st_size) - start < _FLUSHED_BYTES:
        return start
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), start, end - start, os.POSIX_FADV_DONTNEED)
    return end


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Hold a folder or a file against other threads and processes. Without `wait` it may raise `BlockingIOError`."""
    how = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, how if wait else how | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
