"""The columns of a stream that declares none."""

import threading

import pyarrow as pa

from jvrunner import Failure
from jvrunner.rows import traced_like
from jvrunner.storing.types import storable
from jvrunner.web import Refusal
from jvrunner_processors.lake.store.columns import EMPTY_LISTS, stored_type
from jvrunner_processors.lake.store.conversion import conformed
from jvrunner_processors.lake.store.fitting import Fitting
from jvrunner_processors.lake.store.rules import Rules


class Shape:
    """Grows as a measure does. So a request that a loader would fail on is refused, and the run goes on."""

    def __init__(self) -> None:
        self._schema = pa.schema([])
        self._growing = threading.Lock()

    def fit(self, batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
        """Each with all columns so far. Raises `Refusal`, and stays as it was, if one conflicts with those."""
        try:
            with self._growing:
                fitting = Fitting(self._schema, Rules(), lambda _: None, endless=False)
                tables = [_fitted(_with_values(batch), fitting) for batch in batches]
                schema = fitting.schema
                tables = [conformed(table, schema) for table in tables]
                self._schema = schema
        except Failure as error:
            raise Refusal(422, str(error)) from None
        return [traced_like(_padded(table, schema), batch) for table, batch in zip(tables, batches, strict=True)]


def _fitted(batch: pa.RecordBatch, fitting: Fitting) -> pa.Table:
    rows, altered = storable(batch, stored_type)
    rows, unfit = fitting.split(rows)
    for rejection in altered + unfit:
        raise Failure('the field "{column}" {reason}'.format_map(rejection.table().to_pylist()[0]))
    return pa.table(fitting.accept(rows))


def _unstored(column: pa.Array) -> pa.Array:
    return pa.array(column.to_pylist(), pa.list_(pa.null())) if column.type == EMPTY_LISTS else column


def _with_values(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A key that is only ever null says nothing of its type."""
    if not (filled := [index for index, column in enumerate(batch.columns) if column.null_count < len(batch)]):
        raise Failure("the rows hold no value")
    return batch.select(filled)


def _padded(table: pa.Table, schema: pa.Schema) -> pa.RecordBatch:
    present = dict(zip(table.schema.names, table.to_batches()[0].columns, strict=True))
    columns = [present[f.name] if f.name in present else pa.nulls(table.num_rows, f.type) for f in schema]
    return pa.record_batch(list(map(_unstored, columns)), names=schema.names)
