"""The Parquet files of a folder."""

import fnmatch
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from gzip import GzipFile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from jvrunner import size_of, sync
from jvrunner.rows import as_type

_ROW_GROUP_BYTES = 2**24
_ROW_GROUP_BYTES_PER_COLUMN = 2**16
_DICTIONARY_BYTES = 2**17
"""A column with more distinct values than fit is written plainly. Trying on costs more than all other encoding."""


def parquet_writer(sink: Path | pa.OSFile | GzipFile, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(sink, schema, compression="snappy", dictionary_pagesize_limit=_DICTIONARY_BYTES)


def row_group_bytes(columns: int) -> int:
    return max(_ROW_GROUP_BYTES, columns * _ROW_GROUP_BYTES_PER_COLUMN)


def parts_in(folder: Path) -> list[str]:
    """The names of all that a reader would take, whoever wrote them. Readers go by the columns of the first."""
    # Each commit asks, and making a `Path` of each would take most of its time.
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208
    return sorted(fnmatch.filter(names, "[!._]*.parquet"))


def new_name() -> str:
    return f"part-{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(4)}.parquet"


def is_own(name: str) -> bool:
    return re.fullmatch(r"part-\d{8}T\d{12}Z-[0-9a-f]{8}\.parquet", name) is not None


def read_parts(paths: Iterable[Path]) -> Iterator[pa.RecordBatch]:
    for path in paths:
        with pq.ParquetFile(path) as file:
            yield from file.iter_batches()


def write_part(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with parquet_writer(path, schema) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += size_of(batch)
            if size >= row_group_bytes(len(schema)):
                writer.write_table(pa.Table.from_batches(group, schema))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group, schema))
    sync(path)


def widen_part(path: Path, schema: pa.Schema, scratch: Path) -> None:
    """Give it the columns of `schema`, with the same rows. Any that only it has stay."""
    with pq.ParquetFile(path) as file:
        own = file.schema_arrow
        wider = pa.schema([*schema, *(field for field in own if field.name not in schema.names)])
        if own.equals(wider):
            return
        write_part(scratch, wider, (_widened(batch, wider) for batch in file.iter_batches()))
    shutil.copymode(path, scratch)
    scratch.replace(path)


def _widened(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    given = dict(zip(batch.schema.names, batch.columns, strict=True))
    columns = [given.get(field.name, pa.nulls(batch.num_rows)) for field in schema]
    return pa.record_batch(list(map(as_type, columns, schema.types)), schema=schema)
