"""Metrics are read off the run's own counts when they are asked for, so they cost nothing in between."""

from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from jvrunner.engine.coordinator import Coordinator
from jvrunner.live.status import summary_of

_COUNTERS = {
    "read": "Rows or messages that a processor has taken.",
    "sent": "Rows or messages that a processor has sent.",
    "rejected": "Rows that a processor has rejected.",
    "failed_inputs": "Transactions of an endless source that failed, and inputs that it skipped.",
    "busy_seconds": "The time that a processor has worked, rather than waited for others.",
}
_GAUGES = {
    "queued_bytes": ("queued", "What waits for a processor."),
    "blocking": ("is_blocking", "1 while a processor blocks its event loop."),
    "age_seconds": ("age_seconds", "How long ago a processor's host has reported on it."),
}


def metrics_route(coordinator: Coordinator) -> web.RouteDef:
    registry = CollectorRegistry()
    registry.register(_RunCollector(coordinator))

    async def metrics(request: web.Request) -> web.Response:
        encode, media_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": media_type})

    return web.get("/metrics", metrics)


class _RunCollector(Collector):
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator

    def collect(self) -> Iterator[Metric]:
        summary, labels = summary_of(self._coordinator), ["processor", "host"]
        counters = {
            name: CounterMetricFamily(f"jvrunner_{name}", text, labels=labels) for name, text in _COUNTERS.items()
        }
        gauges = {
            field: GaugeMetricFamily(f"jvrunner_{name}", text, labels=labels) for name, (field, text) in _GAUGES.items()
        }
        states = GaugeMetricFamily("jvrunner_state", "1 for what a processor is doing.", labels=[*labels, "state"])
        committed = CounterMetricFamily("jvrunner_committed", "Rows that are stored.", labels=["processor", "target"])
        for name, tally in summary.processors.items():
            for field, counter in counters.items():
                counter.add_metric([name, tally.host], getattr(tally, field))
            for field, gauge in gauges.items():
                gauge.add_metric([name, tally.host], getattr(tally, field))
            states.add_metric([name, tally.host, tally.state], 1)
        for written in summary.written:
            committed.add_metric([written.processor, written.target], written.count)
        yield from (*counters.values(), *gauges.values(), states, committed)
        yield GaugeMetricFamily("jvrunner_start_time_seconds", "When the run began.", summary.started)
