"""A result as the bytes of a file, a piece at a time."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from jvrunner.rows import bytes_of, csv_lines, formulas_escaped
from jvrunner_processors.lake.query.parameters import Download
from jvrunner_processors.lake.query.result import Result, epoch_milliseconds

MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "parquet": "application/vnd.apache.parquet",
}
_CHUNK_BYTES = 2**20


def file_of(result: Result, download: Download) -> Iterator[bytes]:
    if download.format == "csv":
        return in_chunks(_csv(result, download))
    return in_chunks(_parquet(result) if download.format == "parquet" else result.json())


def in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def _csv(result: Result, download: Download) -> Iterator[bytes]:
    def records(columns: list[pa.Array]) -> bytes:
        if download.escape_formulas:
            columns = [formulas_escaped(column) if column.type == pa.string() else column for column in columns]
        return bytes_of(csv_lines(columns, end="\r\n"))

    yield records([pa.array([name]) for name in result.schema.names])
    for batch in result.batches():
        time, *rest = batch.columns
        yield records([time if download.time_format == "iso" else epoch_milliseconds(time), *rest])


def _parquet(result: Result) -> Iterator[bytes]:
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, result.schema) as writer:
        for batch in result.batches():
            writer.write(batch)
            yield sink.getvalue()
            # The writer counts its position itself, so the sink may start afresh.
            sink.seek(0)
            sink.truncate()
    yield sink.getvalue()
