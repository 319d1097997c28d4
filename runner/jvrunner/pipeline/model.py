"""A pipeline as plain values."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Literal, NamedTuple

from jvrunner.addresses import S3Object
from jvrunner.diagnostics import Diagnostic, Location
from jvrunner.secrets import Secrets

Transport = Literal["memory", "http"]


@dataclass(frozen=True)
class Implementation:
    module: str | Path
    """An importable name, or a file."""
    name: str
    declared_at: Location
    built_in: bool = False
    """Whether it comes with jvrunner, so that its tracebacks are of no use to the user."""


@dataclass(frozen=True)
class Placement:
    host: str | None = None
    replicas: int = 1
    partition_by: tuple[str, ...] = ()
    cpus: float | None = None
    resources: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Limit:
    """How many rows a processor may reject: a count, or a percentage of all that it has seen."""

    amount: Decimal
    is_share: bool

    @classmethod
    def parse(cls, text: str) -> "Limit":
        """Raises ValueError."""
        if re.fullmatch(r"[0-9]+", text):
            return cls(Decimal(text), is_share=False)
        share = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?%", text)
        if share and Decimal(share[1]) <= 100:
            return cls(Decimal(share[1]), is_share=True)
        raise ValueError('write a count, like 10, or a share up to 100%, like "1%"')

    def is_exceeded(self, rejected: int, total: int) -> bool:
        if self.is_share:
            return 100 * rejected > self.amount * total
        return rejected > self.amount

    def __str__(self) -> str:
        return f"{self.amount}%" if self.is_share else str(self.amount)


class StateIdentity(NamedTuple):
    """What a stateful processor reads. Destinations store this with its state."""

    name: str
    relative_name: str
    """The same with paths taken from the pipeline's folder, which holds when that is moved."""
    is_given: bool
    """Whether the name is a `jvm:stateName`."""
    title: str
    depends_on: dict[str, str]
    """A digest of each property that gives the state its meaning."""


@dataclass(frozen=True)
class Traits:
    """What a declaration tells the runner about a processor."""

    endless: bool = False
    incremental: bool = False
    """Whether each transaction of this source adds to the earlier ones, rather than being all that there is."""
    polled: bool = False
    """Whether each transaction of this source is all that there is at that time."""
    state: StateIdentity | None = None
    """Set if it keeps state, and so sends only what is new."""
    replaces: bool = False
    """Whether the pipeline says that each commit of this loader undoes the one before."""
    lacks_mode: bool = False
    """Whether this loader could be told how to treat the rows that are there, and is not."""
    only_adds: bool = False
    """Whether this loader would store the same rows again if it got them again, and has no mode to say otherwise."""
    destination: tuple[str | None, ...] = ()
    """The values that together name what this loader fills. None is a value that is left to the target."""
    max_rejected: Limit | None = None
    needs_end: bool = False
    needs_snapshot: bool = False
    """Whether it takes the input of each run or transaction for all that there is."""
    replicable: bool = True
    traces_rows: bool = False
    stores_types: bool = False
    reads: tuple[Path | S3Object, ...] = ()
    """The files, globs and folders that it names, other than those that it writes."""
    writes: tuple[Path | S3Object, ...] = ()
    may_store: bool = False
    """Whether it may store what it reads by itself, outside the commit."""
    prints: bool = False
    shares: str | None = None
    """Something, like a database file, that all who use it must use from one process."""


@dataclass(frozen=True)
class Step:
    """One use of a processor."""

    name: str
    kind: str
    location: Location
    implementation: Implementation
    arguments: Mapping[str, object]
    """A property that has no value is left out."""
    properties: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    writers: tuple[str, ...] = ()
    carries: Mapping[str, str] = field(default_factory=dict)
    """What each reader carries, where that is declared. "*" is a reader of any name."""
    has_any_writer: bool = False
    """Whether it has a writer of any name."""
    traits: Traits = Traits()
    placement: Placement = field(default_factory=Placement)
    iri: str | None = None
    group: str | None = None
    """The name of the `jvm:Pipeline` that it belongs to."""
    composite: str | None = None
    """The name of the outermost composite that it is a part of."""

    @property
    def title(self) -> str:
        return self.name if self.kind.rpartition(":")[2] == self.name else f"{self.name} ({self.kind})"


@dataclass(frozen=True)
class Channel:
    producer: str
    consumer: str
    location: Location
    writer: str = "output"
    reader: str = "input"
    transport: Transport | None = None
    """None leaves the choice to the plan."""
    port: int | None = None
    carries: str | None = None
    unit: str | None = None
    """What one of its messages, or of its rows, is called."""
    in_pieces: bool = False
    """Whether its messages are pieces of one thing, like a file, which cannot be split among replicas or merged."""


@dataclass(frozen=True)
class Pipeline:
    path: Path
    steps: Mapping[str, Step]
    channels: tuple[Channel, ...]
    files: tuple[Path, ...] = ()
    """The user's source files."""
    checksums: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each, and of each import that was fetched, by URL."""
    secrets: Secrets = field(default_factory=Secrets)
    warnings: tuple[Diagnostic, ...] = ()
    other_states: tuple[StateIdentity, ...] = ()
    """Where this is a part of a pipeline: those of the stateful steps in the rest."""

    @cached_property
    def inputs(self) -> Mapping[str, list[Channel]]:
        found = defaultdict(list)
        for channel in self.channels:
            found[channel.consumer].append(channel)
        return {name: found[name] for name in self.steps}

    @cached_property
    def outputs(self) -> Mapping[str, list[Channel]]:
        found = defaultdict(list)
        for channel in self.channels:
            found[channel.producer].append(channel)
        return {name: found[name] for name in self.steps}

    @cached_property
    def order(self) -> tuple[str, ...]:
        """The names of the steps, each after all that feed it."""
        feeders = {name: [channel.producer for channel in self.inputs[name]] for name in self.steps}
        return tuple(TopologicalSorter(feeders).static_order())

    @cached_property
    def streams(self) -> Mapping[str, frozenset[str]]:
        """For each step, the endless sources whose data reaches it, itself included."""
        return self._reached_by({name for name, step in self.steps.items() if step.traits.endless})

    @cached_property
    def stateful_steps(self) -> tuple[str, ...]:
        return tuple(name for name, step in self.steps.items() if step.traits.state)

    @cached_property
    def state_sources(self) -> Mapping[str, frozenset[str]]:
        """For each step, the stateful steps whose data reaches it, itself included."""
        return self._reached_by(set(self.stateful_steps))

    @cached_property
    def data_streams(self) -> Mapping[str, frozenset[str]]:
        """Like `streams`, without the sources of which a step gets only what has been rejected."""
        channels = tuple(channel for channel in self.channels if channel.writer != "rejected")
        return replace(self, channels=channels).streams

    @cached_property
    def stream_groups(self) -> Mapping[str, frozenset[str]]:
        """For each endless source, those whose data meets its own, however indirectly, and itself."""
        groups: dict[str, frozenset[str]] = {}
        for streams in dict.fromkeys(self.streams.values()):
            joined = streams.union(*(groups.get(source, ()) for source in streams))
            groups.update(dict.fromkeys(joined, joined))
        return groups

    @property
    def endless(self) -> bool:
        return any(step.traits.endless for step in self.steps.values())

    def upstream(self, names: Iterable[str]) -> set[str]:
        """The named steps, and all whose data reaches one of them."""
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(channel.producer for channel in self.inputs[name])
        return found

    def only(self, names: Iterable[str]) -> "Pipeline":
        """The part that consists of the named steps."""
        kept = set(names)
        others = [step.traits.state for name, step in self.steps.items() if name not in kept and step.traits.state]
        return replace(
            self,
            steps={name: step for name, step in self.steps.items() if name in kept},
            channels=tuple(c for c in self.channels if c.producer in kept and c.consumer in kept),
            other_states=(*self.other_states, *others),
        )

    def _reached_by(self, sources: set[str]) -> Mapping[str, frozenset[str]]:
        found: dict[str, frozenset[str]] = {}
        for name in self.order:
            own = frozenset(sources & {name})
            found[name] = own.union(*(found[channel.producer] for channel in self.inputs[name]))
        return found
