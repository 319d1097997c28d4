"""What has become of the rows of a request, as its sender hears it."""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.rows import as_text, lines_of

TOLD_REJECTIONS = 100
_TOLD_CHARACTERS = 1000
_TOLD = ("line", "column", "value", "reason")


@dataclass(frozen=True)
class Outcome:
    accepted: int
    rejected: int = 0
    rejections: list[dict[str, Any]] = field(default_factory=list)
    is_stored: bool = True
    """Whether a target has any of it. One may, though no row is accepted, where the pipeline has branches."""

    @classmethod
    def of(cls, source: str, rows: int, rejections: list[pa.RecordBatch]) -> Self:
        """A row counts once however many reject it. Each rejection that has lost its line is taken for another row."""
        if not rejections:
            return cls(rows)
        table = pa.Table.from_batches(rejections)
        lines = pc.if_else(pc.equal(table["source"], source), table["line"], None)
        rejected = min(rows, pc.count_distinct(lines).as_py() + lines.null_count)
        table = table.set_column(table.schema.get_field_index("line"), "line", lines)
        first = table.take(pc.sort_indices(lines)[:TOLD_REJECTIONS]).select(_TOLD)
        told = dict.fromkeys(tuple(map(_cut, row.values())) for row in first.to_pylist())
        return cls(rows - rejected, rejected, [dict(zip(_TOLD, row, strict=True)) for row in told])

    @classmethod
    def at_source(cls, source: str, rows: int, rejections: list[Rejection]) -> Self:
        """Of a request that does not enter the pipeline, so that only the source's own rejections are known."""
        outcome = cls.of(source, rows, [_as_reviewed(source, each) for each in rejections])
        return replace(outcome, is_stored=outcome.accepted > 0)

    def report(self, *, is_duplicate: bool = False) -> dict[str, Any]:
        counts = {"accepted": self.accepted, "rejected": self.rejected}
        return {**counts, "rejections": self.rejections, "duplicate": is_duplicate}

    def packed(self) -> str:
        """Short, since each target keeps it with the key."""
        if not self.rejections:
            return str(self.accepted)
        told = base64.b64encode(zlib.compress(json.dumps(self.rejections).encode())).decode()
        return f"{self.accepted} {self.rejected} {told}"

    @classmethod
    def unpacked(cls, text: str) -> Self:
        if text.isdigit():
            return cls(int(text))
        accepted, rejected, told = text.split()
        return cls(int(accepted), int(rejected), json.loads(zlib.decompress(base64.b64decode(told))))


def by_source(rejections: Iterable[pa.RecordBatch], sources: Collection[str]) -> dict[str, list[pa.RecordBatch]] | None:
    """The rejections of each of the sources. None if there are several, and a rejection does not say whose it is."""
    if len(sources) == 1:
        return {source: list(rejections) for source in sources}
    found = defaultdict(list)
    for batch in rejections:
        # A batch of them is made from one batch of rows, which has one source.
        source = batch["source"][0].as_py()
        if source not in sources or batch["line"].null_count:
            return None
        found[source].append(batch)
    return found


def _as_reviewed(source: str, rejection: Rejection) -> pa.RecordBatch:
    def spread(part: str | pa.Array | None) -> pa.Array:
        return as_text(part if isinstance(part, pa.Array) else pa.repeat(part, len(rejection.rows)))

    parts = (
        spread(source),
        lines_of(rejection.rows),
        *map(spread, (rejection.column, rejection.value, rejection.reason)),
    )
    return pa.record_batch(list(parts), names=["source", *_TOLD])


def _cut(part: object) -> object:
    return f"{part[:_TOLD_CHARACTERS]}…" if isinstance(part, str) and len(part) > _TOLD_CHARACTERS else part
