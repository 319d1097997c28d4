"""Metrics are read off the run's own counts when they are asked for, so they cost nothing in between."""

from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from jvrunner.engine.coordinator import Coordinator
from jvrunner.live.status import summary_of

# Each has a field of a processor's tally.
_METRICS = (
    (CounterMetricFamily, "read", "read", "Rows or messages that a processor has taken."),
    (CounterMetricFamily, "sent", "sent", "Rows or messages that a processor has sent."),
    (CounterMetricFamily, "rejected", "rejected", "Rows that a processor has rejected."),
    (CounterMetricFamily, "failed_inputs", "failed_inputs", "Inputs of an endless source that failed or were skipped."),
    (CounterMetricFamily, "busy_seconds", "busy_seconds", "The time that a processor has worked, rather than waited."),
    (GaugeMetricFamily, "queued", "backlog", "Rows or messages that have arrived for a processor and are not taken."),
    (GaugeMetricFamily, "queued_bytes", "queued", "How full a processor's queue is."),
    (GaugeMetricFamily, "blocking", "is_blocking", "1 while a processor blocks its event loop."),
    (GaugeMetricFamily, "age_seconds", "age_seconds", "How long ago a processor's host has reported on it."),
)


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
        for family, metric_name, field, text in _METRICS:
            metric = family(f"jvrunner_{metric_name}", text, labels=labels)
            for name, tally in summary.processors.items():
                metric.add_metric([name, tally.host], getattr(tally, field))
            yield metric
        states = GaugeMetricFamily("jvrunner_state", "1 for what a processor is doing.", labels=[*labels, "state"])
        for name, tally in summary.processors.items():
            states.add_metric([name, tally.host, tally.state], 1)
        yield states
        committed = CounterMetricFamily("jvrunner_committed", "Rows that are stored.", labels=["processor", "target"])
        for written in summary.written:
            committed.add_metric([written.processor, written.target], written.count)
        yield committed
        yield GaugeMetricFamily("jvrunner_start_time_seconds", "When the run began.", summary.started)
