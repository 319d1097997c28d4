"""Finds the instants that the clocks of a time zone mean.

Arrow's own `assume_timezone` knows no summer time after 2037, so the offsets come from Python, one for each day.
"""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.values.arrays import only

_NO_REASON = pa.scalar(None, pa.string())
_EPOCH, _SECOND = date(1970, 1, 1), timedelta(seconds=1)
_ENDS_OF_A_DAY = [end.replace(fold=fold) for end in (time.min, time.max) for fold in (0, 1)]


def instants(local: pa.Array, zone: str) -> tuple[pa.Array, pa.Array | None]:
    """Timestamps without a zone as ones in UTC. Null where the zone skips or repeats a time, and why."""
    days = local.cast(pa.date32(), safe=False)
    known = pc.min_element_wise(pc.max_element_wise(days, date.min, skip_nulls=False), date.max, skip_nulls=False)
    distinct = known.view(pa.int32()).dictionary_encode()  # Python's dates are slow to make.
    steady = [_steady_offset(zone, day) for day in distinct.dictionary.to_pylist()]
    offsets, reasons = pa.array(steady, pa.int64()).take(distinct.indices), None
    changing = pc.and_(local.is_valid(), offsets.is_null())
    if changing.true_count:
        seconds = pc.floor_temporal(local.filter(changing), unit="second").cast(pa.timestamp("s")).to_pylist()
        pairs = [_offsets(zone, second) for second in seconds]
        before, after = (pa.array(each, offsets.type) for each in zip(*pairs, strict=True))
        is_one = pc.equal(before, after)
        offsets = pc.replace_with_mask(offsets, changing, only(is_one, before))
        if is_one.false_count:
            skipped = f"does not exist in {zone}, whose clocks skip it"
            repeated = f"happens twice in {zone}, whose clocks go back; it needs an offset"
            why = pc.if_else(is_one, _NO_REASON, pc.if_else(pc.less(before, after), skipped, repeated))
            reasons = pc.replace_with_mask(pa.nulls(len(local), pa.string()), changing, why)
    return pc.subtract(local, offsets.cast(pa.duration("s"))).cast(pa.timestamp(local.type.unit, "UTC")), reasons


@lru_cache(2**16)
def _steady_offset(zone: str, days_since_epoch: int) -> int | None:
    """None on a day when the clocks change."""
    day, clocks = _EPOCH + timedelta(days_since_epoch), ZoneInfo(zone)
    offsets = {clocks.utcoffset(datetime.combine(day, end)) for end in _ENDS_OF_A_DAY}
    return _seconds(offsets.pop()) if len(offsets) == 1 else None


def _offsets(zone: str, local: datetime) -> list[int]:
    """In seconds, before and after a change of the clocks that covers this time. Otherwise they are the same."""
    return [_seconds(ZoneInfo(zone).utcoffset(local.replace(fold=fold))) for fold in (0, 1)]


def _seconds(offset: timedelta | None) -> int:
    return offset // _SECOND if offset else 0
