"""Reads records without declared columns in two passes, so that DuckDB can parse those which show nothing new.

The first pass finds the types. A `Tabulator` reads each record that does not fit those before it, and the others wait
as text. The second pass parses that text, in the types that it is known to fit, while the rows before it are loaded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.formats.json_blocks import Block
from jvrunner.formats.json_columns import read_as
from jvrunner.formats.json_shapes import Shape
from jvrunner.formats.tabulating import Tabulator
from jvrunner.formats.threads import in_threads
from jvrunner.formats.unifying import CommonTypes, in_schema, unified
from jvrunner.rows import lines_of, traced
from jvrunner.rows.json_texts import Objects
from jvrunner.rows.written import records_of, taken, with_records
from jvrunner.values.spool import Spool

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FEW_BLOCKS = 4
"""A `Tabulator` reads so many in the time that DuckDB takes to start."""
_BLOCKS_AT_ONCE = 4
"""They share the cost of a pattern and of a query."""


@dataclass
class _Part:
    """Some blocks of the input. The file has the text of the records that fit the shape."""

    shape: Shape
    file: Path
    other_batches: int = 0


def tabulated(name: str, blocks: Iterator[Block], *, keeps_json: bool) -> Iterator[Any]:
    """Rejections, and batches in their `CommonTypes`. Without `keeps_json`, they may lack the text of their records."""
    start = list(islice(blocks, _FEW_BLOCKS + 1))
    if len(start) <= _FEW_BLOCKS:
        yield from unified(name, (item for block in start for item in Tabulator().batches(name, block)))
        return
    common, parts = CommonTypes(name), []
    with TemporaryDirectory(prefix="jvrunner-") as folder, Spool() as numbers, Spool() as batches:
        coming = _parts(chain(start, blocks), common, Path(folder))
        for part, fitting, others in in_threads(partial(_set_aside, name), coming):
            parts.append(part)
            numbers.add(pa.record_batch({"": fitting}))
            for item in chain.from_iterable(others):
                common.add(item)
                if isinstance(item, Rejection):
                    yield item
                else:
                    batches.add(item)
                    part.other_batches += 1
        if schema := common.schema():
            import duckdb

            lines, rows = iter(numbers), iter(batches)
            tasks = ((part, next(lines)[0], list(islice(rows, part.other_batches))) for part in parts)
            with duckdb.connect(config={"threads": 1, "enable_external_file_cache": False}) as database:
                second_pass = _SecondPass(name, schema, database, keeps_json)
                for items in in_threads(lambda task: second_pass.rows(*task), tasks):
                    yield from items


def _parts(blocks: Iterator[Block], common: CommonTypes, folder: Path) -> Iterator[tuple[_Part, list[Block]]]:
    """Each has the shape of the records so far. The first has none, so it is short."""
    number, some = 0, [next(blocks)]
    while some:
        yield _Part(Shape.of(common), folder / str(number)), some
        number, some = number + 1, list(islice(blocks, _BLOCKS_AT_ONCE))


def _set_aside(name: str, task: tuple[_Part, list[Block]]) -> tuple[_Part, pa.Array, list[Iterable[Any]]]:
    """Writes the records that fit. Gives their lines, and the batches and rejections of the others."""
    part, blocks = task
    numbers = []
    others: list[Iterable[Any]] = []
    with part.file.open("wb") as file:
        for block, (fitting, rest) in zip(blocks, part.shape.split(blocks), strict=True):
            file.write(fitting.lines)
            numbers.append(fitting.numbers)
            if isinstance(rest, pa.RecordBatch):
                others.append([with_records(traced(rest, name, block.numbers), block.lines, rest.schema.names)])
            elif rest.count:
                others.append(Tabulator().batches(name, rest))
    return part, pa.concat_arrays(numbers), others


@dataclass
class _SecondPass:
    name: str
    schema: pa.Schema
    database: "DuckDBPyConnection"
    keeps_json: bool

    def rows(self, part: _Part, numbers: pa.Array, others: list[pa.RecordBatch]) -> list[Any]:
        """Rejections, and the rows of the part in their order."""
        items = self._parsed(part, numbers) if len(numbers) else []
        part.file.unlink()
        rejections = [item for item in items if isinstance(item, Rejection)]
        batches = [in_schema(item, self.schema) for item in (*items, *others) if not isinstance(item, Rejection)]
        return [*rejections, self._in_order(batches)] if items and others else [*rejections, *batches]

    def _parsed(self, part: _Part, numbers: pa.Array) -> list[Any]:
        keys, columns = part.shape.types.names, part.shape.parse(self.database, part.file)
        if columns is None:
            return list(Tabulator().batches(self.name, Block(part.file.read_bytes(), numbers)))
        if unread := [key for key in keys if key not in columns]:
            objects = Objects(part.file.read_bytes())
            columns |= {key: read_as(objects.texts(key), self.schema.field(key).type) for key in unread}
        batch = traced(pa.record_batch({key: columns[key] for key in keys}), self.name, numbers)
        # A later record may have made a column text, which has the digits as they were written.
        if self.keeps_json or not batch.schema.equals(self.schema):
            batch = with_records(batch, part.file.read_bytes(), keys)
        return [batch]

    def _in_order(self, batches: list[pa.RecordBatch]) -> pa.RecordBatch:
        rows = pa.concat_batches(batches).replace_schema_metadata(None)
        if self.keeps_json:
            # Records without keys leave no text.
            records = (records_of(batch, ())[0] or b"{}\n" * len(batch) for batch in batches)
            rows = with_records(rows, b"".join(records), self.schema.names)
        lines = pa.concat_arrays(map(lines_of, batches))
        order = pc.sort_indices(lines)
        return traced(taken(rows, order), self.name, lines.take(order))
