"""Sets of steps that must, or had better, share a process."""

from collections.abc import Iterator
from typing import NamedTuple

from jvrunner.diagnostics import Location
from jvrunner.pipeline import Pipeline
from jvrunner.planning.modes import sharing_destinations


class Groups:
    """A union-find over the steps that knows each group's size and the host that it is pinned to."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._leaders = {name: name for name in pipeline.steps}
        self._sizes = dict.fromkeys(pipeline.steps, 1)
        self._pins = {name: step.placement.host for name, step in pipeline.steps.items()}

    def leader(self, name: str) -> str:
        while (above := self._leaders[name]) != name:
            self._leaders[name] = self._leaders[above]
            name = above
        return name

    def size(self, name: str) -> int:
        return self._sizes[self.leader(name)]

    def pin(self, name: str) -> str | None:
        return self._pins[self.leader(name)]

    def pin_to(self, name: str, host: str) -> None:
        self._pins[self.leader(name)] = host

    def join(self, one: str, other: str) -> bool:
        """Unite two groups, unless they are pinned to different hosts."""
        one, other = self.leader(one), self.leader(other)
        if len({self._pins[one], self._pins[other]} - {None}) > 1:
            return False
        if one != other:
            self._leaders[other] = one
            self._sizes[one] += self._sizes[other]
            self._pins[one] = self._pins[one] or self._pins[other]
        return True


class Tie(NamedTuple):
    """Two steps that can only work in one process."""

    one: str
    other: str
    reason: str
    location: Location
    hint: str = "give them one jvm:host"


def ties(pipeline: Pipeline) -> Iterator[Tie]:
    for channel in pipeline.channels:
        if channel.transport == "memory":
            hint = "use jvm:Channel, which suits any placement"
            yield Tie(channel.producer, channel.consumer, "a jvm:MemoryChannel joins them", channel.location, hint)
    users: dict[str, str] = {}
    for name, step in pipeline.steps.items():
        if step.traits.shares and (first := users.setdefault(step.traits.shares, name)) != name:
            yield Tie(first, name, "they write to one database", step.location)
    for one, other in sharing_destinations(pipeline):
        if not one.traits.shares:
            yield Tie(one.name, other.name, "they fill one destination", other.location)
