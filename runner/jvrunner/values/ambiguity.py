"""Values with two readings. Any other value of their column may settle which is meant."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.diagnostics import Failure
from jvrunner.values.notation import find_decimal_comma
from jvrunner.values.spool import Spool

__all__ = ["POINTS", "Ambiguity", "settled"]

POINTS = b"jvrunner.points"
"""In the metadata of a batch from a workbook, where a cell like 1.234 may be a number whatever the convention:
b"numbers" if all such cells are, and b"both" if others are text."""
_HELD_BYTES = 2**27

Work = Callable[[pa.RecordBatch], list[Any]]


@dataclass
class Ambiguity:
    """Which of two conventions a column follows."""

    subject: str
    question: str
    """The two readings, and the property that chooses."""
    given: str | None = None
    rejects: bool = False
    """Whether a value that nothing settles costs only its row. Otherwise it is a `Failure`."""
    heeds_commas: bool = False
    """Whether a decimal comma in another column puts the default in doubt."""
    comma_elsewhere: str | None = None
    """A cell of the file that has one."""
    units: dict[str, str] = field(default_factory=dict)
    """For each currency, a value in it. A column may have only one."""
    shown: dict[str, str] = field(default_factory=dict)
    """For each convention, a value that can be read in no other."""
    open: dict[str | None, str] = field(default_factory=dict)
    """Values with two readings, by the convention that they follow if nothing shows one."""
    is_unsettled: bool = False
    """Whether it is known that no convention holds."""
    reason: str = ""
    """Why none holds, as a clause about "it", the column."""
    has_ended: bool = False
    """Whether all values have been seen, so that to read some again shows nothing new."""

    position: int | None = None
    """That of the column in each batch, if it is known."""
    is_all_read: bool = False
    """Whether each cell at hand was a value or a usual null. One with a decimal comma would then be in `shown`."""
    points: bytes | None = None
    """What the batch at hand says under `POINTS`."""
    unreadable: pa.Array | None = None
    """Which of the values at hand are to be rejected."""

    @property
    def convention(self) -> str | None:
        return self.given or next(iter(self.shown), None)

    @property
    def pending(self) -> bool:
        return bool(self.open) and self.convention is None

    @property
    def is_steady(self) -> bool:
        """Whether a cell that is read now means what it does anywhere else in the column."""
        return not (self.pending or self.is_unsettled or self.points)

    @property
    def may_change(self) -> bool:
        """Whether a later value could change how those so far are read."""
        return bool(self.units) or (bool(self.open) and not self.given)

    def see(self, convention: str, text: pa.Array, proof: pa.Array) -> None:
        if convention not in self.shown and proof.true_count:
            self.see_value(convention, _first(text, proof))

    def see_value(self, convention: str, proof: str) -> None:
        self.shown.setdefault(convention, proof)
        self._check()

    def see_unit(self, unit: str, text: pa.Array, has_it: pa.Array) -> None:
        self.units.setdefault(unit, _first(text, has_it))
        if len(self.units) > 1:
            one, other, *_ = self.units.values()
            self.doubt(f'"{one}" and "{other}" are in different currencies; read the column as text, and convert it')

    def record(self, text: pa.Array, unclear: pa.Array, default: str | None = None) -> None:
        if default not in self.open and unclear.true_count:
            self.open[default] = _first(text, unclear)
            self._check()
        if self.is_unsettled:
            self.reject(unclear)

    def reject(self, unclear: pa.Array) -> None:
        unclear = unclear.fill_null(False)
        self.unreadable = unclear if self.unreadable is None else pc.or_(self.unreadable, unclear)

    def conclude(self) -> None:
        self.has_ended = True
        if self.pending and None in self.open:
            self.doubt(f'"{self.open[None]}" {self.question}')
        elif self.pending and self.comma_elsewhere:
            self.doubt(f'another column has "{self.comma_elsewhere}", so "{self.open["."]}" {self.question}')

    def doubt(self, reason: str) -> None:
        self.reason = reason
        self._give_up(f"{self.subject}: {reason}")

    def _check(self) -> None:
        if self.open and len(self.shown) > 1 and not self.given:
            one, other = sorted(self.shown.values())
            conflict = f'has both "{one}" and "{other}", so "{min(self.open.values())}" {self.question}'
            self.reason = f"it {conflict}"
            self._give_up(f"{self.subject} {conflict}")

    def _give_up(self, problem: str) -> None:
        if not self.rejects:
            raise Failure(problem)
        self.is_unsettled = True


def settled(items: Iterable[Any], work: Work, ambiguities: list[Ambiguity]) -> Iterator[Any]:
    """The results of `work` for each batch. After an ambiguous value, batches wait until it is settled.

    What is not a batch passes through.
    """

    def apply(batch: pa.RecordBatch) -> list[Any]:
        points = (batch.schema.metadata or {}).get(POINTS)
        for ambiguity in ambiguities:
            ambiguity.points = points
        results = work(batch)
        _compare_columns(batch, ambiguities)
        return results

    if any(ambiguity.rejects for ambiguity in ambiguities):
        return _settled_at_the_end(items, apply, ambiguities)
    return _settled_by_first_proof(items, apply, ambiguities)


def _compare_columns(batch: pa.RecordBatch, ambiguities: list[Ambiguity]) -> None:
    """Tells the columns that have not shown their decimal mark of a decimal comma in any other, declared or not."""
    unsure = [each for each in ambiguities if each.heeds_commas and not (each.convention or each.comma_elsewhere)]
    if not unsure:
        return
    cleared = {each.position for each in ambiguities if each.is_all_read and "," not in (each.given, *each.shown)}
    if example := find_decimal_comma(batch.select([n for n in range(batch.num_columns) if n not in cleared])):
        for ambiguity in unsure:
            ambiguity.comma_elsewhere = example


def _settled_by_first_proof(items: Iterable[Any], work: Work, ambiguities: list[Ambiguity]) -> Iterator[Any]:
    """A value that shows the other convention fails the whole input, so what was passed on by then does no harm."""
    with Spool() as waiting:
        for item in items:
            results = work(item) if isinstance(item, pa.RecordBatch) else [item]
            if isinstance(item, pa.RecordBatch) and (waiting or any(ambiguity.pending for ambiguity in ambiguities)):
                waiting.add(item)
                if not any(ambiguity.pending for ambiguity in ambiguities):
                    yield from (result for batch in waiting.drain() for result in work(batch))
            else:
                yield from results
        for ambiguity in ambiguities:
            ambiguity.conclude()
        yield from (result for batch in waiting.drain() for result in work(batch))


def _settled_at_the_end(items: Iterable[Any], work: Work, ambiguities: list[Ambiguity]) -> Iterator[Any]:
    """The last row may yet prove the other convention. Mostly it does not, so the first results are kept."""

    def readings() -> list[str | None]:
        return [ambiguity.convention for ambiguity in ambiguities]

    held, held_bytes = [], 0
    with Spool() as overflow:
        for item in items:
            if not isinstance(item, pa.RecordBatch):
                yield item
                continue
            results = work(item)
            if not any(ambiguity.may_change for ambiguity in ambiguities):
                yield from results
            elif held_bytes < _HELD_BYTES:
                held.append((item, results, readings()))
                held_bytes += item.get_total_buffer_size()
            else:
                overflow.add(item)
        for ambiguity in ambiguities:
            ambiguity.conclude()
        is_sound = not any(ambiguity.is_unsettled for ambiguity in ambiguities)
        for batch, results, assumed in held:
            yield from results if is_sound and assumed == readings() else work(batch)
        for batch in overflow.drain():
            yield from work(batch)


def _first(text: pa.Array, mask: pa.Array) -> str:
    return str(text[pc.indices_nonzero(mask)[0].as_py()].as_py())
