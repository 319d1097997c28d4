"""The one result of simple, grouped and paged queries."""

import json
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import as_text, joined, json_values
from jvrunner_processors.lake.query.parameters import BadParameter
from jvrunner_processors.lake.store.columns import TIME

UNGROUPED = "default"
MOST_GROUPS = 1_000_000
_IN_MEMORY_BYTES = 8 * 2**20


class Result:
    """A whole answer, from one snapshot. A large one waits in a temporary file, and is read a batch at a time.

    Its batches have the time, then the grouping tags, then the other headers. A group's rows follow each other.
    """

    def __init__(
        self,
        measure: str,
        headers: list[str],
        tags: list[str],
        batches: Iterable[pa.RecordBatch],
        *,
        interval: str | None = None,
        partial: Sequence[int] = (),
        most_rows: int | None = None,
    ) -> None:
        """Rows beyond `most_rows` are only counted."""
        self.measure, self.headers, self.tags = measure, headers, tags
        self.interval = interval
        """The length of its buckets, like "15m", if it has any."""
        self.partial = list(partial)
        """The times, in epoch milliseconds, of the buckets that startDate or endDate cuts through."""
        self.size = 0
        """The rows of all groups together."""
        self.groups: Counter[str] = Counter() if tags else Counter({UNGROUPED: 0})
        """The rows of each group, by its key."""
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (it lives as long as the result)
        weakref.finalize(self, self._file.close)
        first = next(batches := iter(batches))
        self.schema = pa.schema(zip([headers[0], *tags, *headers[1:]], [TIME, *first.schema.types[1:]], strict=True))
        with pa.ipc.new_file(self._file, self.schema) as writer:
            for batch in chain([first], batches):
                self.size += batch.num_rows
                if batch.num_rows and (most_rows is None or self.size <= most_rows):
                    writer.write(batch := pa.record_batch(batch.columns, schema=self.schema))
                    self._count_groups(batch)

    def batches(self) -> Iterator[pa.RecordBatch]:
        reader = pa.ipc.open_file(self._file)
        return map(reader.get_batch, range(reader.num_record_batches))

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_batches(self.batches(), self.schema)

    def to_dict(self) -> dict[str, Any]:
        """What the server would answer, as Python's lists and dicts."""
        return dict(from_json(b"".join(self.json())))

    def json(self) -> Iterator[bytes]:
        head = {"measureName": self.measure, "total": len(self.groups), "headers": self.headers}
        if self.tags:
            head["groupingTags"] = self.tags
        yield f'{_compact(head)[:-1]},"data":{{'.encode()
        batches, rows = map(self._json_rows, self.batches()), pa.array([], pa.string())
        for number, (key, total) in enumerate(self.groups.items()):
            comma = "," if number else ""
            yield f'{comma}{_compact(key)}:{{"total":{total},"rows":['.encode()
            while total:
                if not len(rows):
                    rows = next(batches)
                some, rows = rows[:total], rows[total:]
                total -= len(some)
                text = joined(some, ",")
                # The last row of a group has no comma after it.
                yield text if total else text[:-1]
            yield b"]}"
        yield b"}}\n"

    def _json_rows(self, batch: pa.RecordBatch) -> pa.Array:
        values = [epoch_milliseconds(batch.column(0)), *batch.columns[1 + len(self.tags) :]]
        return pc.binary_join_element_wise("[", pc.binary_join_element_wise(*map(json_values, values), ","), "]", "")

    def _count_groups(self, batch: pa.RecordBatch) -> None:
        if not self.tags:
            self.groups[UNGROUPED] += batch.num_rows
            return
        pairs = [
            pc.binary_join_element_wise(tag, _tag_text(batch[tag], alone=len(self.tags) == 1), " = ")
            for tag in self.tags
        ]
        runs = pc.run_end_encode(pc.binary_join_element_wise(*pairs, ", "))
        ends = runs.run_ends.to_pylist()
        for key, start, end in zip(runs.values.to_pylist(), [0, *ends], ends, strict=False):
            self.groups[key] += end - start
        if len(self.groups) > MOST_GROUPS:
            raise BadParameter("groupBy", f"it makes more than {MOST_GROUPS:,} groups")


def from_json(text: bytes | str) -> Any:
    """A number is a `Decimal` if a float would lose some of its digits."""

    def number(digits: str) -> float | Decimal:
        nearest = float(digits)
        return nearest if repr(nearest) == digits or Decimal(repr(nearest)) == Decimal(digits) else Decimal(digits)

    return json.loads(text, parse_float=number)


def epoch_milliseconds(times: pa.Array) -> pa.Array:
    return pc.divide(pc.floor_temporal(times.cast(pa.timestamp("us")), unit="millisecond").cast(pa.int64()), 1000)


def _tag_text(values: pa.Array, *, alone: bool) -> pa.Array:
    """Text that could be taken for null, for a JSON string or for two tags is written as a JSON string."""
    # Adding zero turns minus zero, which is of the same group, into zero.
    text = as_text(pc.add(values, 0.0) if values.type == pa.float64() else values)
    ambiguous = pc.match_substring_regex(text, '^null$|^"' if alone else '^null$|^"|, ')
    if ambiguous.true_count:
        text = pc.if_else(ambiguous, json_values(text), text)
    return text.fill_null("null")


def _compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
