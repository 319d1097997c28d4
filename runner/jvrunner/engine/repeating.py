"""Runs the reading of a source at an interval: that of a stateful one each time in a transaction."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from jvrunner.diagnostics import Failure
from jvrunner.engine.commit.errors import Fatal, TransactionFailed, is_outage
from jvrunner.engine.commit.state import State
from jvrunner.engine.context import Context
from jvrunner.engine.failures import explain, first_error

T = TypeVar("T")
Read = Callable[[State], Awaitable[bool | None]]

_MOST_REST_SECONDS = 3600


class _Stopped(Exception):
    """Aborts the open transaction. The state has not moved, so the next run reads the same again."""


async def repeat(
    context: Context, read: Read, interval: float, on_failure: Callable[[], bool], least_pause: Callable[[], float]
) -> None:
    async def attempt() -> None:
        again = True
        while again:
            try:
                again = await _transact(context, read)
            except TransactionFailed as failure:
                if failure.unavailable or not on_failure():
                    raise
        await rest(least_pause(), context.stop)

    await at_intervals(attempt, interval, context.stop, context.skip_input)


async def at_intervals(
    attempt: Callable[[], Awaitable[None]], interval: float, stop: asyncio.Event, skip_input: Callable[[str], None]
) -> None:
    """Until the run is stopped. A `Failure` or an outage costs only that attempt."""
    while not stop.is_set():
        due = time.monotonic() + interval
        try:
            await attempt()
        except _Stopped:
            return
        except TransactionFailed:
            pass  # The runner has reported it.
        except Exception as error:
            cause = first_error(error)
            if isinstance(cause, Fatal) or not (isinstance(cause, Failure) or is_outage(cause)):
                raise
            skip_input(f"{explain(cause)}; it will try again")
            if isinstance(cause, Failure):
                due = max(due, time.monotonic() + min(cause.retry_after, _MOST_REST_SECONDS))
        await rest(due - time.monotonic(), stop)


async def rest(seconds: float, stop: asyncio.Event) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(stop.wait(), seconds)


async def _transact(context: Context, read: Read) -> bool:
    """Returns whether the source has more, or some destinations have another state and are still to be served."""
    async with context.transactions.transaction([]) as transaction:
        has_more = await unless_stopped(read(await context.get_state()), context.stop)
        review = await transaction.review()
    return bool(has_more) or review.leaves_some_out


async def unless_stopped(work: Awaitable[T], stop: asyncio.Event) -> T:
    """Within an attempt of `at_intervals`: a stop cancels the work, and ends the attempt."""

    async def expire_at_stop() -> None:
        await stop.wait()
        deadline.reschedule(0)

    deadline = asyncio.timeout(None)
    try:
        async with deadline:
            watching = asyncio.create_task(expire_at_stop())
            try:
                return await work
            finally:
                watching.cancel()
    except TimeoutError:
        if deadline.expired():
            raise _Stopped from None
        raise
