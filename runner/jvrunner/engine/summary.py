"""What a run reports, while it goes and when it is over."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jvrunner.diagnostics import Diagnostic


@dataclass(frozen=True)
class Written:
    """What a commit put where."""

    target: str
    """For people: `table "wells" in wells.sqlite`."""
    count: int
    processor: str = ""
    address: str = ""
    """For programs: a `file:` URI or a URL."""
    unit: str = "row"


@dataclass
class Source:
    """Something that a processor has read from outside."""

    address: str
    sha256: str | None = None


@dataclass
class Tally:
    """One processor's part. It counts rows where tables passed, and otherwise messages."""

    kind: str
    host: str
    machine: str = ""
    read: int = 0
    sent: int = 0
    rejected: int = 0
    reads: str | None = None
    sends: str | None = None
    """What it counts on each side, like "row". None for a side that it does not have."""
    state: Literal["working", "waiting for input", "waiting for room", "done", "failed", "stopped"] = "working"
    queued: int = 0
    """The weight in bytes of what waits for it."""
    started: float | None = None
    ended: float | None = None
    examples: list[str] = field(default_factory=list)
    """Its first rejections, in words."""
    rejects_file: Path | None = None
    sources: list[Source] = field(default_factory=list)


@dataclass
class Summary:
    processors: dict[str, Tally] = field(default_factory=dict)
    written: list[Written] = field(default_factory=list)
    started: float = 0
    seconds: float = 0
    warnings: tuple[Diagnostic, ...] = ()

    @property
    def rejected(self) -> int:
        return sum(tally.rejected for tally in self.processors.values())

    @property
    def rejects_files(self) -> list[Path]:
        return list(dict.fromkeys(t.rejects_file for t in self.processors.values() if t.rejects_file))


class RunFailed(Exception):
    """The run began and did not finish. Nothing was committed but what `summary.written` lists."""

    def __init__(self, message: str, processor: str | None = None) -> None:
        super().__init__(message)
        self.processor = processor
        self.traceback = ""
        self.own_code = False
        """Whether the traceback leads into the user's processor rather than into jvrunner."""
        self.echo = False
        """Whether it probably only follows from a failure on another host."""
        self.summary = Summary()
