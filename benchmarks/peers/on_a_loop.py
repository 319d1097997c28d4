"""Runs a pipeline twice with `run_async`. Prints the seconds of the second run, and the longest hold of the loop."""

import asyncio
import shutil
import sys
import time
from pathlib import Path

import jvrunner

FILE, OUTPUT = map(Path, sys.argv[1:])
TICK_SECONDS = 0.005


async def timed_run():
    """The seconds that it takes, and the most by which a task that sleeps beside it wakes late."""
    began, longest = time.perf_counter(), 0
    running = asyncio.create_task(jvrunner.run_async(FILE))
    while not running.done():
        due = time.perf_counter() + TICK_SECONDS
        await asyncio.sleep(TICK_SECONDS)
        longest = max(longest, time.perf_counter() - due)
    running.result()
    return time.perf_counter() - began, longest


holds = []
for _ in range(2):
    shutil.rmtree(OUTPUT, ignore_errors=True)
    seconds, hold = asyncio.run(timed_run())
    holds.append(hold)
print(seconds, max(holds))
