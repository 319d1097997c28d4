"""Reads a Parquet file as batches."""

from collections.abc import Collection, Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from jvrunner import Failure
from jvrunner.formats.arrow_input import screened
from jvrunner.formats.faults import Faults
from jvrunner.formats.parquet_types import spelled, spellers
from jvrunner.formats.pieces import on_disk
from jvrunner.rows import at_least_empty, traced

_BATCH_ROWS, _SAMPLE_ROWS = 2**15, 64
_BATCH_BYTES, _BUFFER_BYTES = 2**23, 2**16


def parquet_batches(name: str, chunks: Iterator[bytes], wanted: Collection[str] | None) -> Iterator[Any]:
    """Record batches and `Rejection`s. `wanted` is as for `spellers`."""
    with on_disk(chunks) as file:
        try:
            yield from screened(_batches(name, file, wanted))
        except (pa.ArrowException, OSError) as error:
            raise Failure(f"{name} is not a sound Parquet file: {error}") from None


def _batches(name: str, file: IO[bytes], wanted: Collection[str] | None) -> Iterator[Any]:
    """Spark's and Hive's INT96 holds any year in nanoseconds. Arrow's unit holds either, and drops the rest unseen."""
    # By default Arrow reads ahead, and holds the bytes of a whole row group or more.
    coarse = ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES, coerce_int96_timestamp_unit="us")
    fine = ParquetFile(file, pre_buffer=False, buffer_size=_BUFFER_BYTES, metadata=coarse.metadata)
    size = _batch_rows(coarse)
    as_text = spellers(name, coarse, wanted)
    fields = zip(coarse.schema_arrow, fine.schema_arrow, strict=True)
    int96 = [one.name for one, other in fields if one.type != other.type]
    has_nanoseconds, has_far_years = _survey(coarse, fine, int96) if int96 else (False, False)
    parquet, row = fine if has_nanoseconds and not has_far_years else coarse, 1
    nanoseconds = fine.iter_batches(size, columns=int96) if has_nanoseconds and has_far_years else None
    for batch in at_least_empty(parquet.iter_batches(size), parquet.schema_arrow):
        rows = traced(spelled(batch, as_text), name, row)
        row += batch.num_rows
        yield from [rows] if nanoseconds is None else _without_cut(rows, next(nanoseconds))


def _batch_rows(parquet: ParquetFile) -> int:
    """Fewer where rows are long or wide. The sizes in the footer count a repeated value only once."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    sizes: list[int] = [group.total_byte_size // group.num_rows for group in groups if group.num_rows]
    sizes += [first.nbytes // len(first) for first in islice(parquet.iter_batches(_SAMPLE_ROWS), 1)]
    return min(_BATCH_ROWS, _BATCH_BYTES // max([1, *sizes]) + 1)


def _survey(coarse: ParquetFile, fine: ParquetFile, columns: list[str]) -> tuple[bool, bool]:
    """Whether any of their times has nanoseconds, and whether any is too far from today to be counted in them."""
    has_nanoseconds = has_far_years = False
    readings = (each.iter_batches(_BATCH_ROWS, columns=columns) for each in (coarse, fine))
    for micro, nano in zip(*readings, strict=True):
        # A far year wraps around in the cast just as it did in the reader.
        has_nanoseconds |= not micro.cast(nano.schema, safe=False).equals(nano)
        try:
            micro.cast(nano.schema)
        except pa.ArrowInvalid:
            has_far_years = True
    return has_nanoseconds, has_far_years


def _without_cut(batch: pa.RecordBatch, nano: pa.RecordBatch) -> list[Any]:
    faults = Faults(batch)
    for name, exact in zip(nano.schema.names, nano.columns, strict=True):
        cut = batch[name].cast(exact.type, safe=False)
        if pa.types.is_nested(exact.type):
            differs = pa.array(one != other for one, other in zip(cut, exact, strict=True))
        else:
            differs = pc.not_equal(cut, exact)
        faults.add(differs, "has nanoseconds, in a file whose years are too far apart to count them", name, batch[name])
    return faults.split(batch)
