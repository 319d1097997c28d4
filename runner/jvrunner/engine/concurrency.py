"""Waits for work on several hosts."""

import asyncio
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar

from jvrunner.diagnostics import InvalidPipeline

T = TypeVar("T")


async def all_of(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results. The first failure cancels the rest, and is raised."""
    pending = list(work)
    if len(pending) == 1:
        return [await pending[0]]
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in pending]
    except ExceptionGroup as errors:
        invalid = [error for error in errors.exceptions if isinstance(error, InvalidPipeline)]
        if invalid:
            raise InvalidPipeline(sorted({found for each in invalid for found in each.diagnostics})) from None
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def uninterrupted(work: Coroutine[Any, Any, None]) -> None:
    """Finish `work` even if this task is cancelled meanwhile. The cancellation is raised afterwards."""
    task = asyncio.create_task(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        task.result()
        raise
