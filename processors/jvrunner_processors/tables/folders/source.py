"""Reads all the files that jvm:source names, or only what is new in them."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from jvrunner import Failure, Rejection, S3Object, State
from jvrunner_processors.tables.folders.bucket import BucketFolder
from jvrunner_processors.tables.folders.folder import File, Folder
from jvrunner_processors.tables.folders.held import in_bursts
from jvrunner_processors.tables.folders.ledger import as_text
from jvrunner_processors.tables.folders.local import LocalFolder
from jvrunner_processors.tables.folders.news import News
from jvrunner_processors.tables.folders.path_columns import partitions, read_file, with_source
from jvrunner_processors.tables.folders.suspects import Suspects
from jvrunner_processors.tables.joining import Drift

if TYPE_CHECKING:
    from jvrunner_processors.tables.extractor import TableExtractor

_TEXT = re.compile(r"\.(csv|tsv|txt)(\.(gz|bz2|xz|zst))?$", re.IGNORECASE)
_LARGE_BYTES = 2**22


async def read_files(source: "TableExtractor", place: Path | S3Object) -> None:
    bucket = BucketFolder(source, place) if isinstance(place, S3Object) else None
    suspects = Suspects(source)

    def look() -> Folder:
        """A local one anew each time, since folders may have been made meanwhile."""
        return bucket or LocalFolder(source, Path(str(place)))

    async def send_news(state: State) -> bool:
        return await News(source, await asyncio.to_thread(look), state, suspects).send()

    if source.only_new:
        await source.read_with_state(send_news, source.every, on_failure=suspects.narrow)
    else:
        await source.pump(lambda _: _all_rows(source, look()))


def _all_rows(source: "TableExtractor", folder: Folder) -> Iterator[Any]:
    files, drift = folder.files(), Drift(source)
    if not files:
        raise Failure(folder.absence())
    # Where files differ in their types, joining them takes the text.
    source.keeps_json = len(files) > 1 or not source.feeds_only_typed_targets()

    def read(file: File, chunks: Iterator[bytes]) -> Iterator[Any]:
        shown, values = folder.shown(file.name), partitions(folder, file.name)
        items = read_file(source, shown, chunks, values)
        items = with_source(items, source.source_column, as_text(folder.label(file.name)))
        return drift.admitting(shown, items, [*values, source.source_column or ""])

    items = (item for file in files for item in read(file, folder.cited(file)))
    starts = (read(file, folder.chunks(file)) for file in files)
    if len(files) == 1 or (not source.columns and _are_large_texts(files) and all(map(_is_text, starts))):
        return drift.streamed(items)
    return in_bursts(drift.joined(items))


def _are_large_texts(files: list[File]) -> bool:
    """Then it costs less to read each header first than to let all rows wait."""
    mean_size = sum(file.size for file in files) / len(files)
    return mean_size >= _LARGE_BYTES and all(_TEXT.search(file.name) for file in files)


def _is_text(items: Iterator[Any]) -> bool:
    """It reads only the first batch."""
    first = next((item for item in items if not isinstance(item, Rejection)), None)
    return first is not None and set(first.schema.types) == {pa.string()}
