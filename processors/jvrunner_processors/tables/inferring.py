"""Finds for each column the narrowest type that all its values have, by reading them as a run would."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Rejection, quoted
from jvrunner.formats.pieces import read_chunks
from jvrunner.formats.reading import TableReading
from jvrunner.formats.records import MostlyRagged
from jvrunner.values.arrays import base_of
from jvrunner.values.cells import CellReader, Spelling

# What a type could read, but would spoil or only happens to fit.
_CODE = r"^\s*(-?0\d|\+\d{7}|-?\d{19,}\s*$|\d+[eE]\d+\s*$)"
_UNLIKE = {
    "integer": r"^\s*(-?0\d|\+\d{7})|[.,](\d{0,2}|\d{4,}|000)\s*$|\d[eE]",
    "decimal": _CODE,
    "boolean": r"^\s*\w\s*$",
    "date": r"^\s*\d+\s*$|:",
    "timestamp": r"^\s*\d+\s*$",
}


@dataclass
class InferredColumn:
    name: str
    note: str = ""
    _readers: dict[str, CellReader] = field(default_factory=dict)
    _has_values: bool = False
    _given: str | None = None

    def __post_init__(self) -> None:
        self._readers = {base: CellReader(base, self.name, Spelling()) for base in _UNLIKE}

    @property
    def base(self) -> str:
        return self._given or (next(iter(self._readers), "text") if self._has_values else "text")

    def see(self, cells: pa.Array) -> None:
        if cells.type != pa.string():
            self._given = base_of(cells.type) or "text"
            return
        distinct = pc.unique(cells) if self._readers else cells
        for base, reader in list(self._readers.items()):
            try:
                # A few cells rule out most types, which spares them the rest.
                for part in (distinct[:20], distinct):
                    values, unread = reader.read(part)
                    if unread is not None or pc.match_substring_regex(part, _UNLIKE[base]).true_count:
                        del self._readers[base]
                        if not self.note and unread is not None and unread.true_count <= min(5, len(part) // 10):
                            self.note = f"it would be {base} but for {quoted(part.filter(unread).to_pylist())}"
                        break
                else:
                    self._has_values |= values.null_count < len(values)
            except Failure:
                self._rule_out_as_ambiguous(base)

    def conclude(self) -> None:
        for base, reader in list(self._readers.items()):
            try:
                reader.parser.ambiguity.conclude()
            except Failure:
                self._rule_out_as_ambiguous(base)
        if self.base != "text":
            self.note = ""

    def _rule_out_as_ambiguous(self, base: str) -> None:
        reader = self._readers.pop(base)
        self.note = f"it stays text, as {reader.parser.ambiguity.reason}"


@dataclass
class Inferred:
    columns: list[InferredColumn] = field(default_factory=list)
    rows: int = 0
    rejected: int = 0
    ragged: bool = False


def infer_columns(path: Path, reading: TableReading) -> Inferred:
    with suppress(MostlyRagged):
        return _infer(path, reading)
    return _infer(path, replace(reading, ragged=True))


def _infer(path: Path, reading: TableReading) -> Inferred:
    found = Inferred(ragged=reading.ragged)
    for item in reading.read(str(path), read_chunks(path)):
        if isinstance(item, Rejection):
            found.rejected += item.rows.num_rows
            continue
        found.columns = found.columns or [InferredColumn(name) for name in item.schema.names]
        found.rows += item.num_rows
        for column, cells in zip(found.columns, item.columns, strict=True):
            column.see(cells)
    for column in found.columns:
        column.conclude()
    return found
