"""Turns tables and files into quads, by a mapping."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from jvrunner import Failure, Processor, Reader, Rejection, shown_path
from jvrunner.formats.pieces import pieces, read_chunks
from jvrunner_processors.rdf.mapping.joins import Held, Joiner
from jvrunner_processors.rdf.mapping.sources import SourceMapper
from jvrunner_processors.rdf.quads import labelled
from jvrunner_processors.rdf.rml.model import RdfMapping
from jvrunner_processors.rdf.rml.readers import sources_of_readers


@dataclass
class RdfMapper(Processor):
    mapping: RdfMapping
    null_values: list[str] | None = None
    base: str | None = None
    on_data_error: str | None = None

    async def run(self) -> None:
        readers = self.get_readers()
        fed = {source: readers[name] for name, source in sources_of_readers(self.mapping, readers).items()}
        streams = {source: reader for source, reader in fed.items() if reader.is_endless}
        options = self.base, self.null_values, self.on_data_error
        self._mappers = {key: SourceMapper(self.mapping, key, *options, key in streams) for key in self.mapping.sources}
        # What the finite sources have given takes part in every transaction, and what the streams have only in this.
        self._finite, self._open, self._has_input = Held(), Held(), False
        with ExitStack() as stack:
            stack.callback(self._finite.clear)
            stack.callback(self._open.clear)
            self._joiner = Joiner(stack)
            await self._read_all({source: reader for source, reader in fed.items() if source not in streams})
            for source, described in self.mapping.sources.items():
                if source not in fed and described.address:
                    await self._read_address(source, described.address)
            if streams:
                await self._read_all(streams)
                return
            await self.pump(self._finish, _nothing())
        for source, mapper in self._mappers.items():
            mapper.warn_of_unmatched(self.mapping.sources[source].names[0])

    async def flush(self) -> None:
        if self._has_input:
            await self.pump(self._finish, _nothing())
            await self.on_abort()

    async def on_abort(self) -> None:
        self._has_input = False
        self._open.clear()

    async def _read_all(self, readers: dict[str, Reader]) -> None:
        async with asyncio.TaskGroup() as group:
            for source, reader in readers.items():
                group.create_task(self._read(source, reader))

    async def _read(self, source: str, reader: Reader) -> None:
        async for segment in reader.segments():
            self._has_input |= reader.is_endless
            await self.pump(partial(self._map, source), segment)

    async def _read_address(self, source: str, address: Path | str) -> None:
        if isinstance(address, str):
            await self.pump(partial(self._map, source), self._download(address))
            return
        self.cite(address)
        await self.pump(lambda _: self._map(source, pieces(shown_path(address), _chunks(address))), _nothing())

    async def _download(self, url: str) -> AsyncIterator[dict[str, Any]]:
        await asyncio.to_thread(import_module, "aiohttp")  # It would hold up the event loop.
        from jvrunner.web import Client, Download, HttpOptions, Retries

        download, record, offset = Download(Client(url, HttpOptions(retries=Retries(2)))), self.cite(url), 0
        async for data in download.chunks():
            record(data)
            yield {"name": download.name, "offset": offset, "data": data, "charset": download.charset}
            offset += len(data)

    def _map(self, source: str, messages: Iterator[Any]) -> Iterator[Any]:
        mapper = self._mappers[source]
        is_lookup = self.is_endless() and not mapper.is_endless
        held = self._open if mapper.is_endless else self._finite
        for item in mapper.map(messages):
            if isinstance(item, Rejection):
                yield item
            elif item.side or is_lookup:
                held.add(item.side, item.document, item.quads)
            else:
                yield labelled(item.quads, item.document, self.mapping.prefixes)

    def _finish(self, _: Iterator[Any]) -> Iterator[Any]:
        for document, quads in self._joiner.finished([self._finite, self._open]):
            yield labelled(quads, document, self.mapping.prefixes)


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        yield from read_chunks(path)
    except OSError as error:
        raise Failure(f"cannot read {shown_path(path)}, a source of its mapping: {error.strerror}") from None


async def _nothing() -> AsyncIterator[Any]:
    for message in list[Any]():
        yield message
