"""Ways to wait for other tasks."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


class Waiting:
    """State that tasks can wait for. Whatever changes it calls `notify`."""

    def __init__(self) -> None:
        self._changed = asyncio.Event()
        self.notify = self._changed.set

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


async def first_of(*work: Coroutine[Any, Any, object]) -> None:
    """Returns or raises as soon as one of them does, and cancels the others."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(each) for each in work]
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
