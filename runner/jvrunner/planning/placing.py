"""Makes the plan. A pure function of the pipeline and the options."""

import heapq
import math
from collections import Counter
from itertools import count, product

from jvrunner.pipeline import Channel, Pipeline
from jvrunner.pipeline.model import Transport
from jvrunner.planning.groups import Groups, ties
from jvrunner.planning.model import MAIN, Copy, Plan, Route


def make_plan(pipeline: Pipeline, *, workers: int = 1, cluster: bool = False) -> Plan:
    """Place a pipeline that has no `placement_faults`. `workers` counts the caller's process."""
    hosts = _Placer(pipeline, workers, cluster).place()
    copies: dict[str, list[Copy]] = {}
    for name, step in pipeline.steps.items():
        if (replicas := step.placement.replicas) == 1:
            copies[name] = [Copy(name, step, *hosts[name])]
        else:
            host = step.placement.host or name
            copies[name] = [
                Copy(f"{name}[{n}]", step, f"{host}[{n}]", f"replica {n} of {replicas}") for n in range(1, replicas + 1)
            ]
    numbers = count(1)
    routes = tuple(
        Route(next(numbers), channel, producer.name, consumer.name, *_transport(channel, producer, consumer))
        for channel in pipeline.channels
        for producer, consumer in product(copies[channel.producer], copies[channel.consumer])
    )
    return Plan(pipeline, {c.name: c for each in copies.values() for c in each}, routes, _rejoining(pipeline))


def _transport(channel: Channel, producer: Copy, consumer: Copy) -> tuple[Transport, str]:
    if channel.transport:
        return channel.transport, "as declared"
    return ("memory", "same host") if producer.host == consumer.host else ("http", "different hosts")


class _Placer:
    def __init__(self, pipeline: Pipeline, workers: int, cluster: bool) -> None:
        self.pipeline, self.workers, self.cluster = pipeline, workers, cluster
        self.steps = {name: step for name, step in pipeline.steps.items() if step.placement.replicas == 1}
        self.groups = Groups(pipeline)
        self.reasons = {name: "its jvm:host" for name, step in self.steps.items() if step.placement.host}

    def place(self) -> dict[str, tuple[str, str]]:
        """The host of each step that has no replicas, with the reason."""
        for tie in ties(self.pipeline):
            self._join(tie.one, tie.other, tie.reason)
        if self.cluster:
            self._pin_for_cluster()
        if self.workers > 1:
            self._keep_heavy_edges()
            self._spread()
        default = "spread by --workers" if self.workers > 1 else "the default"
        return {name: (self.groups.pin(name) or MAIN, self.reasons.get(name, default)) for name in self.steps}

    def _join(self, one: str, other: str, reason: str) -> None:
        if self.groups.join(one, other):
            self.reasons.setdefault(one, f"with {other}: {reason}")
            self.reasons.setdefault(other, f"with {one}: {reason}")

    def _pin_for_cluster(self) -> None:
        for name, step in self.steps.items():
            if not self.groups.pin(name) and (step.placement.cpus is not None or step.placement.resources):
                self.groups.pin_to(name, name)
                self.reasons[name] = "it asks for resources"
        for name, step in self.steps.items():
            is_local = step.traits.reads or step.traits.writes or not step.readers or not step.writers
            if is_local and not self.groups.pin(name):
                self.groups.pin_to(name, MAIN)
                self.reasons[name] = "sources, loaders and users of files stay with the caller"

    def _keep_heavy_edges(self) -> None:
        """Raw files never cross hosts. Tables stay together while that leaves work for every worker."""
        share = math.ceil(len(self.steps) / self.workers)
        edges = [c for c in self.pipeline.channels if c.producer in self.steps and c.consumer in self.steps]
        edges = [channel for channel in edges if channel.transport is None]
        for channel in edges:
            if channel.in_pieces:
                self._join(channel.producer, channel.consumer, f"a {channel.carries} is heavy to move")
        for channel in edges:
            if channel.carries and self.groups.size(channel.producer) + self.groups.size(channel.consumer) <= share:
                self._join(channel.producer, channel.consumer, f"a {channel.carries} is heavy to move")

    def _spread(self) -> None:
        """The largest group goes first, each to the host with the fewest processors."""
        sizes = Counter(self.groups.pin(name) for name in self.steps)
        names = [MAIN, *(f"worker-{n}" for n in range(2, self.workers + 1))]
        loads = [(sizes[host], rank, host) for rank, host in enumerate(names)]
        heapq.heapify(loads)
        for name in sorted(self.steps, key=lambda name: -self.groups.size(name)):
            if not self.groups.pin(name):
                load, rank, host = loads[0]
                self.groups.pin_to(name, host)
                heapq.heapreplace(loads, (load + self.groups.size(name), rank, host))


def _rejoining(pipeline: Pipeline) -> frozenset[str]:
    """The steps left once every dead end is pruned, directions aside: those on or between loops."""
    neighbours = {
        name: [*(c.producer for c in pipeline.inputs[name]), *(c.consumer for c in pipeline.outputs[name])]
        for name in pipeline.steps
    }
    degrees = {name: len(others) for name, others in neighbours.items()}
    ends = [name for name, degree in degrees.items() if degree < 2]
    for name in ends:
        for other in neighbours[name]:
            degrees[other] -= 1
            if degrees[other] == 1:
                ends.append(other)
    return frozenset(pipeline.steps).difference(ends)
