"""Turns blocks of JSON records into batches and rejections."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection, quoted
from jvrunner.formats.headers import folded
from jvrunner.formats.json_blocks import Block, members_by_key
from jvrunner.formats.json_columns import Budget, column_of
from jvrunner.formats.json_events import MOST_RUNS, numbers_among, runs_of_one_type
from jvrunner.formats.new_columns import UNDECLARED
from jvrunner.formats.unifying import JSON, MOST_COLUMNS, NO_KEY
from jvrunner.rows import joined, traced
from jvrunner.rows.json_texts import Objects, compact, plain_text, split_lines
from jvrunner.rows.marks import with_absent_keys, with_numbers
from jvrunner.rows.written import with_records

_FREE_CELLS, _CELLS_PER_BYTE = 2**22, 16
_MOST_IGNORED = 100
"""Of the keys that are ignored, so many are read all the same, for messages about misspelt ones."""
_record = msgspec.json.Decoder(dict[str, msgspec.Raw])


@dataclass
class _Records:
    """Sound objects, a line for each."""

    source: str
    text: bytes
    lines: pa.Array
    objects: Objects = field(init=False)

    def __post_init__(self) -> None:
        self.objects = Objects(self.text)

    def where(self, wanted: pa.Array) -> "_Records":
        return _Records(self.source, joined(split_lines(self.text).filter(wanted)), self.lines.filter(wanted))

    def as_rows(self) -> pa.RecordBatch:
        return traced(pa.record_batch({"": compact(split_lines(self.text))}), self.source, self.lines)


@dataclass
class Tabulator:
    """A declared key becomes a column of JSON, to be typed later. Each other key gets the type that its block shows."""

    declared: frozenset[str] = frozenset()
    """Folded. Empty where no columns are declared."""
    new_columns: str = "add"
    are_events: bool = False
    """Whether each record stands alone, so that its undeclared keys get neither types nor nulls from the others."""
    mixed: set[str] = field(default_factory=set)
    """The undeclared keys whose values have had no one type in some block."""

    def batches(self, name: str, block: Block) -> Iterator[Any]:
        records, rejection = _screened(name, block, self._takes_nan)
        if rejection:
            yield rejection
        if self.declared or self.are_events:
            records = yield from self._without_foreign(records)
        if self.declared and self.new_columns == "refuse":
            records = yield from self._without_undeclared(records)
        if not records.text:
            return
        table, mixed = self._table(records)
        self.mixed.update(mixed)
        if not (mixed and self.are_events):
            yield table
            return
        texts = {key: records.objects.texts(key) for key in mixed}
        runs = list(islice(runs_of_one_type(texts.values()), MOST_RUNS + 1))
        if len(runs) > MOST_RUNS:
            numbers = {key: records.lines.filter(numbers_among(each)).to_pylist() for key, each in texts.items()}
            yield with_numbers(table, numbers)
        elif len(runs) == 1:
            yield table
        else:
            each_record = split_lines(records.text)
            for run in runs:
                yield self._table(_Records(name, joined(each_record[run]), records.lines[run]))[0]

    def is_declared(self, key: str) -> bool:
        return bool(self.declared) and folded(key) in self.declared

    def _takes_nan(self, key: str) -> bool:
        """Python writes NaN into JSON. In a declared column it is null, as it is in a cell."""
        return self.is_declared(key) or (bool(self.declared) and self.new_columns == "ignore")

    def _without_undeclared(self, records: _Records) -> Generator[Rejection, None, _Records]:
        undeclared = {key for key in records.objects.keys if not self.is_declared(key)}
        if not undeclared:
            return records
        firsts = [
            next(((key, bytes(text)) for key, text in row.items() if key in undeclared and bytes(text) != b"null"), ())
            for row in records.objects.dicts()
        ]
        if not any(firsts):
            return records
        is_refused = pa.array(map(bool, firsts))
        keys, texts = (pa.array(each, pa.string()) for each in zip(*filter(None, firsts), strict=True))
        yield Rejection(records.where(is_refused).as_rows(), UNDECLARED, keys, plain_text(texts))
        return records.where(pc.invert(is_refused))

    def _without_foreign(self, records: _Records) -> Generator[Rejection, None, _Records]:
        known = [key for key in records.objects.keys if not self.declared or self.is_declared(key)]
        if not records.text or (known and all(records.objects.have(known[0]))):
            return records
        rows, is_foreign = records.objects.dicts(), set(known).isdisjoint
        foreign = pa.array(map(is_foreign, rows))
        if not foreign.true_count:
            return records
        reasons = pa.array(map(_none_declared, filter(is_foreign, rows))) if self.declared else "has no keys"
        yield Rejection(records.where(foreign).as_rows(), reasons)
        return records.where(pc.invert(foreign))

    def _table(self, records: _Records) -> tuple[pa.RecordBatch, list[str]]:
        """The batch, and the undeclared keys whose values have no one type."""
        objects, budget = records.objects, Budget(_FREE_CELLS + _CELLS_PER_BYTE * len(records.text))
        others = [key for key in objects.keys if not self.is_declared(key)]
        is_passed_on = not self.declared or self.new_columns == "add"
        left_out = set() if is_passed_on else set(others[_MOST_IGNORED:])
        keys = [key for key in objects.keys if key not in left_out]
        if len(keys) > MOST_COLUMNS or not budget.allows(len(keys) * len(objects)):
            raise Failure(
                f"{records.source} has {len(keys):,} different keys in {len(objects):,} records, which make no table;"
                " name those that you want in jvm:columns"
            )
        columns, mixed, nulls = {}, [], {}
        for key in keys:
            texts = objects.texts(key)
            if self.is_declared(key) or not is_passed_on:
                columns[key] = JSON.wrap_array(texts)
                continue
            columns[key], is_mixed = column_of(texts, budget)
            if is_mixed:
                mixed.append(key)
            if self.are_events and texts.null_count and not all(present := objects.have(key)):
                nulls[key] = records.lines.filter(pc.and_(texts.is_null(), pa.array(present))).to_pylist()
        table = pa.record_batch(columns or {NO_KEY: pa.nulls(len(objects))})
        first, last = records.lines[0].as_py(), records.lines[-1].as_py()
        table = traced(table, records.source, first if last - first + 1 == len(table) else records.lines)
        return with_records(with_absent_keys(table, nulls), records.text, others if is_passed_on else ()), mixed


def _screened(name: str, block: Block, takes_nan: Callable[[str], bool]) -> tuple[_Records, Rejection | None]:
    """The lines that hold an object, and the others that are not blank."""
    if block.is_tidy():
        with suppress(ValueError, RecursionError):
            records = _Records(name, block.lines, block.numbers)
            if len(records.objects) == block.count:
                return records, None
    sound, unsound = {}, {}
    for number, line in zip(block.numbers.to_pylist(), map(bytes.strip, block.lines.split(b"\n")), strict=False):
        if _is_object(line):
            sound[number] = line
        elif b"NaN" in line and _is_object(mended := _without_nan(line, takes_nan)):
            sound[number] = mended
        elif line:
            unsound[number] = line
    records = _Records(name, b"\n".join([*sound.values(), b""]), pa.array(sound.keys(), pa.int64()))
    if not unsound:
        return records, None
    rows = traced(pa.record_batch({"": pa.array(unsound.values(), pa.string())}), name, pa.array(unsound.keys()))
    return records, Rejection(rows, pa.array(map(_fault, unsound.values())))


def _is_object(line: bytes) -> bool:
    with suppress(ValueError, RecursionError):
        return _record.decode(line) is not None
    return False


def _without_nan(line: bytes, takes_nan: Callable[[str], bool]) -> bytes:
    with suppress(Failure, UnicodeError):
        members = members_by_key("", line).items()
        mended = {key: None if text == b"NaN" and takes_nan(key) else msgspec.Raw(text) for key, text in members}
        return msgspec.json.encode(mended) if mended else line
    return line


def _fault(line: bytes) -> str:
    constants: list[str] = []
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(line, parse_int=len, parse_constant=constants.append), dict):
            if constants:
                return f"has {constants[0]}, which is not JSON"
            return "has half of a surrogate pair, which is no character"
    return "is not a JSON object"


def _none_declared(keys: Iterable[str]) -> str:
    shown = quoted(key[:60] for key in islice(keys, 5))
    return f"has none of the declared keys, only {shown}" if shown else "has none of the declared keys"
