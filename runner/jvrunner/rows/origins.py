"""Where each row of a batch came from. It travels in the batch's metadata, so no loader sees a column."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.written import taken

_SOURCE, _FIRST_LINE, _LINES = b"jvrunner.source", b"jvrunner.first-line", b"jvrunner.lines"
_RECORDS_AT = b"jvrunner.records-at"


def traced(batch: pa.RecordBatch, source: str, lines: int | pa.Array) -> pa.RecordBatch:
    """`batch` with its origin. `lines` is the line of each row, or of the first if they follow each other."""
    metadata = {key: value for key, value in (batch.schema.metadata or {}).items() if key not in (_FIRST_LINE, _LINES)}
    metadata[_SOURCE] = source.encode(errors="replace")
    if isinstance(lines, int):
        metadata[_FIRST_LINE] = b"%d %d" % (lines, batch.num_rows)
    elif len(lines):
        numbers = lines.cast(pa.int64())
        metadata[_LINES] = numbers.buffers()[1].slice(8 * numbers.offset, 8 * len(numbers)).to_pybytes()
    return batch.replace_schema_metadata(metadata)


def traced_like(batch: pa.RecordBatch, original: pa.RecordBatch) -> pa.RecordBatch:
    """`batch`, which has a row for each row of `original`, with the origin of that."""
    return batch.replace_schema_metadata(original.schema.metadata)


def found_at(items: Iterable[Any], keys: tuple[str, ...]) -> Iterator[Any]:
    """The items, each batch with the keys that lead to its records in a document of JSON."""
    for item in items:
        if isinstance(item, pa.RecordBatch):
            item = item.replace_schema_metadata((item.schema.metadata or {}) | {_RECORDS_AT: json.dumps(keys)})
        yield item


def records_at(batch: pa.RecordBatch) -> tuple[str, ...] | None:
    keys = (batch.schema.metadata or {}).get(_RECORDS_AT)
    return None if keys is None else tuple(json.loads(keys))


def source_of(batch: pa.RecordBatch) -> str:
    source: bytes = (batch.schema.metadata or {}).get(_SOURCE, b"")
    return source.decode()


def first_line(batch: pa.RecordBatch) -> int | None:
    """That of the first row, if it is known that the others follow line by line."""
    if not (noted := (batch.schema.metadata or {}).get(_FIRST_LINE)):
        return None
    first, traced_rows = map(int, noted.split())
    # A slice or a filter keeps the metadata, though not the rows that it was about.
    return first if traced_rows == batch.num_rows else None


def lines_of(batch: pa.RecordBatch) -> pa.Array:
    """The source line of each row; nulls where that is not known."""
    metadata, count = batch.schema.metadata or {}, batch.num_rows
    if (first := first_line(batch)) is not None:
        return pa.arange(first, first + count)
    if count and len(metadata.get(_LINES, b"")) == 8 * count:
        return pa.Array.from_buffers(pa.int64(), count, [None, pa.py_buffer(metadata[_LINES])])
    return pa.nulls(count, pa.int64())


def select(batch: pa.RecordBatch, wanted: pa.Array) -> pa.RecordBatch:
    """The rows where `wanted` is true, with their origin."""
    if wanted.true_count == len(wanted):
        return batch
    indices = pc.indices_nonzero(wanted)
    chosen, lines = taken(batch, indices), lines_of(batch)
    return chosen if lines.null_count else traced(chosen, source_of(batch), lines.take(indices))
