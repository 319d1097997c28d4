"""Finds the narrowest type that all values of a column have, by reading them as a run would."""

import re
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, quoted
from jvrunner.schema import Base, BaseType, Numeric
from jvrunner.values.ambiguity import Ambiguity
from jvrunner.values.arrays import base_of
from jvrunner.values.cells import CellReader, Spelling
from jvrunner.values.forms import one_of_each_form
from jvrunner_processors.tables.digits import Digits

_CODE = r"^\s*(-?0\d|\+\d{7}|-?\d{39,}\s*$|\d+[eE]\d+\s*$)"
_UNLIKE = {
    Base.INTEGER: r"^\s*(-?0\d|\+\d{7})|\d[.,]\s*$|[.,](\d{1,2}|\d{4,}|000)\D*$|\d[eE]",
    Base.DECIMAL: _CODE,
    Base.BOOLEAN: r"^\s*\w\s*$",
    Base.DATE: r"^\s*\d+\s*$|:",
    Base.TIMESTAMP: r"^\s*\d+(\.\d+)?\s*$",
    Base.TIME: r"^\s*\d+\s*$",
    Base.UUID: r"[[:xdigit:]]{32}",
}
"""The types in the order of preference, each with what it could read, but would spoil or only happens to fit."""
_NUMBER = r"^\PL*(\pL{1,3}[.$ ]|[A-Z]{3})?\PL*\d"
_NEEDED = {
    Base.INTEGER: _NUMBER,
    Base.DECIMAL: _NUMBER,
    Base.DATE: r"\d{4}",
    Base.TIMESTAMP: r"\d{4}",
    Base.TIME: r"\d:\d\d",
    Base.UUID: r"-[[:xdigit:]]{12}",
}
"""What some value must have for a type to be worth a reader, whose patterns are slow to compile."""
_BELOW_A_MILLION = r"^\s*-?[1-9]\d{0,2}(\.\d{3})?\s*$"
_HELD_VALUES = 2**12
_PROBED_VALUES = 20
_MOST_ODD_VALUES = 5
_SHORT_DATES = ("%d.%m.%y", "%d-%b-%y", "%d %b %y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d")


class InferredColumn:
    def __init__(self, name: str) -> None:
        self.name = name
        self.note = ""
        """Why it stays text, if it is nearly something else."""
        self._readers: dict[Base, CellReader | None] = dict.fromkeys(_UNLIKE)
        """The types that are still possible."""
        self._held = pa.array([], pa.string())
        """Distinct values that no reader has seen yet."""
        self._forms = self._held
        """One of each form among them, once they are tried."""
        self._examples: list[str] = []
        self._has_values = False
        self._digits = Digits()
        self._decimal_comma: str | None = None
        self._given: BaseType | None = None
        self._wholes: list[str] = []
        self._pointed: list[str] = []
        """A few values like 76, and like 16.029."""
        self._has_number_cells = False

    @property
    def base(self) -> BaseType:
        if self._given or not self._has_values:
            return self._given or Base.TEXT
        narrowest = next(iter(self._readers), Base.TEXT)
        return self._digits.base if narrowest == Base.DECIMAL else narrowest

    @property
    def declaration(self) -> str:
        """Its type in Turtle."""
        if not isinstance(base := self.base, Numeric):
            return f"jvm:type jvm:{base}"
        precision = "" if base.precision == Numeric.precision else f" ; jvm:precision {base.precision}"
        return f"jvm:type jvm:numeric{precision} ; jvm:scale {base.scale}"

    def see(self, cells: pa.Array) -> None:
        if cells.type != pa.string():
            self._given = _holding(cells, self._given or base_of(cells.type) or Base.TEXT)
        elif self._readers:
            self._held = pc.unique(pa.concat_arrays([self._held, cells]))
            self._examples = self._examples or [each for each in self._held[:_PROBED_VALUES].to_pylist() if each]
            if len(self._held) > _HELD_VALUES:
                self._forms = one_of_each_form(self._held)
                for base in list(self._readers):
                    self._try(base, is_last=False)
                self._held = self._held[:0]

    def conclude(self, decimal_comma: str | None = None, *, has_number_cells: bool = False) -> None:
        """The first type that fits spares the others a look. `decimal_comma` is a cell of the file that shows one.

        The point of a workbook's number cell is beyond doubt.
        """
        self._decimal_comma = None if has_number_cells else decimal_comma
        self._has_number_cells = has_number_cells
        self._forms = one_of_each_form(self._held)
        for base in list(self._readers):
            if self._try(base, is_last=True):
                break
        self.note = (self.note or _why_text(self._examples)) if self.base == Base.TEXT and not self._given else ""

    def _try(self, base: Base, *, is_last: bool) -> bool:
        """Rules the type out unless the held values fit it."""
        reader = self._readers[base]
        if reader is None and self._is_worth_reading(base):
            reader = self._readers[base] = CellReader(base, self.name, Spelling())
        try:
            if reader and self._fit(base, reader):
                if base == Base.DECIMAL and reader.parser.ambiguity.pending:
                    self._doubt_points(reader.parser.ambiguity, is_last=is_last)
                if is_last:
                    reader.parser.ambiguity.comma_elsewhere = self._decimal_comma
                    reader.parser.ambiguity.conclude()
                return True
        except Failure:
            assert reader
            self.note = f"it stays text, as {reader.parser.ambiguity.reason}"
        del self._readers[base]
        return False

    def _doubt_points(self, ambiguity: Ambiguity, *, is_last: bool) -> None:
        """Where fractions always have three digits a whole number has them too, so beside 76 a point may group."""
        cells = pc.utf8_trim_whitespace(self._held.filter(pc.match_substring_regex(self._held, _BELOW_A_MILLION)))
        has_point = pc.match_substring(cells, ".")
        self._wholes += cells.filter(pc.invert(has_point))[:1].to_pylist()
        self._pointed += cells.filter(has_point)[:2].to_pylist()
        is_no_chance = len(self._pointed) > 1 or any(cell.endswith("0") for cell in self._pointed)
        if is_last and self._wholes and is_no_chance and not self._has_number_cells:
            ambiguity.doubt(f'beside "{self._wholes[0]}", "{self._pointed[0]}" {ambiguity.question}')

    def _is_worth_reading(self, base: Base) -> bool:
        return bool(pc.match_substring_regex(self._forms, _NEEDED.get(base, "")).true_count)

    def _fit(self, base: Base, reader: CellReader) -> bool:
        # A few values rule out most types, which spares them the rest.
        few = [self._held[:_PROBED_VALUES]] if len(self._held) > 10 * _PROBED_VALUES else []
        for part in (*few, self._held):
            if pc.match_substring_regex(self._forms if part is self._held else part, _UNLIKE[base]).true_count:
                return False
            values, unread = reader.read(part)
            read = len(values) - values.null_count
            if unread is None:
                self._has_values |= read > 0
                if base == Base.DECIMAL:
                    self._digits.see(part, values)
            elif unread.true_count > _MOST_ODD_VALUES:
                return False
            elif part is self._held:
                if not self.note and (read >= unread.true_count or self._has_values):
                    odd = quoted(each[:40] for each in part.filter(unread).to_pylist())
                    self.note = f"it would be {base} but for {odd}; jvm:nullValue can list what stands for no value"
                return False
        return True


def _holding(values: pa.Array, base: BaseType) -> BaseType:
    """`base`, unless it would reject some of these typed values, like nanoseconds or the largest of a uint64."""
    if base == Base.TEXT or CellReader(base, "", Spelling()).read(values)[1] is None:
        return base
    return Numeric(scale=0) if base == Base.INTEGER else Base.TEXT


def _why_text(examples: list[str]) -> str:
    """For a column of which no type reads even most values, going by the first of them."""
    cells = [cell.strip() for cell in examples if re.search(r"\d", cell)]
    if 2 * len(cells) <= len(examples):
        return ""
    if formats := [each for each in _SHORT_DATES if all(_is_date(cell, each) for cell in cells)]:
        choices = " or ".join(f'"{each}"' for each in formats)
        return f'it stays text, as "{cells[0]}" has a year of two digits; as a date it needs jvm:dateFormat {choices}'
    if all(cell.isdigit() for cell in cells):
        codes = [cell for cell in cells if re.match(_CODE, cell)]
        return f'it stays text, as a number would not keep the digits of "{codes[0]}"' if codes else ""
    parts = [re.fullmatch(r"[-+(]?([^\w\s.,+-]*|[A-Z]{3} ) ?-?\d[\d.,' ]*?(\s*[^\d.,]{0,6})", cell) for cell in cells]
    signs = sorted({(part[1] + part[2]).strip() for part in parts if part} - {""})
    if all(parts) and signs == ["%"]:
        return 'it stays text, as its numbers come with "%"; as a number it needs jvm:percent "number" or "fraction"'
    if all(parts) and 0 < len(signs) <= _MOST_ODD_VALUES:
        return f"it stays text, as its numbers come with {quoted(signs)}"
    return ""


def _is_date(cell: str, date_format: str) -> bool:
    try:
        datetime.strptime(cell, date_format)
    except ValueError:
        return False
    return True
