from dataclasses import dataclass
from pathlib import Path

from jvrunner import Processor, shown_path
from jvrunner.formats.pieces import pieces, read_chunks


@dataclass
class LocalFileExtractor(Processor):
    path: Path

    async def run(self) -> None:
        self.cite(self.path)
        await self.pump(lambda _: pieces(shown_path(self.path), read_chunks(self.path)))
