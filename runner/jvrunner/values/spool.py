"""Batches that wait: the first in memory, the rest on disk."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import pyarrow as pa

__all__ = ["Spool"]

_IN_MEMORY_BYTES = 2**24


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="jvrunner-")  # noqa: SIM115 (see `close`)
        self._ends: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        return bool(self._ends)

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        start = 0
        for end in self._ends:
            self._file.seek(start)
            yield pa.ipc.open_stream(self._file.read(end - start)).read_next_batch()
            start = end

    def add(self, batch: pa.RecordBatch) -> None:
        self._file.seek(self._ends[-1] if self._ends else 0)
        with pa.ipc.new_stream(self._file, batch.schema) as stream:
            stream.write_batch(batch)
        self._ends.append(self._file.tell())

    def drain(self) -> Iterator[pa.RecordBatch]:
        """Each batch in order, after which the spool is empty."""
        yield from self
        self._ends = []

    def close(self) -> None:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            self._file.close()
