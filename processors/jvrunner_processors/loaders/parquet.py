from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from jvrunner import Processor, StagedFile
from jvrunner_processors.loaders.incoming import require_table, tables

_ROW_GROUP_BYTES = 2**24
_ROW_GROUP_BYTES_PER_COLUMN = 2**16


@dataclass
class ParquetLoader(Processor):
    file: Path

    async def run(self) -> None:
        target = self.enlist(ParquetFile, self.file)
        async for table in tables(self.get_reader()):
            await target.call(target.add, table)
        require_table(self, target.writer is not None)


class ParquetFile(StagedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.writer: ParquetWriter | None = None
        self._group: list[pa.Table] = []
        self._size = 0

    def add(self, table: pa.Table) -> None:
        self.writer = self.writer or ParquetWriter(self.stream, table.schema, compression="snappy")
        self._group.append(table)
        self._size += table.nbytes
        self.count += table.num_rows
        if self._size >= max(_ROW_GROUP_BYTES, table.num_columns * _ROW_GROUP_BYTES_PER_COLUMN):
            self._write_group()

    def finish(self) -> None:
        assert self.writer
        self._write_group()
        self.writer.close()

    def abort(self) -> None:
        if self.writer:
            with suppress(OSError, pa.ArrowException):
                self.writer.close()
            self.writer.is_open = False
        self.writer, self._group, self._size = None, [], 0
        super().abort()

    def _write_group(self) -> None:
        if self._group and self.writer:
            self.writer.write_table(pa.concat_tables(self._group))
        self._group, self._size = [], 0
