"""The columns of a stream that declares none."""

import threading

import pyarrow as pa

from jvrunner import Failure
from jvrunner.rows import traced_like
from jvrunner.web import Refusal
from jvrunner_processors.lake.store.columns import conformed, storable, unstored, widened


class Shape:
    """Grows as a measure does. So a request that a loader would fail on is refused, and the run goes on."""

    def __init__(self) -> None:
        self._schema = pa.schema([])
        self._growing = threading.Lock()

    def fit(self, batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
        """Each with all columns so far. Raises `Refusal`, and stays as it was, if one conflicts with those."""
        try:
            tables = [storable(_with_values(batch)) for batch in batches]
            with self._growing:
                schema = self._schema
                for table in tables:
                    schema = widened(schema, table.schema)
                tables = [conformed(table, schema) for table in tables]
                self._schema = schema
        except Failure as error:
            raise Refusal(422, str(error)) from None
        return [traced_like(_padded(table, schema), batch) for table, batch in zip(tables, batches, strict=True)]


def _with_values(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A key that is only ever null says nothing of its type."""
    if not (filled := [index for index, column in enumerate(batch.columns) if column.null_count < len(batch)]):
        raise Failure("the rows hold no value")
    return batch.select(filled)


def _padded(table: pa.Table, schema: pa.Schema) -> pa.RecordBatch:
    present = dict(zip(table.schema.names, table.to_batches()[0].columns, strict=True))
    columns = [present[f.name] if f.name in present else pa.nulls(table.num_rows, f.type) for f in schema]
    return pa.record_batch(list(map(unstored, columns)), names=schema.names)
