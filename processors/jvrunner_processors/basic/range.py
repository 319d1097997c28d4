from dataclasses import dataclass

from jvrunner import Processor


@dataclass
class Range(Processor):
    start: int
    end: int
    step: int

    async def run(self) -> None:
        await self.get_writer().send_many(range(self.start, self.end, self.step))
