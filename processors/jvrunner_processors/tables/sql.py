"""SQL over the tables of any number of readers."""

import asyncio
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset

from jvrunner import Failure, Processor, Reader
from jvrunner.rows import at_least_empty
from jvrunner.storing.incoming import tables

_ROWS_AT_ONCE = 2**16


@dataclass
class SqlQuery(Processor):
    query: str
    megabytes: int

    async def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="jvrunner-") as folder:
            database = await asyncio.to_thread(self._connect, folder)
            # A query may read a table twice, or the last to arrive first, so each waits on disk.
            files = {name: Path(folder, f"{number}.arrow") for number, name in enumerate(self.get_readers())}
            async with asyncio.TaskGroup() as group:
                for name, file in files.items():
                    group.create_task(_save(self.get_reader(name), file))
            try:
                await self.pump(lambda _: self._answer(database, files))
            finally:
                database.interrupt()

    def _connect(self, folder: str) -> duckdb.DuckDBPyConnection:
        database = duckdb.connect(config={"autoinstall_known_extensions": False, "python_enable_replacements": False})
        database.execute("SET temp_directory = ?", [f"{folder}/spill"])
        database.execute("SET memory_limit = ?", [f"{self.megabytes}MB"])
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            kinds = [statement.type for statement in database.extract_statements(self.query)]
        except duckdb.Error as error:
            raise Failure(str(error)) from None
        if kinds != [duckdb.StatementType.SELECT]:
            raise Failure("jvm:query must be one SELECT")
        return database

    def _answer(self, database: duckdb.DuckDBPyConnection, files: dict[str, Path]) -> Iterator[pa.RecordBatch]:
        try:
            for name, file in files.items():
                database.register(name, pyarrow.dataset.dataset(file, format="ipc"))
            answer: Any = database.sql(self.query).to_arrow_reader(_ROWS_AT_ONCE)
            yield from map(_plain, at_least_empty(answer, answer.schema))
        except (duckdb.Error, OSError) as error:
            raise Failure(str(error)) from None


async def _save(reader: Reader, file: Path) -> None:
    writer = None
    async for table in tables(reader):
        writer = writer or pa.ipc.new_file(str(file), table.schema)
        await asyncio.to_thread(writer.write_table, table)
    if writer is None:
        raise Failure("no table arrived, not even an empty one")
    await asyncio.to_thread(writer.close)


def _plain(batch: pa.RecordBatch) -> pa.RecordBatch:
    """DuckDB sums integers in 128 bits, which Arrow holds as decimals."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_interval(field.type):
            raise Failure(f'"{field.name}" is an INTERVAL, which no table holds; take epoch(…), or cast it to VARCHAR')
        if field.type == pa.decimal128(38, 0):
            try:
                batch = batch.set_column(index, field.name, batch.column(index).cast(pa.int64()))
            except pa.ArrowInvalid:
                raise Failure(f'"{field.name}" does not fit 64 bits; cast it to DOUBLE or VARCHAR') from None
    return batch
