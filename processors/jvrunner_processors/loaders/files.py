"""Loaders of text files."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa

from jvrunner import Processor, S3Object, is_batch
from jvrunner.formats.lines import as_lines
from jvrunner.formats.threads import thread_count
from jvrunner.rows import as_text, bytes_of, csv_lines, formulas_escaped, nested_as_written, text_slices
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
        async with _formatting(target) as write:
            async for batches in aligned(self.get_reader()):
                if not arrived:
                    await write(self._lines, [pa.array([name]) for name in batches[0].schema.names])
                arrived = True
                for batch in batches:
                    for rows in text_slices(batch, with_names=False):
                        await write(self._rows, rows)
                    target.count += batch.num_rows
        require_table(self, arrived)

    def _rows(self, batch: pa.RecordBatch) -> bytes:
        return self._lines(nested_as_written(batch).columns)

    def _lines(self, columns: list[pa.Array]) -> bytes:
        if self.escape_formulas:
            columns = [
                formulas_escaped(as_text(column)) if base_of(column.type) == Base.TEXT else column for column in columns
            ]
        quote = self.enclosing or '"'  # Without any quote, a delimiter in a cell would corrupt the file.
        return bytes_of(csv_lines(columns, self.delimiter or ",", quote, self.escape or quote, "\n"))


@dataclass
class JsonLinesLoader(Processor):
    file: Path | S3Object

    async def run(self) -> None:
        target = self.enlist(TextFile, self.file)
        async with _formatting(target) as write:
            async for messages in self.get_reader().batches():
                for portion in _portions(messages):
                    await write(partial(as_lines, bare_text=False), portion)
                target.count += sum(message.num_rows if is_batch(message) else 1 for message in messages)


def _portions(messages: list[Any]) -> Iterator[list[Any]]:
    for are_batches, group in groupby(messages, is_batch):
        if are_batches:
            yield from ([rows] for batch in group for rows in text_slices(batch, with_names=True))
        else:
            yield list(group)


@asynccontextmanager
async def _formatting(target: TextFile) -> AsyncIterator[Callable[[Callable[[Any], bytes], Any], Awaitable[None]]]:
    """Gives `write(as_bytes, data)`, which formats in one of several threads, and writes in order."""
    waiting: deque[asyncio.Task[bytes]] = deque()

    async def write(as_bytes: Callable[[Any], bytes], data: Any) -> None:
        waiting.append(tasks.create_task(asyncio.to_thread(as_bytes, data)))
        if len(waiting) >= thread_count():
            await target.call(target.write, await waiting.popleft())

    async with asyncio.TaskGroup() as tasks:
        yield write
        while waiting:
            await target.call(target.write, await waiting.popleft())
