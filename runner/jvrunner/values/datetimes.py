"""Reads dates and timestamps as people write them. A time without an offset is in the given zone, or in UTC."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import concatenate
from jvrunner.schema import Base, BaseType
from jvrunner.values.ambiguity import Ambiguity
from jvrunner.values.arrays import arrow_type, matching, only
from jvrunner.values.clocks import CLOCK, below, microseconds, since_midnight
from jvrunner.values.fields import Fields
from jvrunner.values.parsers import Parser
from jvrunner.values.zones import instants

_MONTH_NAMES = (
    "january jan januar jänner", "february feb februar", "march mar märz mär mrz", "april apr", "may mai",
    "june jun juni", "july jul juli", "august aug", "september sep sept", "october oct oktober okt",
    "november nov", "december dec dezember dez",
)  # fmt: skip
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_LETTER = r"(?u:[^\W\d_])"
_YEAR, _DAY, _NAME = r"(?P<year>\d{4})", r"(?P<day>\d\d?)", rf"(?P<name>{_LETTER}{{3,9}})\.?"
_WEEKDAY, _ORDINAL = (
    rf"(?:(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son){_LETTER}*|mo|di|mi|do|fr|sa|so)\.?,? )?",
    r"(?:\.|st|nd|rd|th)?",
)
_DATES = (
    rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}",
    rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_DAY}\. ?(?P<month>\d\d?)\. ?{_YEAR}",
    rf"{_WEEKDAY}{_DAY}{_ORDINAL}[ /-]?{_NAME},?[ /-]?{_YEAR}",
    rf"{_WEEKDAY}{_NAME} {_DAY}{_ORDINAL},? {_YEAR}",
    rf"{_DAY}(?P<either_order>[-/])(?P<month>\d\d?)[-/]{_YEAR}",
)
_OFFSET = r"(?P<sign>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d)(?::?(?P<seconds>\d\d))?)?"
_TIME = rf"(?:(?:t|,? +){CLOCK} ?(?P<utc>z|utc|gmt)?(?:{_OFFSET})?)?"
_PATTERNS = tuple(date + _TIME for date in _DATES)
_NAIVE = pa.timestamp("us")
_PROBED = 10


class DateTimes(Parser):
    alphabet = b"0123456789-:.TZ+ "

    def __init__(self, base: BaseType, subject: str, date_format: str | None, zone: str | None) -> None:
        day, month = ((date_format or "").find(part) for part in ("%d", "%m"))
        question = 'has two readings; say which with jvm:dateFormat "%d/%m/%Y" or "%m/%d/%Y"'
        self.ambiguity = Ambiguity(
            subject, question, None if min(day, month) < 0 else "day" if day < month else "month"
        )
        self._format, self._is_date, self._type = date_format, base == Base.DATE, arrow_type(base)
        self._zone = zone

    def quickly(self, text: pa.Array, data: bytes) -> pa.Array | None:
        """By Arrow's own cast of ISO 8601."""
        if self._format:
            return None
        for kind in [self._type] if self._is_date else [self._type, _NAIVE]:
            with suppress(pa.ArrowInvalid):
                values = _from_iso(text, kind)
                if kind == _NAIVE and self._zone:
                    values, reasons = instants(values, self._zone)
                    return values if reasons is None else None
                return values if kind == self._type else values.cast(self._type)
        return None

    def carefully(self, text: pa.Array) -> pa.Array:
        """Null also for a value that has a time of day where only a date is wanted."""
        times, is_local = self._read(text)
        if self._is_date:
            return only(pc.equal(times, pc.floor_temporal(times, unit="day")), times).cast(self._type)
        if not self._zone:
            return times.cast(self._type)
        zoned, self.reasons = instants(only(is_local, times), self._zone)
        return pc.if_else(is_local, zoned, times.cast(self._type))

    def _read(self, text: pa.Array) -> tuple[pa.Array, pa.Array]:
        """The times, and which of them are local. The others are in UTC."""
        if self._zone and not self._format:
            with suppress(pa.ArrowInvalid):  # It may be only a change of the clocks that stopped `quickly`.
                return _from_iso(text, _NAIVE), text.is_valid()
        times = self._formatted(text) if self._format else pa.nulls(len(text), _NAIVE)
        is_local = pc.and_(times.is_valid(), {"%z", "%s"}.isdisjoint(re.findall("%.", self._format or "")))
        if times.null_count > text.null_count:
            fields = Fields(only(times.is_null(), text), _PATTERNS)
            if fields.matched.true_count:
                written, has_offset = self._written(text, fields)
                times, is_local = pc.coalesce(times, written), pc.or_(is_local, pc.and_not(fields.matched, has_offset))
        if times.null_count > text.null_count and not self._is_date:
            times = pc.coalesce(times, _since_epoch(only(times.is_null(), text)))
        return times, is_local

    def _written(self, text: pa.Array, fields: Fields) -> tuple[pa.Array, pa.Array]:
        """The times, and which of them have an offset. That of a date is only checked."""
        hours, sign = below(20, fields.number("hours")), fields.word("sign", {"+": 1, "-": -1})
        offset = pc.multiply(sign, microseconds(hours, fields.number("minutes"), fields.number("seconds")))
        clock = since_midnight(fields)
        clock = only(offset.is_valid(), clock) if self._is_date else pc.subtract(clock, offset)
        year, day = fields.number("year"), fields.number("day")
        month = pc.add(fields.number("month"), fields.word("name", _MONTHS))
        days = _days(year, month, day)
        if (is_either := fields.has("either_order")).true_count:
            counts = is_either
            if pc.and_(is_either, clock.is_null()).true_count:
                # A time like 24:00 is refused, but its date still shows the order.
                sixties = pc.max_element_wise(fields.number("minute"), fields.number("second"))
                counts = pc.and_(pc.and_(is_either, pc.less(sixties, 60)), offset.is_valid())
            chosen = self._either_order(text, only(counts, days), only(counts, _days(year, day, month)))
            days = pc.if_else(is_either, chosen, days)
        return pc.add(days, clock.cast(pa.duration("us"))), pc.or_(fields.has("sign"), fields.has("utc"))

    def _formatted(self, text: pa.Array) -> pa.Array:
        times = pc.strptime(text, self._format, "us", error_is_null=True).cast(_NAIVE)
        # C reads "24" as the year 24 for %Y.
        return only(pc.greater_equal(pc.year(times), 100), times)

    def _either_order(self, text: pa.Array, day_first: pa.Array, month_first: pa.Array) -> pa.Array:
        self.ambiguity.see("day", text, pc.and_(day_first.is_valid(), month_first.is_null()))
        self.ambiguity.see("month", text, pc.and_(month_first.is_valid(), day_first.is_null()))
        self.ambiguity.record(text, pc.not_equal(day_first, month_first))
        readings = [month_first, day_first] if self.ambiguity.convention == "month" else [day_first, month_first]
        # Where a format is given, a value with day and month in the other order is more likely a mistake.
        return readings[0] if self.ambiguity.given else pc.coalesce(*readings)


def _from_iso(text: pa.Array, kind: pa.DataType) -> pa.Array:
    """Raises `ArrowInvalid` unless all are in ISO 8601."""
    if len(text) > _PROBED:
        text.drop_null()[:_PROBED].cast(kind)  # A cast goes on past its first failure, slowly.
    return text.cast(kind)


def _since_epoch(text: pa.Array) -> pa.Array:
    """Milliseconds, or seconds with any fraction. Any other run of digits could as well be a date with an hour."""
    milliseconds = only(matching(text, r"[1-9]\d{12}"), text).cast(pa.int64())
    whole, fraction = pc.extract_regex(text, r"^(?P<whole>1[0-8]\d{8})(?:\.(?P<fraction>\d{1,6})\d*)?$").flatten()
    digits = concatenate(whole, pc.ascii_rpad(fraction, 6, "0"))
    return pc.coalesce(pc.multiply(milliseconds, 1000), digits.cast(pa.int64())).cast(_NAIVE)


def _days(year: pa.Array, month: pa.Array, day: pa.Array) -> pa.Array:
    """Null where there is no such day."""
    numbers = pc.add(pc.add(pc.multiply(year, 10_000), pc.multiply(month, 100)), day).dictionary_encode()
    digits = pc.ascii_lpad(numbers.dictionary.cast(pa.string()), 8, "0")
    written = pc.binary_replace_slice(pc.binary_replace_slice(digits, 6, 6, "-"), 4, 4, "-")
    days = pc.strptime(written, "%Y-%m-%d", "us", error_is_null=True)
    # Some C libraries roll 30 February over into March.
    return only(pc.equal(pc.day(days), pc.modulo(numbers.dictionary, 100)), days).take(numbers.indices)
