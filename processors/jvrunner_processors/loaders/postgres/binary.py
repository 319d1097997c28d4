"""The binary format of COPY, which spares the server the parsing. It serves columns of just the values' types."""

import struct
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of
from jvrunner.storing.types import TIMESTAMP
from jvrunner.values.arrays import storage_of

_NUMBERS = (pa.int64(), pa.float64(), pa.bool_(), pa.date32(), TIMESTAMP, pa.time64("us"))
BINARY_TYPES = (*_NUMBERS, pa.string(), pa.json_(), pa.binary(), pa.uuid(), pa.null())

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = struct.pack(">h", -1)
_NULL = struct.pack(">i", -1)
_DAYS_TO_2000 = 10_957
"""Arrow counts from 1970, and PostgreSQL from 2000."""
_PIECE_ROWS = 4096


def as_binary(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """In pieces, so that the server reads one while the next is written."""
    yield _HEADER
    for batch in batches:
        count = struct.pack(">h", batch.num_columns)
        parts = [part for values in batch.columns for part in _field(values)]
        for start in range(0, batch.num_rows, _PIECE_ROWS):
            piece = [part.slice(start, _PIECE_ROWS) for part in parts]
            rows = pc.binary_join_element_wise(count, *piece, b"", null_handling="replace", null_replacement=_NULL)
            yield bytes_of(rows)
    yield _TRAILER


def _field(values: pa.Array) -> list[pa.Array]:
    """The parts that give the length of each value and then its bytes. For a null the first is null."""
    if values.type in _NUMBERS:
        numbers = _as_counted(values)
        length = struct.pack(">i", numbers.type.byte_width)
        return [pc.binary_replace_slice(_big_endian(numbers), 0, 0, length)]
    data = storage_of(values).cast(pa.binary())
    return [_big_endian(pc.binary_length(data)), data.fill_null(b"")]


def _as_counted(numbers: pa.Array) -> pa.Array:
    if numbers.type == pa.bool_():
        return numbers.cast(pa.int8())
    if numbers.type == pa.date32():
        return pc.subtract(numbers.view(pa.int32()), pa.scalar(_DAYS_TO_2000, pa.int32()))
    if numbers.type == TIMESTAMP:
        return pc.subtract(numbers.view(pa.int64()), _DAYS_TO_2000 * 86_400_000_000)
    return numbers


def _big_endian(numbers: pa.Array) -> pa.Array:
    return pc.binary_reverse(numbers.view(pa.binary(numbers.type.byte_width)).cast(pa.binary()))
