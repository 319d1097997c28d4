"""Decodes a file as text."""

from dataclasses import dataclass

from jvrunner import Processor
from jvrunner.formats.pieces import contents
from jvrunner.formats.text import decoded, rebroken


@dataclass
class TextFileInterpreter(Processor):
    encoding: str
    line_break: str | None

    async def run(self) -> None:
        await self.pump(lambda messages: rebroken(decoded(*contents(messages), self.encoding), self.line_break))
