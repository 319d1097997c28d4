"""Turns messages that are dicts into a table."""

from dataclasses import dataclass

from jvrunner import Processor
from jvrunner.formats.reading import TableReading


@dataclass
class RecordInterpreter(TableReading, Processor):
    async def run(self) -> None:
        self.events = self.endless = self.is_endless()
        await self.pump(self.tabulate)
