"""Files that are whole before anyone sees them."""

import os
import uuid
from pathlib import Path

import pyarrow as pa

from jvrunner import Staging, sync


class Scratch:
    """A folder where no reader looks. What a killed process left in its own is cleared away by the next."""

    def __init__(self, parent: Path) -> None:
        self._parent = parent
        self._staging: Staging | None = None
        self._files: list[Path] = []

    def write(self, content: bytes | pa.Buffer, name: str = "*") -> Path:
        """A file that would outlast a power cut. The star in its name is filled in to make it unique."""
        self._files.append(path := self._folder() / name.replace("*", uuid.uuid4().hex))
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
        if self._staging:
            self._staging.remove()
        self._staging = None

    def _folder(self) -> Path:
        # Someone may have deleted the measure, and this folder with it.
        if self._staging is None or not self._staging.folder.is_dir():
            self.close()
            self._staging = Staging(self._parent / "next")
        return self._staging.folder
