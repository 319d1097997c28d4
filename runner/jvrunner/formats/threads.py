"""Spreads the work on a stream of blocks over threads. It gains where Arrow does the work, which releases the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import pyarrow as pa

__all__ = ["thread_count"]

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4


def thread_count() -> int:
    return min(pa.cpu_count(), _MOST_THREADS)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, with a thread for each core that the process may use. Results and errors keep their order."""
    items = iter(items)
    yield from map(work, islice(items, 1))  # A thread costs a small file more than it saves.
    count = thread_count()
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for future in _submitted(threads, work, items):
            waiting.append(future)
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _submitted(
    threads: ThreadPoolExecutor, work: Callable[[Item], Result], items: Iterator[Item]
) -> Iterator[Future[Result]]:
    try:
        for item in items:
            yield threads.submit(work, item)
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed
