"""Splits text into the cells of a sheet."""

from dataclasses import dataclass

from jvrunner import Processor
from jvrunner.formats.csv import cells
from jvrunner.formats.text import text_pieces


@dataclass
class CSVInterpreter(Processor):
    delimiter: str | None
    enclosing: str
    escape: str | None

    async def run(self) -> None:
        await self.pump(lambda pieces: cells(text_pieces(pieces), self.delimiter, self.enclosing, self.escape))
