"""A staged file of text."""

import zlib
from pathlib import Path

import pyarrow as pa

from jvrunner.addresses import S3Object
from jvrunner.engine.commit.staging import StagedFile

__all__ = ["TextFile"]

_GZIP = 16 + zlib.MAX_WBITS


class TextFile(StagedFile):
    """What is given to `write` is compressed if the file's name ends in `.gz`."""

    def __init__(self, path: Path | S3Object) -> None:
        super().__init__(path)
        self._packer = zlib.compressobj(wbits=_GZIP) if path.suffix.lower() == ".gz" else None

    def write(self, data: bytes | pa.Buffer) -> None:
        self.stream.write(self._packer.compress(data) if self._packer else data)
        self.flush_early()

    def finish(self) -> None:
        if self._packer:
            self.stream.write(self._packer.flush())
