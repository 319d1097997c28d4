import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from dataclasses import dataclass
from gzip import GzipFile
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from jvrunner import Processor, Reader, S3Object, StagedFile, size_of
from jvrunner.storing.incoming import aligned, require_table, tables, unaligned
from jvrunner_processors.loaders.parquet_folder.parts import parquet_writer, row_group_bytes


@dataclass
class ParquetLoader(Processor):
    file: Path | S3Object | None
    folder: Path | None
    mode: str | None
    new_columns: str

    async def run(self) -> None:
        if self.folder:
            await self._add_to(self.folder.resolve())
        elif self.file:
            await self._replace(self.file)

    async def _add_to(self, folder: Path) -> None:
        from jvrunner_processors.loaders.parquet_folder.target import Feed, ParquetFolder

        target, arrived = self.enlist(ParquetFolder, folder), False
        mode = self.mode or ("append" if self.is_endless() or self.gets_only_new_rows() else "replace")
        feed = Feed(
            self.get_name(), self.new_columns, self.is_endless(), replaces=mode == "replace", lacks_mode=not self.mode
        )
        read = unaligned if self.is_endless() else aligned
        async for batches in read(self.get_reader()):
            await target.call(target.stage, feed, batches)
            arrived = True
        require_table(self, arrived)

    async def _replace(self, file: Path | S3Object) -> None:
        target, writing = self.enlist(ParquetFile, file), None
        # A row group is larger than a channel holds, so the next gathers while one is written.
        async with asyncio.TaskGroup() as tasks:
            async for group in _row_groups(self.get_reader()):
                if writing:
                    await writing
                writing = tasks.create_task(target.call(target.write, group))
        require_table(self, writing is not None)


async def _row_groups(reader: Reader) -> AsyncIterator[pa.Table]:
    parts, size = [], 0
    async for table in tables(reader):
        parts.append(table)
        size += size_of(table)
        if size >= row_group_bytes(table.num_columns):
            yield pa.concat_tables(parts)
            parts, size = [], 0
    if parts:
        yield pa.concat_tables(parts)


class ParquetFile(StagedFile):
    _writer: ParquetWriter | None = None
    _sink: GzipFile | pa.OSFile

    def write(self, group: pa.Table) -> None:
        if self._writer is None:
            if self.path.suffix.lower() == ".gz":
                self._sink = GzipFile("", "wb", compresslevel=6, fileobj=self.stream, mtime=0)
            else:
                self._sink = pa.OSFile(os.dup(self.stream.fileno()), "wb")  # Python's file takes the GIL for each page.
            self._writer = parquet_writer(self._sink, group.schema)
        self._writer.write_table(group)
        self.flush_early()
        self.count += group.num_rows

    def finish(self) -> None:
        assert self._writer
        with closing(self._sink):
            self._writer.close()

    def abort(self) -> None:
        if self._writer:
            with suppress(OSError, pa.ArrowException):
                self.finish()
            self._writer.is_open = False
        self._writer = None
        super().abort()
