from dataclasses import dataclass

import pyarrow as pa

import jvrunner

from .checks import Colour


@dataclass
class Paint(jvrunner.Processor):
    colour: Colour
    palette: list[Colour] | None
    slip: str | None

    async def run(self):
        assert isinstance(self.colour, Colour)
        async for batch in self.get_reader():
            await self.get_writer().send(batch.append_column("red", pa.repeat(self.colour.red, batch.num_rows)))


class Route(jvrunner.Processor):
    """Sends each number to the writer whose name is its remainder by the count of writers."""

    async def run(self):
        writers = self.get_writers()
        async for number in self.get_reader():
            await writers[str(number % len(writers))].send(number)
