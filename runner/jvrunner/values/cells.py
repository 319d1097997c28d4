"""Reads a column of cells as one of the built-in types."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import as_text, bytes_of
from jvrunner.schema import Base, BaseType, Numeric, is_number
from jvrunner.values.arrays import as_base, base_of, only, storage_of
from jvrunner.values.clocks import Clocks
from jvrunner.values.conversions import converted
from jvrunner.values.datetimes import DateTimes
from jvrunner.values.known_cells import KnownCells
from jvrunner.values.numbers import Numbers
from jvrunner.values.parsers import Booleans, JsonValues, Parser, Uuids
from jvrunner.values.spelling import Spelling

__all__ = ["CellReader", "Spelling"]

NULL_VALUES = ("", "NA", "n/a", "NULL", "#N/A", "NaN", r"\N")
_FEW_CELLS = 10_000
_STARTS_OF_SPACES = b" \t\n\v\f\r\x1c\x1d\x1e\x1f\xc2\xe1\xe2\xe3"
"""The first byte of each kind of white space in UTF-8."""
COMPLAINTS: dict[BaseType, str] = {
    Base.INTEGER: "is not an integer of 64 bits",
    Base.DECIMAL: "is not a number",
    Base.BOOLEAN: "is not true or false",
    Base.DATE: "is not a date (jvm:dateFormat can name its format)",
    Base.TIMESTAMP: "is not a timestamp (jvm:dateFormat can name its format)",
    Base.TIME: "is not a time of day, to the microsecond and without an offset",
    Base.UUID: "is not a UUID",
    Base.JSON: "is not JSON",
}


class CellReader:
    """Keeps what a column has shown of its conventions, so it reads one column of one file."""

    def __init__(self, base: BaseType, subject: str, spelling: Spelling) -> None:
        self._base, self._spelling = base, spelling
        self.parser = _parser(base, subject, spelling)
        self.parser.ambiguity.rejects = spelling.rejects_ambiguous
        self._reasons: pa.Array | None = None
        self._known = KnownCells()
        self._repeats = True
        """Until a batch shows that nearly all cells are distinct."""
        nulls = NULL_VALUES if spelling.null_values is None else spelling.null_values
        self._nulls = [(null, null.encode()) for null in nulls]
        self._may_be_empty = False
        """Empty cells leave no bytes to tell by, so they are looked for only once a cast has failed."""
        self._is_plain = False
        """Whether the last batch had only values. The next is then cast unseen, and that fails on any usual null."""
        self._null_bytes = "".join(nulls).encode()

    @cached_property
    def _any_case(self) -> pa.Array:
        return pa.array([null.lower() for null, _ in self._nulls], pa.string())

    def read(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """The values, and which cells are null there because they could not be read, if any are."""
        ambiguity, self._reasons = self.parser.ambiguity, None
        if cells.type != pa.string():
            return self._convert(cells)
        if self._base == Base.TEXT:
            return _trimmed(cells) if self._spelling.trim_text else cells, None
        data = bytes_of(cells)
        foreign = b"" if self._is_plain else data.translate(None, self.parser.alphabet)
        is_plain = not foreign
        if b" " in foreign and not self._spelling.strict:
            cells = pc.ascii_trim(cells, " ")
            data = bytes_of(cells)
            foreign = data.translate(None, self.parser.alphabet)
        if not foreign.translate(None, self._null_bytes) and not ambiguity.is_unsettled:
            values = self.parser.quickly(self._without_nulls(cells, data, foreign), data)
            if values is not None:
                self._is_plain = is_plain and not self._may_be_empty and self._spelling.null_values is None
                return values, None
            if not self._may_be_empty:
                self._may_be_empty, self._is_plain = True, False
                return self.read(cells)
        return self._read_distinct(cells) if self._repeats else self._read_each(cells)

    def _read_distinct(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """Each distinct cell is looked at once, which is what keeps a messy column fast."""
        ambiguity, encoded = self.parser.ambiguity, cells.dictionary_encode()
        self._repeats = len(encoded.dictionary) <= max(_FEW_CELLS, 0.8 * len(cells))
        if ambiguity.is_steady and (known := self._known.values_of(encoded.dictionary)) is not None:
            return known.take(encoded.indices), None
        values, unread = self._read_each(encoded.dictionary)
        if self._reasons is not None:
            self._reasons = self._reasons.take(encoded.indices)
        if ambiguity.is_steady and unread is None:
            self._known.add(encoded.dictionary, values)
        return values.take(encoded.indices), None if unread is None else unread.take(encoded.indices)

    def _read_each(self, cells: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        ambiguity = self.parser.ambiguity
        text = self._without_any_nulls(cells if self._spelling.strict else _trimmed(cells))
        ambiguity.unreadable = None
        values, self._reasons = self.parser.carefully(text), self.parser.reasons
        if ambiguity.unreadable is not None:
            values = only(pc.invert(ambiguity.unreadable), values)
            self._reasons = pc.if_else(ambiguity.unreadable, ambiguity.question, self._reasons)
        unread = pc.and_(text.is_valid(), values.is_null())
        return values, unread if unread.true_count else None

    def _without_any_nulls(self, text: pa.Array) -> pa.Array:
        """However they are capitalised."""
        lower = pc.ascii_lower(text) if bytes_of(text).isascii() else pc.utf8_lower(text)
        return only(pc.invert(pc.is_in(lower, self._any_case)), text)

    def rejection_reason(self) -> str | pa.Array:
        """Why the cells that were read last could not be: one reason for all, or one for each."""
        usual = complaint(self._base)
        return usual if self._reasons is None else self._reasons.fill_null(usual)

    def _without_nulls(self, cells: pa.Array, data: bytes, foreign: bytes) -> pa.Array:
        present = None
        for null, spelled in self._nulls:
            odd = spelled.translate(None, self.parser.alphabet)
            if odd in foreign and (odd or spelled in data) and (null or self._may_be_empty):
                other = pc.not_equal(cells, pa.scalar(null, pa.string()))
                present = other if present is None else pc.and_(present, other)
        return cells if present is None else only(present, cells)

    def _convert(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """Values that have a type already, as those of Parquet do."""
        values = values.dictionary_decode() if pa.types.is_dictionary(values.type) else values
        given = base_of(values.type)
        if given == Base.TEXT:
            return self.read(as_base(values, Base.TEXT))
        if given == Base.JSON and self._base != Base.JSON:
            return self._read_json(values)
        if self._base == Base.TEXT:
            return as_text(only(pc.invert(pc.is_nan(values)), values) if given == Base.DECIMAL else values), None
        if is_number(given) and self._spelling.null_values:
            values = only(pc.invert(pc.is_in(as_text(values), self._any_case)), values)
        if given == Base.DECIMAL:
            values = only(pc.invert(pc.is_nan(values)), values)
        if (found := converted(values, self._base, self._spelling.time_zone)) is None:
            return self._read_plain(as_text(values))
        result, self._reasons = found
        return result, pc.and_(values.is_valid(), result.is_null()) if result.null_count > values.null_count else None

    def _read_json(self, values: pa.Array) -> tuple[pa.Array, pa.Array | None]:
        """A string is read like a cell. A number has a point whatever the cells have, and shows nothing of them."""
        from jvrunner.rows.json_texts import (
            BOOLEAN,
            NUMBER,
            STRING,
            kinds_of,
            plain_text,
            starting,
            strings_of,
            texts_of,
        )

        texts = texts_of(values)
        if self._base == Base.TEXT:
            return self.read(plain_text(texts))
        if (kinds := kinds_of(texts)) == {STRING}:
            return self.read(strings_of(texts))
        if kinds == {NUMBER} and self._base in (Base.INTEGER, Base.DECIMAL, Base.TIMESTAMP):
            if self._spelling.null_values:
                texts = self._without_any_nulls(texts)
            with suppress(pa.ArrowInvalid):
                return self._convert(texts.cast(pa.float64() if self._base == Base.DECIMAL else pa.int64()))
        if kinds == {BOOLEAN} and self._base == Base.BOOLEAN and not self._spelling.null_values:
            return pc.equal(texts, "true"), None
        if STRING not in kinds:
            return self._read_plain(texts, self._spelling.null_values or ())
        strings = starting(texts, STRING)
        others, unread = self._read_plain(only(strings.is_null(), texts), self._spelling.null_values or ())
        cells, unread_cells = self.read(strings_of(strings))
        if unread_cells is not None:
            unread = unread_cells if unread is None else pc.or_kleene(unread, unread_cells)
        return pc.coalesce(storage_of(cells), storage_of(others)).cast(cells.type), unread

    def _read_plain(self, text: pa.Array, nulls: Sequence[str] = ()) -> tuple[pa.Array, pa.Array | None]:
        """Values as a program writes them."""
        spelling = Spelling(nulls, ".", self._spelling.date_format, time_zone=self._spelling.time_zone)
        reader = CellReader(self._base, "", spelling)
        result, unread = reader.read(text)
        self._reasons = reader._reasons
        return result, unread


def complaint(base: BaseType) -> str:
    """What is said of a value that is not of this type."""
    if isinstance(base, Numeric):
        return f"is not a number with at most {base.whole_digits} digits before the point and {base.scale} after it"
    return COMPLAINTS.get(base, "")


def _parser(base: BaseType, subject: str, spelling: Spelling) -> Parser:
    match base:
        case Base.INTEGER | Base.DECIMAL | Numeric():
            return Numbers(base, subject, spelling)
        case Base.DATE | Base.TIMESTAMP:
            return DateTimes(base, subject, spelling.date_format, spelling.time_zone)
        case Base.BOOLEAN:
            return Booleans(strict=spelling.strict)
        case Base.TIME:
            return Clocks()
        case Base.UUID:
            return Uuids()
        case Base.JSON:
            return JsonValues()
        case Base.TEXT:
            return Parser()


def _trimmed(text: pa.Array) -> pa.Array:
    data = bytes_of(text)
    spaces = b" \t\r\n" if data.isascii() else _STARTS_OF_SPACES
    return pc.utf8_trim_whitespace(text) if any(space in data for space in spaces) else text
