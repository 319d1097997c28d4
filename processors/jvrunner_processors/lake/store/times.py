"""Within the lake, a time is a count of microseconds since 1970 in UTC."""

import time
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(timestamp: datetime) -> int:
    return (timestamp.replace(tzinfo=timestamp.tzinfo or UTC) - _EPOCH) // _MICROSECOND


def to_iso(microseconds: int) -> str:
    """To the millisecond, as Delta's statistics have it."""
    return (_EPOCH + microseconds * _MICROSECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")


EARLIEST, LATEST = from_datetime(datetime.min), from_datetime(datetime.max)
