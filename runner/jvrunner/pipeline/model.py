"""A pipeline as plain values."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Literal

from jvrunner.diagnostics import Diagnostic, Location
from jvrunner.secrets import Secrets

Transport = Literal["memory", "http"]


@dataclass(frozen=True)
class Implementation:
    module: str | Path
    """An importable name, or a file."""
    name: str
    declared_at: Location


@dataclass(frozen=True)
class Placement:
    host: str | None = None
    replicas: int = 1
    partition_by: tuple[str, ...] = ()
    cpus: float | None = None
    resources: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Traits:
    """What a declaration tells the runner about a processor."""

    endless: bool = False
    incremental: bool = False
    """Whether each transaction of this source adds to the earlier ones, rather than being all that there is."""
    replaces: bool = False
    """Whether each commit of this loader undoes the one before."""
    needs_end: bool = False
    replicable: bool = True
    traces_rows: bool = False
    reads: tuple[Path, ...] = ()
    """The files, globs and folders that it names, other than those that it writes."""
    writes: tuple[Path, ...] = ()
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
    traits: Traits = Traits()
    placement: Placement = field(default_factory=Placement)
    iri: str | None = None
    group: str | None = None
    """The name of the `jvm:Pipeline` that it belongs to."""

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
    """Whether its messages are pieces of one thing, like a file, which cannot be dealt out or merged."""


@dataclass(frozen=True)
class Pipeline:
    path: Path
    steps: Mapping[str, Step]
    channels: tuple[Channel, ...]
    files: tuple[Path, ...] = ()
    """The user's source files."""
    checksums: Mapping[Path, str] = field(default_factory=dict)
    """The SHA-256 of each."""
    secrets: Secrets = field(default_factory=Secrets)
    warnings: tuple[Diagnostic, ...] = ()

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
        found: dict[str, frozenset[str]] = {}
        for name in self.order:
            own = frozenset([name] if self.steps[name].traits.endless else [])
            found[name] = own.union(*(found[channel.producer] for channel in self.inputs[name]))
        return found

    @property
    def endless(self) -> bool:
        return any(step.traits.endless for step in self.steps.values())

    def only(self, names: Iterable[str]) -> "Pipeline":
        """The part that consists of the named steps."""
        kept = set(names)
        return replace(
            self,
            steps={name: step for name, step in self.steps.items() if name in kept},
            channels=tuple(c for c in self.channels if c.producer in kept and c.consumer in kept),
        )
