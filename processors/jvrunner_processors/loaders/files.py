"""Loaders of text files."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from jvrunner import Processor, S3Object, is_batch
from jvrunner.formats.lines import as_lines
from jvrunner.formats.threads import in_threads
from jvrunner.rows import as_text, csv_lines, formulas_escaped, joined, nested_as_written
from jvrunner.schema import Base
from jvrunner.storing.incoming import aligned, require_table
from jvrunner.storing.text_file import TextFile
from jvrunner.values.arrays import base_of


@dataclass
class CSVFileLoader(Processor):
    file: Path | S3Object
    delimiter: str | None
    enclosing: str
    escape: str | None
    escape_formulas: bool

    async def run(self) -> None:
        target, arrived = self.enlist(TextFile, self.file), False
        async for batches in aligned(self.get_reader()):
            if not arrived:
                await target.call(target.write, self._lines([pa.array([name]) for name in batches[0].schema.names]))
            arrived = True
            await target.call(self._write, target, batches)
        require_table(self, arrived)

    def _write(self, target: TextFile, batches: list[pa.RecordBatch]) -> None:
        for lines in in_threads(lambda batch: self._lines(nested_as_written(batch).columns), batches):
            target.write(lines)
        target.count += sum(batch.num_rows for batch in batches)

    def _lines(self, columns: list[pa.Array]) -> bytes:
        if self.escape_formulas:
            columns = [
                formulas_escaped(as_text(column)) if base_of(column.type) == Base.TEXT else column for column in columns
            ]
        quote = self.enclosing or '"'  # Without any quote, a delimiter in a cell would corrupt the file.
        return joined(csv_lines(columns, self.delimiter or ",", quote, self.escape or quote))


@dataclass
class JsonLinesLoader(Processor):
    file: Path | S3Object

    async def run(self) -> None:
        target = self.enlist(TextFile, self.file)
        async for messages in self.get_reader().batches():
            await target.call(self._write, target, messages)

    def _write(self, target: TextFile, messages: list[Any]) -> None:
        parts = [[batch] for batch in messages] if all(map(is_batch, messages)) else [messages]
        for lines in in_threads(partial(as_lines, bare_text=False), parts):
            target.write(lines)
        target.count += sum(message.num_rows if is_batch(message) else 1 for message in messages)
