"""Holds back the rows of one file until all of it has been read, so that it is sent wholly or not at all."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.rows import lines_of, select, with_empty_parents
from jvrunner.values.spool import Spool

_BURST_ITEMS, _BURST_BYTES = 256, 2**20


class Held:
    """Of a file that has grown, it keeps only the rows below the line `after`."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._emptying: list[pa.RecordBatch] = []
        self._first: list[pa.RecordBatch] = []
        """It stays in memory, as it is all that most files have."""
        self._rejections: list[Rejection] = []
        self.headers: list[list[str]] = []
        self.after = self.rows = self.earlier_rows = self.last_sent_line = self.last_rejected_line = 0

    def __iter__(self) -> Iterator[Any]:
        yield from self._rejections
        yield from self._emptying
        yield from self._first
        yield from self._spool

    def take(self, items: Iterable[Any]) -> None:
        for item in items:
            if isinstance(item, Rejection):
                self._take_rejection(item)
            else:
                self._take_rows(item)

    def replace_group(self, group: pa.RecordBatch) -> None:
        """Tells jvm:replaceBy which earlier rows to drop, since none of the new ones may reach the loader."""
        blank = next(iter(self._first), group).slice(0, 0).replace_schema_metadata(None)
        self._emptying = [with_empty_parents(blank, group)]

    def _take_rows(self, batch: pa.RecordBatch) -> None:
        self.last_sent_line = max(self.last_sent_line, self._last_line(batch))
        new = select(batch, self._is_new(batch)) if self.after else batch
        self.rows += batch.num_rows
        self.earlier_rows += batch.num_rows - new.num_rows
        if batch.schema.names not in self.headers:
            self.headers.append(batch.schema.names)
        if self._first:
            self._spool.add(new)
        else:
            self._first = [new]

    def _take_rejection(self, rejection: Rejection) -> None:
        self.last_rejected_line = max(self.last_rejected_line, self._last_line(rejection.rows))
        is_new = self._is_new(rejection.rows)
        if is_new.true_count:
            self._rejections.append(rejection.select(is_new))

    def _is_new(self, batch: pa.RecordBatch) -> pa.Array:
        return pc.greater(lines_of(batch), self.after).fill_null(True)

    def _last_line(self, batch: pa.RecordBatch) -> int:
        return int(pc.max(lines_of(batch)).as_py() or 0)


def in_bursts(items: Iterable[Any]) -> Iterator[Any]:
    """Small files are read quicker in a row than by turns with the threads that store them."""
    burst, size = [], 0
    try:
        for item in items:
            burst.append(item)
            size += (item.rows if isinstance(item, Rejection) else item).get_total_buffer_size()
            if len(burst) == _BURST_ITEMS or size >= _BURST_BYTES:
                yield from burst
                burst, size = [], 0
    except Exception:
        yield from burst  # Its rejections may explain the failure.
        raise
    yield from burst
