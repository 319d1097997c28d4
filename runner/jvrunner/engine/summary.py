"""What a run reports, while it goes and when it is over."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from jvrunner.diagnostics import Diagnostic

Activity = Literal[
    "working", "waiting for input", "waiting for room", "waiting for commit", "committing", "done", "failed", "stopped"
]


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
    state: Activity = "working"
    queued: int = 0
    """The weight in bytes of what waits for it."""
    backlog: int = 0
    """The rows or messages that wait for it."""
    in_hand: int = 0
    """Of those read, the rows or messages that it has taken last and may still work on."""
    busy_seconds: float | None = None
    """How long it has worked, rather than waited for other processors. Only a watched run measures that."""
    is_blocking: bool = False
    """In a watched run: whether it keeps its host's event loop from all else."""
    age_seconds: float = 0
    """How long ago another process has reported this, if it was not final."""
    started: float | None = None
    ended: float | None = None
    examples: list[str] = field(default_factory=list)
    """Its first rejections, in words."""
    newest_examples: list[str] = field(default_factory=list)
    rejects_file: Path | None = None
    sources: list[Source] = field(default_factory=list)
    failed_inputs: int = 0
    """For an endless source: its transactions that failed, and the inputs that it skipped."""
    last_failure: str = ""
    found_nothing_new: bool = False
    """For a stateful processor in a finite run: whether it sent no rows."""

    def followed_by(self, later: "Tally") -> "Tally":
        return replace(
            later,
            read=self.read + later.read,
            sent=self.sent + later.sent,
            rejected=self.rejected + later.rejected,
            busy_seconds=None if self.busy_seconds is None else self.busy_seconds + (later.busy_seconds or 0),
            started=self.started,
            examples=self.examples or later.examples,
            newest_examples=later.newest_examples or self.newest_examples,
            rejects_file=later.rejects_file or self.rejects_file,
            sources=self.sources + [each for each in later.sources if each not in self.sources],
            found_nothing_new=self.found_nothing_new and later.found_nothing_new,
        )


@dataclass
class Summary:
    processors: dict[str, Tally] = field(default_factory=dict)
    written: list[Written] = field(default_factory=list)
    started: float = 0
    seconds: float = 0
    warnings: tuple[Diagnostic, ...] = ()
    unknown: list[str] = field(default_factory=list)
    """The targets of which a commit may or may not have happened. `written` does not count that commit."""

    @property
    def rejected(self) -> int:
        return sum(tally.rejected for tally in self.processors.values())

    @property
    def rejects_files(self) -> list[Path]:
        return list(dict.fromkeys(t.rejects_file for t in self.processors.values() if t.rejects_file))

    def followed_by(self, later: "Summary") -> "Summary":
        """Of two passes in one run."""
        processors = dict(self.processors)
        for name, tally in later.processors.items():
            processors[name] = processors[name].followed_by(tally)
        written, unknown = self.written + later.written, self.unknown + later.unknown
        seconds = max(self.seconds, later.started + later.seconds - self.started)
        return replace(self, processors=processors, written=written, unknown=unknown, seconds=seconds)


class Cause(Enum):
    FATAL = auto()
    """No later input could get past it."""
    OUTAGE = auto()
    REFUSED = auto()
    """A `Failure`, which says in words what is wrong."""
    UNEXPECTED = auto()
    BROKEN_CHANNEL = auto()
    """It most likely follows from a failure at the channel's other end."""


class RunFailed(Exception):
    """The run began and did not finish. Nothing was committed but what `summary` has as written, or as unknown."""

    def __init__(self, message: str, processor: str | None = None, cause: Cause = Cause.FATAL) -> None:
        super().__init__(message)
        self.processor, self.cause = processor, cause
        self.in_target = False
        self.not_committed = False
        """Whether a target whose commit failed says that it is as it was."""
        self.traceback = ""
        self.own_code = False
        """Whether the traceback leads into the user's processor rather than into jvrunner."""
        self.summary = Summary()
