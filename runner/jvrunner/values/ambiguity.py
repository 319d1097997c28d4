"""Values with two readings, which the rest of their column settles wherever in the file it stands."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.diagnostics import Failure
from jvrunner.values.spool import Spool

POINTS = b"jvrunner.points"
"""In the metadata of a batch from a workbook, where a cell like 1.234 may be a number whatever the convention:
b"numbers" if all such cells are, and b"both" if others are text."""


@dataclass
class Ambiguity:
    """Which of two conventions a column follows."""

    subject: str
    question: str
    """The two readings, and the property that chooses."""
    given: str | None = None
    shown: dict[str, str] = field(default_factory=dict)
    """For each convention, a value that can be read in no other."""
    open: dict[str | None, str] = field(default_factory=dict)
    """Values with two readings, by the convention that they follow if nothing shows one."""

    points: bytes | None = None
    """What the batch at hand says under `POINTS`."""

    @property
    def convention(self) -> str | None:
        return self.given or next(iter(self.shown), None)

    @property
    def pending(self) -> bool:
        return bool(self.open) and self.convention is None

    def see(self, convention: str, text: pa.Array, proof: pa.Array) -> None:
        if convention not in self.shown and proof.true_count:
            self.shown[convention] = _first(text, proof)
            self._check()

    def record(self, text: pa.Array, unclear: pa.Array, default: str | None = None) -> None:
        if default not in self.open and unclear.true_count:
            self.open[default] = _first(text, unclear)
            self._check()

    def conclude(self) -> None:
        """The column has ended."""
        if self.pending and None in self.open:
            raise Failure(f'{self.subject}: "{self.open[None]}" {self.question}')

    def _check(self) -> None:
        if self.open and len(self.shown) > 1 and not self.given:
            (one, other), value = sorted(self.shown.values()), min(self.open.values())
            raise Failure(f'{self.subject} has both "{one}" and "{other}", so "{value}" {self.question}')


def settled(
    items: Iterable[Any], work: Callable[[pa.RecordBatch], list[Any]], ambiguities: list[Ambiguity]
) -> Iterator[Any]:
    """The results of `work` for each batch. From a value in question on, batches wait on disk until it is settled.

    What is not a batch passes through.
    """

    def apply(batch: pa.RecordBatch) -> list[Any]:
        points = (batch.schema.metadata or {}).get(POINTS)
        for ambiguity in ambiguities:
            ambiguity.points = points
        return work(batch)

    with Spool() as waiting:
        for item in items:
            results = apply(item) if isinstance(item, pa.RecordBatch) else [item]
            if isinstance(item, pa.RecordBatch) and (waiting or any(ambiguity.pending for ambiguity in ambiguities)):
                waiting.add(item)
                if not any(ambiguity.pending for ambiguity in ambiguities):
                    yield from (result for batch in waiting.drain() for result in apply(batch))
            else:
                yield from results
        for ambiguity in ambiguities:
            ambiguity.conclude()
        yield from (result for batch in waiting.drain() for result in apply(batch))


def _first(text: pa.Array, mask: pa.Array) -> str:
    return str(text[pc.index(mask, True).as_py()].as_py())
