"""The spans of time that a query aggregates over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

from jvrunner_processors.lake.query import syntax
from jvrunner_processors.lake.query.parameters import Query
from jvrunner_processors.lake.store.parts import Part, span_of

AUTO_POINTS = 2000
_ROUND = "1ms 2ms 5ms 10ms 20ms 50ms 100ms 200ms 500ms 1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d"


@dataclass(frozen=True)
class Buckets:
    length: int
    origin: int
    """The start of the first."""
    first: int
    last: int
    """No row lies before the first time or after the last."""

    @property
    def count(self) -> int:
        return (self.last - self.origin) // self.length + 1 if self.last >= self.first else 0


def buckets_of(query: Query, parts: Sequence[Part], shortest: int = 0) -> Buckets | None:
    if not (query.interval or query.auto_aggregate):
        return None
    filling = query.fill != "none"
    first, last = span_of(parts) or (query.start or 0, (query.start or 0) - 1)
    if query.start is not None:
        first = query.start if filling else max(first, query.start)
    if query.end is not None:
        last = query.end - 1 if filling else min(last, query.end - 1)
    if query.start is None and not parts:
        first = last + 1
    lengths = (length for length in _lengths(query.interval) if length >= shortest)
    choices = (Buckets(length, _bucket_start(query, first, length), first, last) for length in lengths)
    return next(each for each in choices if each.count <= AUTO_POINTS or not query.auto_aggregate)


def with_whole_buckets(query: Query, length: int) -> Query:
    start = None if query.start is None else _bucket_start(query, query.start, length)
    end = None if query.end is None else _bucket_start(query, query.end - 1, length) + length
    return replace(query, start=start, end=end, interval=length, auto_aggregate=False)


def partial_buckets(query: Query, length: int) -> list[int]:
    """The starts of those that a date cuts through."""
    starts = {date: _bucket_start(query, date, length) for date in (query.start, query.end) if date is not None}
    return sorted({start for date, start in starts.items() if start != date})


def _bucket_start(query: Query, time: int, length: int) -> int:
    return time - (time - query.bucket_origin) % length


def _lengths(wanted: int | None) -> Iterator[int]:
    """The one that was asked for, and then ever longer ones."""
    if wanted:
        yield wanted
    round_lengths = map(syntax.interval, _ROUND.split())
    doubling_weeks = (syntax.UNITS["w"] * 2**n for n in count())
    for length in chain(round_lengths, doubling_weeks):
        if length > (wanted or 0):
            yield length
