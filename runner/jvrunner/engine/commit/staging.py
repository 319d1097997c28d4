"""Hidden folders beside a target, where its next state is built."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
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
_SYNCED_BYTES = 2**24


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


class EarlySync:
    """Syncs a growing file now and then, in a thread, which leaves little for the commit to wait for."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[None] | None = None

    def has_grown(self) -> None:
        if self._running and not self._running.done():
            return
        self.wait()
        if (size := self._path.stat().st_size) - self._size >= _SYNCED_BYTES:
            self._running, self._size = self._thread.submit(sync, self._path), size

    def wait(self) -> None:
        """Raises the error of a sync, since the system may tell it only once."""
        if self._running:
            self._running.result()

    def close(self) -> None:
        self._thread.shutdown()


class StagedFile(Target):
    """A file or an object that is replaced whole. Write to `stream`, and add what you wrote to `count`."""

    unit = "row"
    replaces_rows = True

    def __init__(self, path: Path | S3Object) -> None:
        self.path = path if isinstance(path, S3Object) else Path(path)
        self.count = 0
        self.remote = isinstance(path, S3Object)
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
        if isinstance(self.__next, _NextFile) and self.__next.early_sync:
            self.__next.early_sync.has_grown()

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
        self.count = 0


class _NextFile:
    """Is to a local file what an `Upload` is to an object."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._staging: Staging | None = None
        self.early_sync: EarlySync | None = None

    def replaces_something(self) -> bool:
        return self._path.exists()

    def open(self) -> BinaryIO:
        self._staging = Staging(self._path)
        self.early_sync = EarlySync(self._staging.folder / "next")
        return (self._staging.folder / "next").open("wb")

    def prepare(self, stream: BinaryIO) -> None:
        assert self.early_sync
        os.fsync(stream.fileno())
        self.early_sync.wait()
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
        if self.early_sync:
            self.early_sync.close()
        if self._staging:
            self._staging.remove()
        self._staging = self.early_sync = None


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, last through a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
