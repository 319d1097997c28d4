import asyncio
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from jvrunner import Processor, S3Object
from jvrunner.formats.reading import TableReading
from jvrunner.web import HttpProperties
from jvrunner_processors.tables.folders.source import read_files


@dataclass
class TableExtractor(TableReading, HttpProperties, Processor):
    source: Path | S3Object | str = field(kw_only=True)
    encoding: str = ""
    paging: dict[str, Any] | None = None
    cursor: str | None = None
    cursor_parameter: str | None = None
    every: float | None = None
    only_new: bool = False
    reused_names: bool = False
    source_column: str | None = None

    async def run(self) -> None:
        self.endless = self.is_endless()
        if isinstance(self.source, Path | S3Object):
            self.encoding = self.encoding or "utf-8"
            await read_files(self, self.source)
        else:
            await asyncio.to_thread(import_module, "aiohttp")  # It would hold up the event loop.
            from jvrunner_processors.tables.api.source import read_url

            await read_url(self, self.source)
