"""Files that are whole before anyone sees them, and locks that end with their holder."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from jvrunner import Staging, sync


class Scratch:
    """A folder where no reader looks. What a killed process left in its own is cleared away by the next."""

    def __init__(self, parent: Path) -> None:
        self._staging = Staging(parent / "next")
        self._files: list[Path] = []

    def write(self, content: bytes | pa.Buffer, name: str = "*") -> Path:
        """A file that would outlast a power cut. The star in its name is filled in to make it unique."""
        self._files.append(path := self._staging.folder / name.replace("*", uuid.uuid4().hex))
        with path.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        return path

    def replace(self, path: Path, content: bytes | pa.Buffer) -> None:
        self.write(content).replace(path)
        sync(path.parent)

    def clear(self) -> None:
        while self._files:
            self._files.pop().unlink(missing_ok=True)

    def close(self) -> None:
        self._staging.remove()


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Holds between threads as between processes. Raises `BlockingIOError` rather than wait, if so asked."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)
