"""Has DuckDB parse lines of JSON into given types."""

from collections import deque
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import IO, Self

import pyarrow as pa

from jvrunner.formats.unifying import JSON
from jvrunner.rows import as_type

FEW_BLOCKS = 2
"""A `Tabulator` reads so many in the time that DuckDB takes to start."""

_SQL_TYPES = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.string(): "VARCHAR"}
_QUERY = "FROM read_ndjson($file, columns = $columns, hive_partitioning = false)"


class Queries:
    """Threads can share it."""

    def __init__(self) -> None:
        import duckdb

        self._database = duckdb.connect(config={"threads": 1, "enable_external_file_cache": False})
        self._free_files: deque[IO[bytes]] = deque()
        """DuckDB reads only files, and to overwrite one takes half as long as to make one."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()
        for file in self._free_files:
            file.close()

    def parse(self, lines: bytes, fields: Sequence[pa.Field]) -> dict[str, pa.Array] | None:
        """None if DuckDB refuses what no pattern sees: a key that comes twice, or a bracket in place of a comma."""
        import duckdb

        columns, file = {field.name: _sql_type(field.type) for field in fields}, self._file()
        try:
            file.seek(0)
            file.write(lines)
            file.truncate()
            file.seek(0)
            with self._database.cursor() as cursor:
                query = cursor.sql(_QUERY, params={"file": f"/dev/fd/{file.fileno()}", "columns": columns})
                (batch,) = query.to_arrow_table().combine_chunks().to_batches()
        except duckdb.Error:
            return None
        finally:
            self._free_files.append(file)
        return {field.name: _as_known(values, field.type) for field, values in zip(fields, batch.columns, strict=True)}

    def _file(self) -> IO[bytes]:
        try:
            return self._free_files.pop()
        except IndexError:
            return TemporaryFile()


def has_sql_type(field: pa.Field) -> bool:
    """DuckDB's names end at a NUL, and Arrow's `view` spoils a list that has the type of nulls in it."""
    if "\0" in field.name or field.type in (JSON, pa.struct([])):
        return False
    members = [field.type.field(index) for index in range(field.type.num_fields)]
    return all(member.type != pa.null() and has_sql_type(member) for member in members)


def _as_known(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """DuckDB has its own name for the members of a list, and no type for nulls."""
    return as_type(values, kind).view(kind)


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{_sql_type(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        fields = ('"{}" {}'.format(field.name.replace('"', '""'), _sql_type(field.type)) for field in kind)
        return f"STRUCT({', '.join(fields)})"
    return _SQL_TYPES.get(kind, "BOOLEAN")
