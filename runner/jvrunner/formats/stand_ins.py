"""Batches of values that stand in for their JSON until they have their declared types.

A rejected row is shown as it was written, so the last column has each row's record.
"""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.rows import joined, lines_of, select, traced_like

_RECORD = pa.field("jvrunner.record", pa.binary())


def standing_in(columns: dict[str, pa.Array], records: pa.Array) -> pa.RecordBatch:
    # Plain strings would be taken for cells, whose commas say something about the numbers of other columns.
    values = {key: each.cast(pa.large_string()) if each.type == pa.string() else each for key, each in columns.items()}
    return pa.record_batch(values).append_column(_RECORD, records.view(pa.binary()))


def as_if_written(work: Callable[[pa.RecordBatch], list[Any]], batch: pa.RecordBatch) -> list[Any]:
    """The batches and rejections that `work` makes of it, or of the JSON that it stands in for."""
    if not batch.num_columns or batch.field(-1) != _RECORD:
        return work(batch)
    results = []
    for result in work(batch.remove_column(batch.num_columns - 1)):
        if isinstance(result, Rejection):
            results += work(_as_json(select(batch, pc.is_in(lines_of(batch), lines_of(result.rows)))))
        else:
            results.append(result)
    return results


def _as_json(rows: pa.RecordBatch) -> pa.RecordBatch:
    from jvrunner.rows.json_texts import Objects

    objects = Objects(joined(rows.columns[-1]))
    columns = {key: pa.json_().wrap_array(objects.texts(key)) for key in rows.schema.names[:-1]}
    return traced_like(pa.record_batch(columns), rows)
