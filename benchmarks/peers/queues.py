"""Integers through a task that adds one, over asyncio.Queue."""

import asyncio
import sys


async def main(count):
    numbers, sums = asyncio.Queue(32_768), asyncio.Queue(32_768)

    async def produce():
        for number in range(count):
            await numbers.put(number)
        await numbers.put(None)

    async def add_one():
        while (number := await numbers.get()) is not None:
            await sums.put(number + 1)
        await sums.put(None)

    async def consume():
        total = 0
        while (number := await sums.get()) is not None:
            total += number
        print(total)

    await asyncio.gather(produce(), add_one(), consume())


asyncio.run(main(int(sys.argv[1])))
