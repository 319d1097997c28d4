"""The result of a query as Arrow. In SQLite each value has a type of its own, and a column gets one that holds all."""

import sqlite3
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jvrunner.formats.faults import Faults
from jvrunner.rows import at_least_empty, traced, traced_like
from jvrunner_processors.loaders.database.sql import sql_name, sql_names
from jvrunner_processors.loaders.sqlite.connection import SQLiteConnection
from jvrunner_processors.loaders.sqlite.types import affinity

CELLS_AT_ONCE = 2**17
_BYTES_AT_ONCE = 2**23
_MOST_ARGUMENTS = 100
"""Of a function in SQLite."""
_OF_AFFINITY = {"INTEGER": pa.int64(), "REAL": pa.float64(), "TEXT": pa.string()}


def fetch(
    connection: SQLiteConnection, name: str, declared: Mapping[str, str], source: str
) -> Generator[Any, None, None]:
    """Rejections, and at least one batch. It reads the rows twice, first for their types, so it needs a transaction.

    The file stays locked until this is closed, even if its connection is.
    """
    kinds = _kinds(connection, declared, source)
    schema = pa.schema((column, _type_for(declared[column], kinds[column])) for column in declared)
    raw_schema = pa.schema(each.with_type(pa.binary()) if each.type == pa.string() else each for each in schema)
    # Python would fail the whole query on a text that is not UTF-8.
    connection.raw.text_factory = bytes
    # Python takes long over each cell, so the integers of a row come in one.
    packed = [field.name for field in schema if field.type == pa.int64()][:_MOST_ARGUMENTS]
    cells = [sql_name(column) for column in declared if column not in packed]
    if packed:
        cells.append(f"json_array({sql_names(packed)})")
    with connection.reading(f"SELECT {', '.join(cells)} FROM {source}") as result:
        row = 1
        for batch in at_least_empty(_batches(result, raw_schema, packed), raw_schema):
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


def _kinds(connection: SQLiteConnection, declared: Mapping[str, str], source: str) -> dict[str, set[str]]:
    """Of the values in each column. None are listed if all are of its declared type, which is far quicker to tell."""

    def ask(questions: Mapping[str, str]) -> dict[str, set[str]]:
        (answers,) = connection.execute(f"SELECT {', '.join(questions.values())} FROM {source}")
        return {name: set(each.split(",") if each else ()) for name, each in zip(questions, answers, strict=True)}

    quick = {column: question for column in declared if (question := _any_other_kind(column, declared[column]))}
    kinds = ask({column: quick.get(column) or _kinds_in(column) for column in declared})
    if mixed := [column for column in quick if kinds[column]]:
        kinds |= ask({column: _kinds_in(column) for column in mixed})
    return kinds


def _any_other_kind(column: str, declared: str) -> str | None:
    """None if the declared type does not say what the column usually holds."""
    name, usual = sql_name(column), affinity(declared)
    if _type_for(declared, set()) != _OF_AFFINITY.get(usual):
        return None
    return f"max('other') FILTER (WHERE typeof({name}) <> '{usual.lower()}' AND {name} IS NOT NULL)"


def _kinds_in(column: str) -> str:
    """SQLite's own, with the integers split into flags, those that a float holds, and huge ones."""
    name = sql_name(column)
    return f"""group_concat(DISTINCT CASE WHEN typeof({name}) <> 'integer' THEN nullif(typeof({name}), 'null')
        WHEN {name} IN (0, 1) THEN 'flag' WHEN {name} BETWEEN -{2**53} AND {2**53} THEN 'integer' ELSE 'huge' END)"""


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


def _batches(result: sqlite3.Cursor, schema: pa.Schema, packed: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """Their size follows that of the rows so far, which may be whole files."""
    count, others = 1, [field for field in schema if field.name not in packed]
    while rows := result.fetchmany(count):
        cells = list(zip(*rows, strict=True))
        columns = _unpacked(cells.pop(), packed) if packed else {}
        for field, values in zip(others, cells, strict=True):
            columns[field.name] = _array(values, field.type)
        batch = pa.record_batch(columns, schema)
        yield batch
        count = max(1, min(16 * count, CELLS_AT_ONCE // len(schema), count * _BYTES_AT_ONCE // (batch.nbytes + 1)))


def _unpacked(lists: Sequence[bytes], names: Sequence[str]) -> dict[str, pa.Array]:
    """Without its brackets, a JSON list of integers is a line of CSV."""
    table = csv.read_csv(
        pa.py_buffer(b"\n".join(lists).translate(None, b"[]")),
        csv.ReadOptions(use_threads=False, column_names=names),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, pa.int64()), null_values=["null"]),
    )
    return {name: table[name].combine_chunks() for name in names}


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.bool_():
        return pa.array(values, pa.int8()).cast(kind)
    if kind == pa.binary() and not {int, float}.isdisjoint(map(type, values)):
        values = [_as_text(value) if isinstance(value, int | float) else value for value in values]
    return pa.array(values, kind)


def _as_text(number: float) -> str:
    """As a cursor spells it in a column of numbers, so that a row stays the same row to it."""
    return str(number) if isinstance(number, int) else str(pa.scalar(number).cast(pa.string()))
