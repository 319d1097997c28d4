"""Decodes a file as text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from jvrunner import Processor
from jvrunner.formats.pieces import contents
from jvrunner.formats.text import decoded, with_line_feeds


@dataclass
class TextFileInterpreter(Processor):
    encoding: str | None
    line_break: str | None

    async def run(self) -> None:
        await self.pump(self._decode)

    def _decode(self, messages: Iterator[Any]) -> Iterator[Any]:
        start = list(islice(messages, 1))
        name, chunks = contents(chain(start, messages))
        encoding = self.encoding or start[0].get("charset") or "utf-8"
        return with_line_feeds(decoded(name, chunks, encoding, start[0].get("media_type")), self.line_break)
