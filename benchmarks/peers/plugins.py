"""Plugins for the benchmarks, written as a user would."""

import asyncio
import statistics
import time
from dataclasses import dataclass

from jvrunner import Processor


class AddOne(Processor):
    async def run(self):
        output = self.get_writer()
        async for number in self.get_reader():
            await output.send(number + 1)


class AddOneToMany(Processor):
    async def run(self):
        async for numbers in self.get_reader().batches():
            await self.get_writer().send_many([number + 1 for number in numbers])


class Burn(Processor):
    async def run(self):
        async for number in self.get_reader():
            await self.get_writer().send(sum(n * n % 7 for n in range(number, number + 50_000)))


class Sum(Processor):
    async def run(self):
        total = 0
        async for number in self.get_reader():
            total += number
        print(total)


class SumMany(Processor):
    async def run(self):
        print(sum([sum(numbers) async for numbers in self.get_reader().batches()]))


@dataclass
class Payloads(Processor):
    kind: str
    count: int

    async def run(self):
        output, message = self.get_writer(), b"x" * 100
        if self.kind == "arrow":
            import pyarrow as pa

            message = pa.record_batch({"n": pa.arange(0, 2**17)})
        for _ in range(self.count):
            if self.kind == "lone":
                await asyncio.sleep(0.002)
            await output.send(time.monotonic() if self.kind == "lone" else message)


class Clock(Processor):
    """Prints the median delay of messages that are times, or else the seconds from the first message to the end."""

    async def run(self):
        began, delays = None, []
        async for message in self.get_reader():
            began = began or time.monotonic()
            if type(message) is float:
                delays.append(time.monotonic() - message)
        print(statistics.median(delays) if delays else time.monotonic() - began)
