"""Turns records, from JSON or from messages, into batches and rejections."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from jvrunner import Rejection, quoted
from jvrunner.formats.conforming import NO_KEY
from jvrunner.formats.headers import folded
from jvrunner.formats.json_columns import as_texts, escaped, has_infinity, has_surrogate, kind_of, text_of, typed_values
from jvrunner.rows import traced
from jvrunner.rows.marks import with_absent_keys, with_numbers

MOST_RUNS = 100
"""Each run of records of like types is a batch. Past this many, their columns are text."""

Numbered = dict[int, Any]
"""Records by their lines."""


class _Unfit(Exception):
    """Some value might be altered, so each record needs a closer look."""


@dataclass
class Tabulator:
    declared: Mapping[str, str]
    """The type of each declared column, by its folded name. Empty where none are declared."""
    are_events: bool = False
    """Whether each record stands alone, so that its undeclared keys get neither types nor nulls from the others."""

    def batches(self, name: str, numbered: Numbered, reread: Callable[[int], Any] | None = None) -> Iterator[Any]:
        """Batches of the objects among the values, and rejections of the others.

        `reread` gives the record of a line again, decoded `WITH_DIGITS`.
        """
        if others := {number: each for number, each in numbered.items() if type(each) is not dict}:
            yield Rejection(_as_written(name, others), "is not a JSON object")
            numbered = _without(numbered, others)
        try:
            yield from list(self._of_objects(name, numbered))
        except _Unfit:
            if reread:
                numbered = {number: reread(number) for number in numbered}
            if faults := {number: fault for number, each in numbered.items() if (fault := self._fault(each))}:
                columns, reasons = map(pa.array, zip(*faults.values(), strict=True))
                yield Rejection(_as_written(name, {number: numbered[number] for number in faults}), reasons, columns)
            yield from self._of_objects(name, _without(numbered, faults), is_screened=True)

    def _of_objects(self, name: str, numbered: Numbered, *, is_screened: bool = False) -> Iterator[Any]:
        keys = _keys(numbered)
        known = {key for key in keys if not self.declared or folded(key) in self.declared}
        if (self.declared or self.are_events) and any(map(known.isdisjoint, numbered.values())):
            foreign = {number: each for number, each in numbered.items() if known.isdisjoint(each)}
            rows, _ = Tabulator({})._table(name, foreign, _keys(foreign), is_screened=True)
            yield Rejection(rows, pa.array(map(_none_declared, foreign.values())) if self.declared else "has no keys")
            numbered = _without(numbered, foreign)
            keys = _keys(numbered)
        if not numbered:
            return
        table, mixed = self._table(name, numbered, keys, is_screened=is_screened)
        if not mixed:
            yield table
            return
        runs = list(islice(_runs_of_one_type(numbered, mixed), MOST_RUNS + 1))
        if len(runs) > MOST_RUNS:
            yield with_numbers(table, {key: _lines_with_numbers(numbered, key) for key in mixed})
            return
        for run in runs:
            yield self._table(name, run, _keys(run), is_screened=True)[0]

    def _table(
        self, name: str, numbered: Numbered, keys: Collection[str], *, is_screened: bool
    ) -> tuple[pa.RecordBatch, list[str]]:
        """The batch, and the undeclared keys of events whose values it has made text."""
        records, columns, mixed, nulls = list(numbered.values()), {}, [], {}
        for key in keys or [NO_KEY]:
            base, values = self.declared.get(folded(key)), [record.get(key) for record in records]
            stands_alone = self.are_events and not base
            column, label = typed_values(values, base), escaped(key)
            may_need_digits = base in ("text", "integer") and (column is None or column.type == pa.float64())
            if may_need_digits and not is_screened and float in map(type, values):
                raise _Unfit
            if column is None:
                column = as_texts(values, base)
                if not is_screened and (
                    any(map(has_surrogate, values)) or (stands_alone and has_infinity(values, None))
                ):
                    raise _Unfit
                if stands_alone:
                    mixed.append(key)
            if not is_screened and (label != key or (stands_alone and has_infinity(values, column.type))):
                raise _Unfit
            if stands_alone and column.null_count:
                lines = [number for number, record in numbered.items() if record.get(key, True) is None]
                if len(lines) < column.null_count:
                    nulls[key] = lines
            columns[label] = column
        first, last = next(iter(numbered)), next(reversed(numbered))
        origins = first if last - first + 1 == len(numbered) else pa.array(numbered.keys())
        table = traced(pa.RecordBatch.from_arrays(list(columns.values()), list(columns)), name, origins)
        return with_absent_keys(table, nulls), mixed

    def _fault(self, record: dict[str, Any]) -> tuple[str, str] | None:
        """The key of a value that no column holds, and why. In a file, an undeclared key is mostly ignored."""
        for key, value in record.items():
            if self.declared and not self.are_events and folded(key) not in self.declared:
                continue
            if has_surrogate(key) or has_surrogate(value):
                return escaped(key), "has half of a surrogate pair, which is no character"
            if self.are_events and folded(key) not in self.declared and has_infinity([value], None):
                return key, "is too large for a number"
        return None


def _keys(numbered: Numbered) -> Collection[str]:
    return dict.fromkeys(chain.from_iterable(numbered.values()))


def _without(numbered: Numbered, lines: Collection[int]) -> Numbered:
    return {number: each for number, each in numbered.items() if number not in lines}


def _as_written(name: str, numbered: Numbered) -> pa.RecordBatch:
    rows = pa.record_batch({"": [text_of(each) or "null" for each in numbered.values()]})
    return traced(rows, name, pa.array(numbered.keys()))


def _none_declared(record: dict[str, Any]) -> str:
    keys = escaped(quoted(key[:60] for key in islice(record, 5)))
    return f"has none of the declared keys, only {keys}" if record else "has none of the declared keys"


def _runs_of_one_type(numbered: Numbered, keys: list[str]) -> Iterator[Numbered]:
    run: Numbered = {}
    kinds: dict[str, object] = {}
    for number, record in numbered.items():
        own = {key: kind_of(record[key]) for key in keys if record.get(key) is not None}
        if any(kinds.get(key, kind) != kind for key, kind in own.items()):
            yield run
            run, kinds = {}, {}
        run[number] = record
        kinds |= own
    yield run


def _lines_with_numbers(numbered: Numbered, key: str) -> list[int]:
    values = ((number, record.get(key)) for number, record in numbered.items())
    return [number for number, value in values if isinstance(value, int | float) and kind_of(value) is float]
