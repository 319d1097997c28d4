"""A staged file of text."""

import os
import sys
import zlib
from pathlib import Path

import pyarrow as pa

from jvrunner.addresses import S3Object
from jvrunner.engine.commit.staging import StagedFile

__all__ = ["TextFile"]

_GZIP = 16 + zlib.MAX_WBITS
_FLUSHED_BYTES = 2**24


class TextFile(StagedFile):
    """What is given to `write` is compressed if the file's name ends in `.gz`."""

    def __init__(self, path: Path | S3Object) -> None:
        super().__init__(path)
        self._packer = zlib.compressobj(wbits=_GZIP) if path.suffix.lower() == ".gz" else None
        self._flushed = 0

    def write(self, data: bytes | pa.Buffer) -> None:
        self.stream.write(self._packer.compress(data) if self._packer else data)
        if (
            sys.platform == "linux"
            and not self.remote
            and (end := self.stream.tell()) - self._flushed >= _FLUSHED_BYTES
        ):
            # This starts the disk on them now, which leaves little for the commit to wait for.
            os.posix_fadvise(self.stream.fileno(), self._flushed, end - self._flushed, os.POSIX_FADV_DONTNEED)
            self._flushed = end

    def finish(self) -> None:
        if self._packer:
            self.stream.write(self._packer.flush())
