from dataclasses import dataclass

from jvrunner import Processor
from jvrunner.formats.faults import unless_all_rejected
from jvrunner.formats.reading import TableReading


@dataclass
class RecordInterpreter(TableReading, Processor):
    async def run(self) -> None:
        self.events = endless = self.is_endless()
        await self.pump(lambda messages: unless_all_rejected(self.tabulate(messages), "the messages", endless=endless))
