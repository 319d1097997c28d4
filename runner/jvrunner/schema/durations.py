"""Lengths of time, as people write them."""

import re
from datetime import timedelta

__all__ = ["UNITS"]

UNITS = {
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
}

_NUMBER = r"\d+(?:\.\d+)?"
_SHORT = re.compile(rf"({_NUMBER}) ?({'|'.join(UNITS)})?", re.IGNORECASE | re.ASCII)
_ISO = re.compile(r"P(?:(?P<d>\d+)D)?(?:T(?:(?P<h>\d+)H)?(?:(?P<m>\d+)M)?(?:(?P<s>\d+\.?\d*|\.\d+)S)?)?")


def duration(text: str) -> timedelta:
    """Reads "90" (seconds), "500ms", "1.5h" and the like, or ISO 8601's "PT5M". Raises `ValueError`."""
    amounts = {}
    if short := _SHORT.fullmatch(text.strip()):
        amounts = {(short[2] or "s").lower(): short[1]}
    elif iso := _ISO.fullmatch(text.strip()):
        amounts = iso.groupdict("0")
    try:
        length = sum((float(amount) * UNITS[unit] for unit, amount in amounts.items()), timedelta())
    except OverflowError:
        raise ValueError(f"a duration is at most {timedelta.max.days:,} days") from None
    if not length:
        raise ValueError('write a duration as seconds, or like "500ms", "30s", "5m", "2h", "7d"')
    return length
