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
from jvrunner_processors.tables.duckdb_session import connect, require_distinct, sent_type

_ROWS_AT_ONCE = 2**16


@dataclass
class SqlQuery(Processor):
    query: str
    megabytes: int

    async def run(self) -> None:
        with tempfile.TemporaryDirectory(prefix="jvrunner-") as folder:
            database = await asyncio.to_thread(connect, self.megabytes, spill=f"{folder}/spill")
            # A query may read a table twice, or the last to arrive first, so each waits on disk.
            files = {name: Path(folder, f"{number}.arrow") for number, name in enumerate(self.get_readers())}
            async with asyncio.TaskGroup() as group:
                for name, file in files.items():
                    group.create_task(_save(self.get_reader(name), file))
            try:
                await self.pump(lambda _: self._answer(database, files))
            finally:
                database.interrupt()

    def _answer(self, database: duckdb.DuckDBPyConnection, files: dict[str, Path]) -> Iterator[pa.RecordBatch]:
        try:
            for name, file in files.items():
                database.register(name, pyarrow.dataset.dataset(file, format="ipc"))
            relation = database.sql(self.query)
            require_distinct(relation.columns)
            answer: Any = relation.to_arrow_reader(_ROWS_AT_ONCE)
            yield from map(_plain, at_least_empty(answer, answer.schema))
        except (duckdb.Error, OSError, ValueError) as error:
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
    for index, field in enumerate(batch.schema):
        try:
            if (kind := sent_type(field)) != field.type:
                batch = batch.set_column(index, field.name, batch.column(index).cast(kind))
        except pa.ArrowInvalid:
            raise Failure(f'"{field.name}" does not fit 64 bits; cast it to DOUBLE or VARCHAR') from None
        except ValueError as error:
            raise Failure(str(error)) from None
    return batch
