"""Shares the event loop fairly, without reading the clock for every message."""

from time import perf_counter

_SLICE_SECONDS = 0.004
_MOST = 8192


class BatchSize:
    """Learns how many messages a task handles in a time slice of a few milliseconds."""

    def __init__(self) -> None:
        self.messages = 1
        self._began = 0.0

    def begin(self) -> None:
        self._began = perf_counter()

    def end(self, handled: int) -> None:
        elapsed = perf_counter() - self._began
        if elapsed > 2 * _SLICE_SECONDS:
            self.messages = max(1, int(handled * _SLICE_SECONDS / elapsed))
        elif elapsed < _SLICE_SECONDS / 2 and handled >= self.messages:
            self.messages = min(2 * self.messages, _MOST)
