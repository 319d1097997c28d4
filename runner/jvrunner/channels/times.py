"""Dates, times and durations as the text of ISO 8601, and back without loss."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import TypeVar

Clock = TypeVar("Clock", datetime, time)

_FOLD = "[_fold=1]"
_DURATION = re.compile(r"(-?)PT([0-9]+)(?:\.([0-9]{1,6}))?S")


def iso_text(value: date | time | timedelta) -> str:
    if not isinstance(value, timedelta):
        return value.isoformat().replace("+00:00", "Z") if _is_utc(value) else value.isoformat()
    seconds, fraction = divmod(abs(value // timedelta.resolution), 10**6)
    sign = "-" if value < timedelta(0) else ""
    digits = f"{seconds}.{fraction:06}".rstrip("0") if fraction else str(seconds)
    return f"{sign}PT{digits}S"


def with_zone(value: datetime | time) -> str:
    """With the zone's name in brackets, as in RFC 9557, if it has one. No offset can tell a naive value's fold."""
    from zoneinfo import ZoneInfo

    if value.tzinfo is None and value.fold:
        return iso_text(value) + _FOLD
    if isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
        return f"{iso_text(value)}[{value.tzinfo.key}]"
    return iso_text(value)


def parse_with_zone(kind: type[Clock], text: str) -> Clock:
    """The offset settles the instant. A zone that this machine lacks, or has other rules for, is left off."""
    if text.endswith(_FOLD):
        return kind.fromisoformat(text.removesuffix(_FOLD)).replace(fold=1)
    written, _, zone = text.removesuffix("]").partition("[")
    value = kind.fromisoformat(written)
    if zone:
        from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

        with suppress(ZoneInfoNotFoundError, OSError, ValueError):
            for fold in (0, 1):
                zoned = value.replace(tzinfo=ZoneInfo(zone), fold=fold)
                if zoned.utcoffset() == value.utcoffset():
                    return zoned
    return value


def parse_duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text)
    if match is None:
        raise ValueError(f"{text[:40]!r} is not a duration in seconds, like PT1.5S")
    sign, seconds, fraction = match.groups("")
    return timedelta(microseconds=int(sign + seconds + fraction.ljust(6, "0")))


def _is_utc(value: date | time) -> bool:
    return isinstance(value, datetime | time) and value.utcoffset() == timedelta(0)
