"""The result of a query as Arrow. In SQLite each value has a type of its own, and a column gets one that holds all."""

import sqlite3
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import starmap
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.formats.faults import Faults
from jvrunner.rows import at_least_empty, traced, traced_like
from jvrunner_processors.loaders.database.sql import sql_name
from jvrunner_processors.loaders.sqlite.connection import SQLiteConnection
from jvrunner_processors.loaders.sqlite.types import affinity

CELLS_AT_ONCE = 2**17
_BYTES_AT_ONCE = 2**23
_OF_AFFINITY = {"INTEGER": pa.int64(), "REAL": pa.float64(), "TEXT": pa.string()}


def fetch(
    connection: SQLiteConnection, name: str, declared: Mapping[str, str], source: str
) -> Generator[Any, None, None]:
    """Rejections, and at least one batch. It reads the rows twice, first for their types, so it needs a transaction.

    The file stays locked until this is closed, even if its connection is.
    """
    kinds = connection.execute(f"SELECT {', '.join(starmap(_kinds_in, declared.items()))} FROM {source}")[0]
    schema = pa.schema(
        (column, _type_for(declared[column], set(found.split(",") if found else ()) - {"null"}))
        for column, found in zip(declared, kinds, strict=True)
    )
    raw_schema = pa.schema(each.with_type(pa.binary()) if each.type == pa.string() else each for each in schema)
    # Python would fail the whole query on a text that is not UTF-8.
    connection.raw.text_factory = bytes
    with connection.reading(f"SELECT * FROM {source}") as result:
        row = 1
        for batch in at_least_empty(_batches(result, raw_schema), raw_schema):
            yield from _decoded(traced(batch, name, row), schema)
            row += batch.num_rows


def _decoded(batch: pa.RecordBatch, schema: pa.Schema) -> list[Any]:
    with suppress(pa.ArrowInvalid):
        return [traced_like(batch.cast(schema), batch)]
    columns, broken = batch.columns, {}
    for index, field in enumerate(schema):
        if field.type == pa.string():
            cells = columns[index].to_pylist()
            texts = [None if cell is None else cell.decode(errors="backslashreplace") for cell in cells]
            columns[index] = pa.array(texts, pa.string())
            broken[field.name] = pc.not_equal(columns[index].cast(pa.binary()), batch.column(index))
    rows = traced_like(pa.record_batch(columns, schema), batch)
    faults = Faults(rows)
    for column, is_broken in broken.items():
        faults.add(is_broken, "is not UTF-8", column, rows[column])
    return faults.split(rows)


def _kinds_in(column: str, declared: str) -> str:
    """SQLite's own, with the integers split into flags, those that a float holds, and huge ones."""
    name = sql_name(column)
    is_exact = f"{name} BETWEEN -{2**53} AND {2**53}"
    kinds = f"""group_concat(DISTINCT CASE WHEN typeof({name}) <> 'integer' THEN typeof({name})
        WHEN {name} IN (0, 1) THEN 'flag' WHEN {is_exact} THEN 'integer' ELSE 'huge' END)"""
    if _type_for(declared, set()) == pa.int64():
        # Leaving out the values that cannot change the column's type halves the time.
        return f"{kinds} FILTER (WHERE typeof({name}) <> 'integer' OR NOT {is_exact})"
    return kinds


def _type_for(declared: str, kinds: set[str]) -> pa.DataType:
    """The declared type counts too, so that a run which reads few rows gives the same as one which reads all."""
    if "blob" in kinds or (not kinds and "BLOB" in declared):
        return pa.binary()
    if "text" in kinds or {"real", "huge"} <= kinds:
        return pa.string()
    if declared.startswith("BOOL") and kinds <= {"flag"}:
        return pa.bool_()
    if "real" in kinds or (declared.startswith(("NUM", "DEC")) and "huge" not in kinds):
        return pa.float64()
    return pa.int64() if kinds else _OF_AFFINITY.get(affinity(declared), pa.null())


def _batches(result: sqlite3.Cursor, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    """Their size follows that of the rows so far, which may be whole files."""
    count = 1
    while rows := result.fetchmany(count):
        columns = zip(zip(*rows, strict=True), schema.types, strict=True)
        batch = pa.record_batch([_array(values, kind) for values, kind in columns], schema)
        yield batch
        count = max(1, min(16 * count, CELLS_AT_ONCE // len(schema), count * _BYTES_AT_ONCE // (batch.nbytes + 1)))


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.bool_():
        return pa.array(values, pa.int8()).cast(kind)
    if kind == pa.binary() and not {int, float}.isdisjoint(map(type, values)):
        values = [_as_text(value) if isinstance(value, int | float) else value for value in values]
    return pa.array(values, kind)


def _as_text(number: float) -> str:
    """As a cursor spells it in a column of numbers, so that a row stays the same row to it."""
    return str(number) if isinstance(number, int) else str(pa.scalar(number).cast(pa.string()))
