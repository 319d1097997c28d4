"""Finds the processors that a run is waiting for."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import NamedTuple

from jvrunner.engine.summary import Summary, Tally
from jvrunner.planning import Plan

_LEAST_BUSY = 0.1
_NEARLY = 0.85


class Period(NamedTuple):
    """What a processor has done in the last seconds."""

    seconds: float = 0
    read: int = 0
    finished: int = 0
    """What it has read, less what it has still in hand."""
    sent: int = 0
    busy_seconds: float = 0

    @classmethod
    def between(cls, earlier: Summary, later: Summary, name: str) -> "Period":
        now = later.processors[name]
        then = earlier.processors.get(name, Tally(now.kind, now.host))
        busy = (now.busy_seconds or 0) - (then.busy_seconds or 0)
        seconds = (later.seconds - now.age_seconds) - (earlier.seconds - then.age_seconds)
        if now.started and not then.started:
            seconds = min(seconds, later.started + later.seconds - now.age_seconds - now.started)
        read = now.read - then.read
        return cls(seconds, read, read - now.in_hand + then.in_hand, now.sent - then.sent, busy)

    def per_second(self, amount: float) -> float:
        return amount / self.seconds if self.seconds > 0 else 0


def bottlenecks(plan: Plan, tallies: Mapping[str, Tally], periods: Mapping[str, Period]) -> list[str]:
    """Of the busiest processors, those with the most work ahead.

    Being busy is not enough: until the queue between them fills, a fast processor is as busy as the slow one after it.
    """
    busy = {name: period.per_second(period.busy_seconds) for name, period in periods.items() if not tallies[name].ended}
    least = max(_LEAST_BUSY, max(busy.values(), default=0) / 4)
    ahead = _input_ahead(plan, tallies)
    work = {name: _work(tallies[name], periods[name], ahead[name]) for name, share in busy.items() if share >= least}
    most = max(work.values(), default=0)
    return [name for name, seconds in work.items() if seconds >= _NEARLY * most]


def _work(tally: Tally, period: Period, ahead: float) -> float:
    """The seconds that it has worked lately, and will need for the input in hand and ahead."""
    if period.finished > 0:
        seconds_each = period.busy_seconds / period.finished
    else:
        # Until it has finished something, it is only known to need at least this long for what it has in hand.
        finished = tally.read - tally.in_hand
        seconds_each = (tally.busy_seconds or 0) / (finished or tally.in_hand or 1)
    return period.busy_seconds + (tally.in_hand + ahead) * seconds_each


def _input_ahead(plan: Plan, tallies: Mapping[str, Tally]) -> dict[str, float]:
    """What each has yet to take: its own backlog, and what will come of the backlogs further up."""
    feeders = defaultdict(list)
    for route in plan.routes:
        feeders[route.consumer].append(route.producer)
    ahead: dict[str, float] = {}
    growth: dict[str, float] = {}
    for name, tally in tallies.items():
        expected = (tally.read + tally.backlog) * fmean([growth.get(feeder, 1) for feeder in feeders[name]] or [1])
        ahead[name] = expected - tally.read
        growth[name] = expected / tally.read if tally.read and not tally.ended else 1
    return ahead
