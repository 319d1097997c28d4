"""Picks a sheet of a workbook."""

from dataclasses import dataclass

from jvrunner import Processor
from jvrunner.formats.pieces import contents
from jvrunner.formats.workbooks import worksheet


class XLSXInterpreter(Processor):
    async def run(self) -> None:
        # A workbook is read from its end, so it is opened only by whoever picks a sheet.
        async for messages in self.get_reader().batches():
            await self.get_writer().send_many(messages)


@dataclass
class SheetPicker(Processor):
    name: str

    async def run(self) -> None:
        await self.pump(lambda messages: worksheet(*contents(messages), self.name))
