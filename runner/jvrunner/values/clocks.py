"""Reads times of day as people write them: `9:05`, `09:05:00.123`, `1:30 PM`."""

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.values.arrays import only
from jvrunner.values.fields import Fields
from jvrunner.values.parsers import Parser

_HOUR = r"(?P<hour>\d\d?)"
_MINUTES = r":(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
_HALF = r"(?P<half>[ap])(?:m|\. ?m\.)"
CLOCK = rf"{_HOUR}{_MINUTES}[ \u202f]?(?:{_HALF})?"
"""In lower case."""


class Clocks(Parser):
    def carefully(self, text: pa.Array) -> pa.Array:
        fields = Fields(text, (CLOCK, f"{_HOUR} ?{_HALF}"))
        is_whole = pc.equal(pc.modulo(fields.fraction("fraction", 9), 1000), 0)
        return only(is_whole, since_midnight(fields)).cast(pa.time64("us"))


def since_midnight(fields: Fields) -> pa.Array:
    """Microseconds, from the groups of `CLOCK`. Smaller parts are cut off."""
    hour = fields.number("hour")
    if (has_half := fields.has("half")).true_count:
        of_day = pc.add(pc.modulo(below(13, hour), 12), fields.word("half", {"p": 12}))
        hour = pc.if_else(has_half, of_day, hour)
    whole = microseconds(below(24, hour), fields.number("minute"), fields.number("second"))
    return pc.add(whole, fields.fraction("fraction", 6))


def microseconds(hours: pa.Array, minutes: pa.Array, seconds: pa.Array) -> pa.Array:
    """Null where the minutes or seconds are too many."""
    minutes = pc.add(pc.multiply(hours, 60), below(60, minutes))
    return pc.multiply(pc.add(pc.multiply(minutes, 60), below(60, seconds)), 1_000_000)


def below(limit: int, numbers: pa.Array) -> pa.Array:
    """Null for the others."""
    is_below = pc.less(numbers, limit)
    return only(is_below, numbers) if is_below.false_count else numbers
