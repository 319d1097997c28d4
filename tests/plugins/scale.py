from dataclasses import dataclass

import jvrunner


@dataclass
class Scale(jvrunner.Processor):
    factor: int

    async def run(self):
        async for number in self.get_reader():
            await self.get_writer().send(number * self.factor)
