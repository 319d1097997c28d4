"""Reads a column of numbers in two steps: from their notation to plain digits, and from those to values."""

import re
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.diagnostics import Failure
from jvrunner.rows import bytes_of
from jvrunner.schema import Base, BaseType, Numeric
from jvrunner.values import notation
from jvrunner.values.ambiguity import Ambiguity
from jvrunner.values.arrays import arrow_type, matching, only
from jvrunner.values.forms import ZERO_OR_NOT, Forms, translated
from jvrunner.values.numerics import cast_short, from_plain
from jvrunner.values.parsers import Parser
from jvrunner.values.spelling import Spelling

_QUESTION = 'has two readings; say which is the decimal mark with jvm:decimalMark "." or ","'
_PERCENTAGE = 'is a percentage; say on its column whether 12% is 12 or 0.12, with jvm:percent "number" or "fraction"'
_PLAINLY_DECIMAL = re.compile(r"-?\d+\.\d\d?", re.ASCII)  # Arrow would compile it anew for each file.
_GLANCED_AT = 100
_COMMA_TO_POINT = bytes.maketrans(b",", b".")


class Numbers(Parser):
    def __init__(self, base: BaseType, subject: str, spelling: Spelling) -> None:
        self.ambiguity = Ambiguity(subject, _QUESTION, spelling.decimal_mark, heeds_commas=True)
        self._base, self._spelling = base, spelling
        self.alphabet = b"0123456789-" if base == Base.INTEGER else notation.PLAIN_BYTES
        self._decorations = b""
        """The bytes in the column's numbers that Arrow's cast does not take. `alphabet` grows by them."""
        self._lone: dict[str, str] = {}
        """For each mark, a value in which it has two readings."""

    def quickly(self, text: pa.Array, data: bytes) -> pa.Array | None:
        if self._base == Base.INTEGER and (b"x" in data or b"X" in data):
            return None  # Arrow would read 0x10.
        mark = "," if b"," in data else "."
        if any(byte in data for byte in self._decorations) or not self._is_decimal_mark(mark, text, data):
            self.ambiguity.unreadable = None
            values = self.carefully(text)
            return values if values.null_count == text.null_count and self.ambiguity.unreadable is None else None
        return _cast(translated(text, _COMMA_TO_POINT) if mark == "," else text, self._base)

    def carefully(self, text: pa.Array) -> pa.Array:
        """Only an example of each form is looked at, unless they do not show how to spell the others."""
        ambiguity, forms = self.ambiguity, Forms(text, ZERO_OR_NOT)
        examples = self._plain(forms.examples)
        new = bytes(set(bytes_of(forms.examples.filter(examples.is_valid())).translate(None, self.alphabet)))
        self._decorations += new
        self.alphabet += new
        plain = notation.like_examples(forms, examples, ambiguity.convention or ".")
        if plain is None:
            ambiguity.unreadable = None
            return _values(self._plain(text), self._base)
        if ambiguity.unreadable is not None:
            ambiguity.unreadable = forms.spread(ambiguity.unreadable).fill_null(False)
        if self.reasons is not None:
            self.reasons = forms.spread(self.reasons)
        return _values(plain, self._base)

    def _plain(self, cells: pa.Array) -> pa.Array:
        """Like -1234.5 or 1e3, and null for what is no number. It takes note of what the cells show."""
        ambiguity, strict = self.ambiguity, self._spelling.strict
        text, units = cells, pa.nulls(len(cells), pa.string())
        if not strict or self._spelling.percent:
            text, units = notation.split_units(notation.in_ascii(text))
            text = notation.with_minus_first(text)
        point, comma = (notation.written_with(text, mark, strict=strict) for mark in ".,")
        is_number = pc.or_(point, comma)
        if units.null_count < len(units):
            is_number = pc.and_not(is_number, self._refuse_units(cells, only(is_number, units)))
            text, units = only(is_number, text), only(is_number, units)
        else:
            self.reasons = None

        ambiguity.see(".", cells, pc.and_not(is_number, comma))
        ambiguity.see(",", cells, pc.and_not(is_number, point))
        lone_point = notation.has_lone(text, ".")
        self._record(cells, notation.has_lone(text, ","), ",")
        self._record(cells, lone_point, ".")
        # Money seldom has three decimals.
        ambiguity.record(cells, pc.and_(lone_point, pc.not_equal(units, "%").fill_null(False)))

        has_decimal_comma = comma if ambiguity.convention == "," else pc.and_not(comma, point)
        if ambiguity.points:
            has_decimal_comma = pc.and_not(has_decimal_comma, lone_point)
        plain = only(is_number, notation.as_plain(text, has_decimal_comma))
        if self._spelling.percent == "fraction":
            plain = pc.if_else(pc.equal(units, "%").fill_null(False), _hundredths(plain), plain)
        return plain

    def _refuse_units(self, cells: pa.Array, units: pa.Array) -> pa.Array:
        """Which numbers cannot be read for their units. `reasons` says why."""
        none = pa.scalar(None, pa.string())
        self.reasons = pa.nulls(len(units), pa.string())
        if not self._spelling.percent:
            self.reasons = pc.if_else(pc.equal(units, "%"), _PERCENTAGE, none)
            units = only(self.reasons.is_null(), units)
        for unit in pc.unique(units).drop_null().to_pylist():
            self.ambiguity.see_unit(unit, cells, pc.equal(units, unit))
        if len(self.ambiguity.units) > 1:
            self.reasons = pc.if_else(units.is_valid(), "is in a column of several currencies", self.reasons)
        return self.reasons.is_valid()

    def _is_decimal_mark(self, mark: str, text: pa.Array, data: bytes) -> bool:
        """Whether it is that of all values, and they have no other. It takes note of what they show."""
        ambiguity = self.ambiguity
        if mark.encode() not in data:
            return True
        if b"," not in data and ambiguity.convention is None:
            if ambiguity.has_ended and not self._spelling.strict:
                return True
            # One plain value settles it, which spares a small file the careful reading.
            first = filter(None, text[:_GLANCED_AT].to_pylist())
            if plain := next(filter(_PLAINLY_DECIMAL.fullmatch, first), None):
                ambiguity.see_value(".", plain)
        if (mark == "," and b"." in data) or ambiguity.convention != mark:
            return False
        if self._spelling.strict and pc.ends_with(text, mark).true_count:
            return False
        if mark not in self._lone or ambiguity.points:
            is_suspect = notation.may_have_lone(text, mark)
            if is_suspect.true_count:
                suspects = text.filter(is_suspect)
                self._record(suspects, notation.has_lone(suspects, mark), mark)
        return True

    def _record(self, cells: pa.Array, lone: pa.Array, mark: str) -> None:
        ambiguity = self.ambiguity
        if mark == "." and ambiguity.points:
            self._record_in_workbook(cells, lone)
            return
        if lone.true_count:
            self._lone.setdefault(mark, cells.filter(lone)[0].as_py())
        is_grouping = mark in self._lone and ambiguity.convention not in (None, mark)
        if is_grouping and not (ambiguity.given or self._spelling.guess_thousands):
            ambiguity.doubt(f'"{self._lone[mark]}" {_QUESTION}')
        if mark == "." and self._base == Base.INTEGER and not self._spelling.strict:
            # With a decimal point 1.250 would be no integer, which hints that 12.000 beside it is not 12.
            ambiguity.record(cells, pc.and_not(lone, pc.ends_with(cells, "000").fill_null(False)))
        ambiguity.record(cells, lone, "." if mark == "." else None)

    def _record_in_workbook(self, cells: pa.Array, lone: pa.Array) -> None:
        ambiguity = self.ambiguity
        if ambiguity.points == b"numbers" or not lone.true_count:
            return
        if ambiguity.given != ",":
            ambiguity.see(".", cells, lone)
            ambiguity.record(cells, lone, ".")
        elif ambiguity.rejects:
            ambiguity.reject(lone)
        else:
            problem = "the sheet has cells like 1.234 as numbers and as text; store all as numbers"
            raise Failure(f"{ambiguity.subject}: {problem}")


def _hundredths(plain: pa.Array) -> pa.Array:
    """By moving the point, since dividing a float would round twice."""
    padded = pc.replace_substring_regex(plain, r"^(-?)(\d*)\.?(\d*)(.*)$", r"\100\2 \3\4")
    return pc.replace_substring_regex(padded, r"(\d\d) ", r".\1")


def _cast(plain: pa.Array, base: BaseType) -> pa.Array | None:
    """All values by Arrow's own cast, or None if any needs a closer look."""
    if isinstance(base, Numeric):
        return cast_short(plain, base)
    with suppress(pa.ArrowInvalid):
        values = plain.cast(arrow_type(base))
        return values if base == Base.INTEGER or not pc.is_finite(values).false_count else None
    return None


def _values(plain: pa.Array, base: BaseType) -> pa.Array:
    """Null for each that the type cannot hold."""
    if base == Base.INTEGER:
        return _integers(plain)
    if isinstance(base, Numeric):
        return from_plain(plain, base)
    values = plain.cast(pa.float64())
    return only(pc.is_finite(values), values)


def _integers(plain: pa.Array) -> pa.Array:
    """Exactly, with no float in between."""
    whole = _without_zero_fractions(plain) if b"." in bytes_of(plain) else plain
    if (pc.max(pc.binary_length(whole)).as_py() or 0) <= 18 and not bytes_of(whole).translate(None, b"0123456789-"):
        return whole.cast(pa.int64())
    easy = matching(whole, r"-?\d{1,18}")
    values = only(easy, whole).cast(pa.int64())
    rare = pc.and_not(matching(whole, r"-?\d{19,40}|-?\.0+|.{1,40}[eE][+-]?\d{1,3}"), easy)
    if not rare.true_count:
        return values
    exact = [Decimal(each) for each in whole.filter(rare).to_pylist()]
    fitting = [int(each) if -(2**63) <= each < 2**63 and each == int(each) else None for each in exact]
    return pc.replace_with_mask(values, rare, pa.array(fitting, pa.int64()))


def _without_zero_fractions(plain: pa.Array) -> pa.Array:
    is_whole = matching(plain, r"-?\d+\.0*")
    return pc.if_else(is_whole, pc.ascii_rtrim(pc.ascii_rtrim(plain, "0"), "."), plain)
