"""Turns files of RDF into quads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from jvrunner import Processor
from jvrunner.formats.pieces import files
from jvrunner_processors.rdf.parsing import parse


@dataclass
class RdfInterpreter(Processor):
    format: str | None = None
    base: str | None = None
    contexts: list[dict[str, Any]] = field(default_factory=list)

    async def run(self) -> None:
        await self.pump(self._parse)

    def _parse(self, pieces: Iterator[Any]) -> Iterator[pa.RecordBatch]:
        copies = {context["url"]: context["file"] for context in self.contexts}
        for name, chunks in files(pieces):
            yield from parse(name, chunks, self.format, self.base or _address(name), copies)


def _address(name: str) -> str | None:
    """A download's IRIs are relative to its URL. A local file's path has no place in the data."""
    return quote(name, safe=":/%[]@!$&'()*+,;=") if name.startswith(("http://", "https://")) else None
