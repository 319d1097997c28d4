"""What rows that were the members of lists tell of their parents. It travels in a batch's metadata."""

import json
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.origins import lines_of, source_of, traced

_EMPTY_PARENTS, _PARENTS = b"jvrunner.empty-parents", b"jvrunner.parents"
_LINES_IN_A_RUN = 2**36


class ParentRuns:
    """Members have the line of their parent. That tells it from others in a run of rising lines from one source."""

    def __init__(self) -> None:
        self._run, self._source, self._line = 0, "", 0

    def of(self, parents: pa.RecordBatch) -> int:
        """The number of the run that these belong to. Members of members stay in that of their outermost parent."""
        if marked := _marks(parents):
            return marked[1]
        if parents.num_rows:
            lines = lines_of(parents).fill_null(0)
            if source_of(parents) != self._source or lines[0].as_py() <= self._line:
                self._run += 1
            self._source, self._line = source_of(parents), lines[-1].as_py()
        return self._run


def with_parents(batch: pa.RecordBatch, columns: Sequence[str], run: int, key: Sequence[str]) -> pa.RecordBatch:
    """These `columns` come from the parents, and those of the `key`, if any, identify them."""
    return batch.replace_schema_metadata({**(batch.schema.metadata or {}), _PARENTS: json.dumps([columns, run, key])})


def parent_columns(batch: pa.RecordBatch) -> list[str]:
    return marked[0] if (marked := _marks(batch)) else []


def with_parent_columns(batch: pa.RecordBatch, columns: Sequence[str]) -> pa.RecordBatch:
    return with_parents(batch, columns, *marked[1:]) if (marked := _marks(batch)) else batch


def parent_key(batch: pa.RecordBatch) -> list[str]:
    return marked[2] if (marked := _marks(batch)) else []


def parent_numbers(batch: pa.RecordBatch) -> pa.Array:
    """For each row, a number that its siblings share and that is higher for a later parent. Null if it is not known."""
    marked = _marks(batch)
    return pc.add(lines_of(batch), marked[1] * _LINES_IN_A_RUN) if marked else pa.nulls(batch.num_rows, pa.int64())


def with_empty_parents(batch: pa.RecordBatch, parents: pa.RecordBatch) -> pa.RecordBatch:
    """`parents` has the columns that the rows of their members would have kept, and the metadata of such rows."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, parents.schema) as stream:
        stream.write_batch(parents)
    metadata = {**(batch.schema.metadata or {}), _EMPTY_PARENTS: sink.getvalue().to_pybytes()}
    return batch.replace_schema_metadata(metadata)


def empty_parents(batch: pa.RecordBatch) -> pa.RecordBatch | None:
    """The kept columns of the parents without members, if `batch` tells of any. Such a batch has no rows itself."""
    carried = (batch.schema.metadata or {}).get(_EMPTY_PARENTS)
    return pa.ipc.open_stream(carried).read_next_batch() if carried else None


def in_place_of(members: pa.RecordBatch) -> list[pa.RecordBatch]:
    """What to send for rows that are dropped, since they may be all that their parents have."""
    if not (members.num_rows and (marked := _marks(members))):
        return []
    bare = members.replace_schema_metadata(None)
    kept = bare.select([name for name in marked[0] if name in bare.schema.names])
    parents = with_parents(traced(kept, source_of(members), lines_of(members)), *marked)
    return [with_empty_parents(traced(bare[:0], source_of(members), 1), parents)]


def _marks(batch: pa.RecordBatch) -> tuple[list[str], int, list[str]] | None:
    marked = (batch.schema.metadata or {}).get(_PARENTS)
    return tuple(json.loads(marked)) if marked else None
