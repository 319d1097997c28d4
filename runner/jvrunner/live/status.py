"""What the page is told of a run."""

from collections import deque
from dataclasses import replace

from jvrunner.channels.inbox import CAPACITY
from jvrunner.diagnostics import shown_path
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.summary import Summary, Tally
from jvrunner.live.bottleneck import Period, bottlenecks
from jvrunner.planning import Copy, Plan

_SAMPLES = 10
_STALE_SECONDS = 3
_HELD_UP_SHARE = 0.1


def summary_of(coordinator: Coordinator) -> Summary:
    """Without the readers that a preview adds."""
    summary = coordinator.summary()
    return replace(summary, processors={name: t for name, t in summary.processors.items() if t.kind != "tap"})


class Status:
    def __init__(self, coordinator: Coordinator, *, is_preview: bool) -> None:
        self._coordinator, self._is_preview = coordinator, is_preview
        steps = coordinator.plan.pipeline.steps
        self._plan = coordinator.plan.only([name for name, step in steps.items() if step.kind != "tap"])
        self._graph = _graph(self._plan)
        self._samples = deque([Summary()], maxlen=_SAMPLES)
        self._outcome: tuple[str, str | None] = "running", None

    @property
    def has_ended(self) -> bool:
        return self._outcome[0] != "running"

    def sample(self) -> None:
        """Rates, and the bottleneck, are those since the oldest sample."""
        self._samples.append(summary_of(self._coordinator))

    def end(self, error: str | None) -> None:
        self._outcome = ("done", None) if error is None else ("failed", self._plan.pipeline.secrets.redact(error))

    def as_json(self) -> dict[str, object]:
        # The outcome is read first, so that it never comes with the counts of an earlier moment.
        (state, error), summary = self._outcome, summary_of(self._coordinator)
        is_running = state == "running"
        periods = {name: Period.between(self._samples[0], summary, name) for name in summary.processors}
        fresh = {name: periods[name] for name, t in summary.processors.items() if t.age_seconds < _STALE_SECONDS}
        return {
            "pipeline": shown_path(self._plan.pipeline.path),
            "graph": self._graph,
            "preview": self._is_preview,
            "state": state,
            "error": error,
            "seconds": summary.seconds,
            "tallies": {
                name: self._figures(copy, summary, periods.get(name, Period()), is_running)
                for name, copy in self._plan.copies.items()
            },
            "bottlenecks": bottlenecks(self._plan, summary.processors, fresh) if is_running else [],
            "written": [{"target": each.target, "count": each.count, "unit": each.unit} for each in summary.written],
            "unknown": summary.unknown,
        }

    def _figures(self, copy: Copy, summary: Summary, period: Period, is_running: bool) -> dict[str, object]:
        tally = summary.processors.get(copy.name, Tally(copy.step.kind, copy.host))
        is_moving = is_running and not tally.ended and tally.age_seconds < _STALE_SECONDS
        is_blocked = any(other.is_blocking and other.host == tally.host for other in summary.processors.values())
        state, busy = _state(tally, is_running), min(1, period.per_second(period.busy_seconds))
        return {
            "state": "held up" if state == "working" and is_blocked and busy < _HELD_UP_SHARE else state,
            "read": tally.read,
            "reads": tally.reads,
            "readRate": period.per_second(period.read) if is_moving else 0,
            "sent": tally.sent,
            "sends": tally.sends,
            "sentRate": period.per_second(period.sent) if is_moving else 0,
            "backlog": None if tally.ended else tally.backlog,
            "fullness": tally.queued / CAPACITY,
            "busy": busy if is_moving else None,
            "busySeconds": tally.busy_seconds or 0,
            "rejected": tally.rejected,
            "examples": tally.newest_examples,
            "keptIn": self._kept_in(tally),
            "failedInputs": tally.failed_inputs,
            "lastFailure": tally.last_failure,
        }

    def _kept_in(self, tally: Tally) -> str | None:
        if tally.rejects_file is None or self._is_preview:
            return None
        return self._plan.pipeline.secrets.redact(str(tally.rejects_file))


def _state(tally: Tally, is_running: bool) -> str:
    if tally.ended:
        return tally.state
    if not is_running:
        return "stopped"
    if tally.age_seconds >= _STALE_SECONDS:
        return "no answer"
    if tally.is_blocking:
        return "blocking"
    return tally.state if tally.started else "starting"


def _graph(plan: Plan) -> dict[str, object]:
    """Each processor comes after those that feed it. The page can fold those of a `group` into one card."""
    return {
        "processors": [
            {
                "name": copy.name,
                "step": copy.step.name,
                "kind": copy.step.kind,
                "host": copy.host,
                "group": copy.step.composite or copy.step.name,
            }
            for copy in plan.copies.values()
        ],
        "channels": [
            {
                "from": route.producer,
                "to": route.consumer,
                "writer": route.channel.writer,
                "reader": route.channel.reader,
                "transport": route.transport,
            }
            for route in plan.routes
        ],
    }
