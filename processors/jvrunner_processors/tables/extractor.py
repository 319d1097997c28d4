import asyncio
import glob
from collections.abc import Iterable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from jvrunner import Failure, Processor, Rejection, counted, did_you_mean, quoted, shown_path
from jvrunner.formats.conforming import unified
from jvrunner.formats.pieces import read_chunks, recorded
from jvrunner.formats.reading import TableReading
from jvrunner.rows import traced_like
from jvrunner.web import HttpProperties


@dataclass
class TableExtractor(TableReading, HttpProperties, Processor):
    source: Path | str = field(kw_only=True)
    encoding: str = ""

    async def run(self) -> None:
        if isinstance(self.source, Path):
            await self._read_files(self.source)
        else:
            await self._download(self.source)

    async def _read_files(self, pattern: Path) -> None:
        self.encoding = self.encoding or "utf-8"
        paths = await asyncio.to_thread(matching_files, pattern)
        for path in paths:
            self.cite(path)
        await self.pump(lambda _: self._read_all((shown_path(path), read_chunks(path)) for path in paths))

    async def _download(self, url: str) -> None:
        from jvrunner.web import Client, Download

        download, record = Download(Client(url, self.http_options())), self.cite(url)

        def read(chunks: Iterator[bytes]) -> Iterator[Any]:
            first = next(chunks)  # Only now are the charset, and the name after redirects, known.
            self.encoding = self.encoding or download.charset or "utf-8"
            return self._read_all([(download.name, recorded(chain([first], chunks), record))], download.media_type)

        async with aclosing(download.chunks()) as chunks:
            await self.pump(read, chunks)

    def _read_all(self, files: Iterable[tuple[str, Iterator[bytes]]], media_type: str | None = None) -> Iterator[Any]:
        results = ((name, result) for name, chunks in files for result in self._read_one(name, chunks, media_type))
        if self.columns and self.new_columns == "add":
            return unified("the source", (result for _, result in results))
        return _with_types_of_later_files(_all_like_the_first(results))

    def _read_one(self, name: str, chunks: Iterator[bytes], media_type: str | None) -> Iterator[Any]:
        """The runner sees only the sum of all files, in which one that is wholly wrong would pass."""
        kept = rejected = 0
        for result in self.read(name, chunks, media_type):
            if isinstance(result, Rejection):
                rejected += result.rows.num_rows
            else:
                kept += result.num_rows
            yield result
        if rejected and not kept:
            raise Failure(f"every row of {name} was rejected ({counted(rejected, 'row')})")


def _all_like_the_first(results: Iterable[tuple[str, Any]]) -> Iterator[Any]:
    first: tuple[str, pa.Schema] | None = None
    for name, result in results:
        if not isinstance(result, Rejection):
            first = first or (name, result.schema)
            result = result if result.schema.equals(first[1]) else _like_first(result, name, *first)
        yield result


def _with_types_of_later_files(results: Iterator[Any]) -> Iterator[Any]:
    for result in results:
        if not isinstance(result, Rejection):
            rest = chain([result], results)
            yield from unified("the source", rest) if pa.null() in result.schema.types else rest
            return
        yield result


def _like_first(batch: pa.RecordBatch, name: str, first: str, schema: pa.Schema) -> pa.RecordBatch:
    """A column that is all null in one of the files fits any type."""
    untyped = {field.name for each in (batch.schema, schema) for field in each if field.type == pa.null()}
    ours, theirs = (
        {field.name if field.name in untyped else f"{field.name}: {field.type}" for field in each}
        for each in (batch.schema, schema)
    )
    if ours != theirs:
        difference = f"{name} has {quoted(sorted(ours - theirs)) or 'less'}, where {first} has"
        raise Failure(f"{difference} {quoted(sorted(theirs - ours)) or 'less'}; choose with jvm:columns")
    columns = {f.name: batch[f.name].cast(f.type) if batch[f.name].type == pa.null() else batch[f.name] for f in schema}
    return traced_like(pa.record_batch(columns), batch)


def matching_files(pattern: Path) -> list[Path]:
    """The file itself if there is one, else those that the glob matches, by name."""
    if pattern.exists():
        return [pattern]
    # The folder of the pipeline may have brackets in its name, so what exists is not taken as a pattern.
    root = next(folder for folder in pattern.parents if folder.exists())
    rest = str(pattern.relative_to(root))
    matches = glob.glob(rest, root_dir=root, recursive=True)  # noqa: PTH207 (Path's takes hidden files too)
    if found := sorted(root / each for each in matches if (root / each).is_file()):
        return found
    if glob.has_magic(rest):
        raise Failure(f"no file matches {shown_path(pattern)}")
    raise Failure(f"there is no file {shown_path(pattern)}" + did_you_mean(rest, (p.name for p in root.glob("*"))))
