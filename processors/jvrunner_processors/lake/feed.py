"""What one loader says of a measure, and which of its rows have the time and the key that this asks for."""

import logging
from collections.abc import Mapping
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Fatal, Rejection, did_you_mean
from jvrunner.formats.faults import Faults
from jvrunner.rows import traced_like
from jvrunner.storing.types import storable
from jvrunner_processors.lake.row_times import as_times
from jvrunner_processors.lake.store import times
from jvrunner_processors.lake.store.columns import TIME, stored_type
from jvrunner_processors.lake.store.layout import Layout

_NO_TIME = "is neither epoch milliseconds nor a timestamp; declare the column to give it a jvm:dateFormat"
_TOO_FINE = "is finer than the microseconds that are stored; declare it as jvm:timestamp to have it cut"
_LIKE_SECONDS = range(10**12, 4 * 10**12)
"""Where the years 2001 to 2096 end up, if their epoch seconds are read as milliseconds."""


class Feed:
    def __init__(self, title: str, layout: Layout, retention_seconds: float | None, *, endless: bool) -> None:
        self.title, self.layout, self.retention_seconds = title, layout, retention_seconds
        self._endless, self._warned = endless, False

    def admit(self, batch: pa.RecordBatch) -> tuple[pa.RecordBatch, list[Rejection]]:
        """The rows that a measure could hold, in the lake's types, and the others."""
        name, faults = self.layout.time, Faults(batch)
        time = self._times(self._column(batch, name, "timestampField"), faults)
        for field in self.layout.key:
            values = self._column(batch, field, "key")
            if values.null_count:
                faults.add(values.is_null(), "is part of the key, and null", field)
            if pa.types.is_nested(values.type):
                self._fail_if_finite(f'jvm:key names "{field}", which holds several values in each row')
                faults.add(values.is_valid(), "is part of the key, and holds several values", field, values)
        for field in self.layout.dimensions:
            self._column(batch, field, "dimension")
        positions = batch.schema.get_all_field_indices(name)
        timed = batch.set_column(positions[0], name, time) if positions else batch.append_column(name, time)
        *rejections, rows = faults.split(traced_like(timed, batch))
        if all(kind == stored_type(kind) for kind in rows.schema.types):
            return rows, rejections
        rows, altered = storable(rows, stored_type)
        return rows, rejections + altered

    def _times(self, written: pa.Array, faults: Faults) -> pa.Array:
        name = self.layout.time
        time, too_fine = as_times(written)
        if time is None:
            self._fail_if_finite(f'jvm:timestampField names "{name}", which is {written.type} and cannot be a time')
            time = pa.nulls(len(written), TIME)
        faults.add(too_fine, _TOO_FINE, name, written)
        if time.null_count:
            faults.add(written.is_null(), "is the time, and null", name)
            faults.add(time.is_null(), _NO_TIME, name, written)
        microseconds = time.cast(pa.int64())
        first, last = pc.min_max(microseconds).as_py().values()
        if first is None:
            return time
        if first < times.EARLIEST or last > times.LATEST:
            beyond = pc.or_(pc.less(microseconds, times.EARLIEST), pc.greater(microseconds, times.LATEST))
            faults.add(beyond, "is not in the years 1 to 9999; a number counts milliseconds", name, written)
        if self.retention_seconds is not None and first < (cutoff := times.now() - int(self.retention_seconds * 1e6)):
            faults.add(pc.less(microseconds, cutoff), "is older than jvm:retention allows", name, written)
        if first in _LIKE_SECONDS and last in _LIKE_SECONDS and not self._warned:
            self._warned = True
            hint = 'if it counts seconds, declare it as jvm:timestamp with jvm:dateFormat "%s"'
            logging.getLogger("jvrunner").warning('the times in "%s" are in January 1970; %s', name, hint)
        return time

    def _column(self, batch: pa.RecordBatch, name: str, role: str) -> pa.Array:
        if found := batch.schema.get_all_field_indices(name):
            return batch.column(found[0])
        if not self._endless:
            hint = did_you_mean(name, batch.schema.names, '"')
            raise Failure(f'jvm:{role} names "{name}", which the table lacks{hint}')
        return pa.nulls(batch.num_rows, pa.string())

    def _fail_if_finite(self, problem: str) -> None:
        """In a finite run, such a column is a mistake in the pipeline. In a stream it is only one sender's mistake."""
        if not self._endless:
            raise Failure(problem)


def layout_of(feeds: Mapping[str, Feed]) -> Layout:
    """What the loaders of one measure say together. `feeds` has each by its name."""
    (first, layout), *others = ((name, feed.layout) for name, feed in feeds.items())
    for name, other in others:
        if other.time != layout.time or set(other.key) != set(layout.key):
            raise Fatal(f"{first} and {name} fill one measure, so they need the same jvm:timestampField and jvm:key")
    return reduce(Layout.joined_by, (other for _, other in others), layout)
