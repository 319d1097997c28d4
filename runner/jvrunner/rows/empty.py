"""Tables without rows."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa


def at_least_empty(results: Iterable[Any], schema: pa.Schema) -> Iterator[Any]:
    """An empty table still carries its schema."""
    sent = False
    for result in results:
        sent |= isinstance(result, pa.RecordBatch)
        yield result
    if not sent:
        yield pa.RecordBatch.from_pylist([], schema)
