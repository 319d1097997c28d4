"""Batches that wait: the first in memory, the rest on disk."""

import tempfile
from collections.abc import Iterator
from typing import Self

import pyarrow as pa

_IN_MEMORY_BYTES = 2**24


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="jvrunner-")  # noqa: SIM115 (see `__exit__`)
        self._sizes: list[int] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def add(self, batch: pa.RecordBatch) -> None:
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as stream:
            stream.write_batch(batch)
        self._sizes.append(self._file.write(sink.getvalue()))

    def drain(self) -> Iterator[pa.RecordBatch]:
        """Each batch in order, after which the spool is empty."""
        sizes, self._sizes = self._sizes, []
        self._file.seek(0)
        for size in sizes:
            yield pa.ipc.open_stream(self._file.read(size)).read_next_batch()
        self._file.seek(0)
