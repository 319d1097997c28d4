"""Gives each row its time, and parts those that a measure can hold from those that it cannot."""

import logging
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, did_you_mean
from jvrunner.formats.faults import Faults
from jvrunner.rows import traced_like
from jvrunner.values.arrays import as_base, base_of, matching, only
from jvrunner.values.cells import CellReader, Spelling
from jvrunner_processors.lake.store import times
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.layout import Layout

_DAY_FIRST_OR_MONTH_FIRST = r"\s*\d\d?[-/].*"
_COMPACT_DATE = r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
_NO_TIME = "is neither epoch milliseconds nor a timestamp; declare the column to give it a jvm:dateFormat"
_LIKE_SECONDS = range(10**12, 4 * 10**12)
"""Where the years 2001 to 2096 end up, if their epoch seconds are read as milliseconds."""


class Admission:
    def __init__(self, layout: Layout, retention_seconds: float | None, *, endless: bool) -> None:
        self._layout, self._retention, self._endless = layout, retention_seconds, endless
        self._warned = False

    def split(self, batch: pa.RecordBatch) -> list[Any]:
        """A rejection of the rows that cannot be stored, if there are any, and then the others."""
        name, faults = self._layout.time, Faults(batch)
        written = self._column(batch, name, "timestampField")
        time = self._as_time(name, written)
        if time.null_count:
            faults.add(written.is_null(), "is the time, and null", name)
            faults.add(time.is_null(), _NO_TIME, name, written)
        earliest = times.EARLIEST if self._retention is None else times.now() - int(self._retention * 1e6)
        microseconds = time.cast(pa.int64())
        first, last = pc.min_max(microseconds).as_py().values()
        if first is not None and not max(earliest, times.EARLIEST) <= first <= last <= times.LATEST:
            beyond = pc.or_(pc.less(microseconds, times.EARLIEST), pc.greater(microseconds, times.LATEST))
            faults.add(beyond, "is not in the years 1 to 9999; a number counts milliseconds", name, written)
            faults.add(pc.less(microseconds, earliest), "is older than jvm:retention allows", name, written)
        if first is not None and first in _LIKE_SECONDS and last in _LIKE_SECONDS and not self._warned:
            self._warned = True
            hint = 'if it counts seconds, declare it as jvm:timestamp with jvm:dateFormat "%s"'
            logging.getLogger("jvrunner").warning('the times in "%s" are in January 1970; %s', name, hint)
        for field in self._layout.key:
            if pa.types.is_nested((values := self._column(batch, field, "key")).type):
                raise Failure(f'jvm:key names "{field}", which holds several values in each row')
            faults.add(values.is_null() if values.null_count else None, "is part of the key, and null", field)
        for field in self._layout.dimensions:
            self._column(batch, field, "dimension")
        position = batch.schema.get_field_index(name)
        timed = batch.set_column(position, name, time) if position >= 0 else batch.append_column(name, time)
        return faults.split(traced_like(timed, batch))

    def _column(self, batch: pa.RecordBatch, name: str, role: str) -> pa.Array:
        """In a file a missing column is a mistake in the pipeline. In a stream it is one sender's."""
        if found := batch.schema.get_all_field_indices(name):
            return batch.column(found[0])
        if not self._endless:
            hint = did_you_mean(name, batch.schema.names, '"')
            raise Failure(f'jvm:{role} names "{name}", which the table lacks{hint}')
        return pa.nulls(batch.num_rows, pa.string())

    def _as_time(self, name: str, values: pa.Array) -> pa.Array:
        """Null for what is no time."""
        match base_of(values.type):
            case "timestamp" | "date":
                return _from_timestamps(name, values)
            case "integer" | "decimal":
                return _from_milliseconds(as_base(values, "decimal"))
            case "text":
                return _from_text(as_base(values, "text"))
        if not self._endless:
            raise Failure(f'jvm:timestampField names "{name}", which is {values.type} and cannot be a time')
        return pa.nulls(len(values), TIME)


def _from_timestamps(name: str, values: pa.Array) -> pa.Array:
    try:
        return values.cast(TIME)
    except pa.ArrowInvalid:
        hint = "declare it as jvm:timestamp to have it cut"
        raise Failure(f'the field "{name}" is finer than the microseconds that are stored; {hint}') from None


def _from_milliseconds(numbers: pa.Array) -> pa.Array:
    """A double is exact for every whole millisecond of the years that count, but not for every microsecond."""
    numbers = only(pc.less(pc.abs(numbers), 9e15), numbers)
    whole = pc.floor(numbers)
    fraction = pc.round(pc.multiply(pc.subtract(numbers, whole), 1000))
    return pc.add(pc.multiply(whole.cast(pa.int64()), 1000), fraction.cast(pa.int64())).cast(TIME)


def _from_text(text: pa.Array) -> pa.Array:
    """Whether 03/04/2024 is in March or April is for a declared column to say."""
    is_number = pc.and_not(matching(text, r"-?\d+(\.\d+)?"), matching(text, _COMPACT_DATE))
    spelled = only(pc.invert(pc.or_(is_number, matching(text, _DAY_FIRST_OR_MONTH_FIRST))), text)
    moments, _ = CellReader("timestamp", "", Spelling()).read(spelled)
    return pc.coalesce(_from_milliseconds(only(is_number, text).cast(pa.float64())), moments)
