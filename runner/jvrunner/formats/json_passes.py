"""Reads records without declared columns in two passes, so that DuckDB can parse those which show nothing new.

The first pass finds the types. A `Tabulator` reads each record that does not fit those before it, and the others wait
as text. The second pass parses that text, in the types that it is known to fit, while the rows before it are loaded.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Rejection
from jvrunner.formats.json_blocks import Block
from jvrunner.formats.json_columns import read_as
from jvrunner.formats.json_queries import FEW_BLOCKS, Queries
from jvrunner.formats.json_shapes import Shape
from jvrunner.formats.tabulating import Tabulator
from jvrunner.formats.threads import in_threads
from jvrunner.formats.unifying import CommonTypes, in_schema, unified
from jvrunner.rows import lines_of, traced
from jvrunner.rows.json_texts import Objects
from jvrunner.rows.written import records_of, taken, with_records
from jvrunner.values.spool import Spool

_BLOCKS_AT_ONCE = 2
"""They share the cost of a pattern and of a query."""


@dataclass
class _Part:
    """Some blocks of the input, by what they left in the spools."""

    shape: Shape
    fitting_bytes: int
    other_batches: int = 0


def tabulated(name: str, blocks: Iterator[Block], *, keeps_json: bool) -> Iterator[Any]:
    """Rejections, and batches in their `CommonTypes`. Without `keeps_json`, they may lack the text of their records."""
    start = list(islice(blocks, FEW_BLOCKS + 1))
    if len(start) <= FEW_BLOCKS:
        yield from unified(name, (item for block in start for item in Tabulator().batches(name, block)))
        return
    common, tabulator, parts = CommonTypes(name), Tabulator(), []
    # Rows that carry their text take over twice the memory.
    groups = _groups(chain(start, blocks), _BLOCKS_AT_ONCE // 2 if keeps_json else _BLOCKS_AT_ONCE)
    coming = ((Shape.of(common, tabulator.mixed), group) for group in groups)
    with TemporaryFile() as texts, Spool() as numbers, Spool() as batches:
        for shape, fitting, others in in_threads(partial(_sorted_out, name, tabulator), coming):
            parts.append(part := _Part(shape, sum(texts.write(block.lines) for block in fitting)))
            numbers.add(pa.record_batch({"": pa.concat_arrays([block.numbers for block in fitting])}))
            for item in chain.from_iterable(others):
                common.add(item)
                if isinstance(item, Rejection):
                    yield item
                else:
                    batches.add(item)
                    part.other_batches += 1
        if schema := common.schema():
            texts.seek(0)
            lines, rows = iter(numbers), iter(batches)
            tasks = (
                (part.shape, Block(texts.read(part.fitting_bytes), next(lines)[0]), [*islice(rows, part.other_batches)])
                for part in parts
            )
            with Queries() as queries:
                second_pass = _SecondPass(name, schema, queries, keeps_json)
                for items in in_threads(lambda task: second_pass.rows(*task), tasks):
                    yield from items


def _groups(blocks: Iterator[Block], size: int) -> Iterator[list[Block]]:
    """The first block comes alone, since there is no shape before it."""
    yield [next(blocks)]
    while group := list(islice(blocks, size)):
        yield group


def _sorted_out(
    name: str, tabulator: Tabulator, task: tuple[Shape, list[Block]]
) -> tuple[Shape, list[Block], list[Iterable[Any]]]:
    """The records that fit the shape, and the batches and rejections of the others."""
    shape, blocks = task
    halves = shape.split(blocks)
    others: list[Iterable[Any]] = []
    for block, (_, rest) in zip(blocks, halves, strict=True):
        if isinstance(rest, pa.RecordBatch):
            others.append([with_records(traced(rest, name, block.numbers), block.lines, rest.schema.names)])
        elif rest.count:
            others.append(tabulator.batches(name, rest))
    return shape, [fitting for fitting, _ in halves], others


@dataclass
class _SecondPass:
    name: str
    schema: pa.Schema
    queries: Queries
    keeps_json: bool

    def rows(self, shape: Shape, fitting: Block, others: list[pa.RecordBatch]) -> list[Any]:
        """Rejections, and the rows in their order."""
        items = self._parsed(shape, fitting) if fitting.count else []
        rejections = [item for item in items if isinstance(item, Rejection)]
        batches = [in_schema(item, self.schema) for item in (*items, *others) if not isinstance(item, Rejection)]
        return [*rejections, self._in_order(batches)] if items and others else [*rejections, *batches]

    def _parsed(self, shape: Shape, block: Block) -> list[Any]:
        keys, columns = shape.types.names, self.queries.parse(block.lines, [*filter(shape.can_parse, shape.types)])
        if columns is None:
            return list(Tabulator().batches(self.name, block))
        if unread := [key for key in keys if key not in columns]:
            objects = Objects(block.lines)
            columns |= {key: read_as(objects.texts(key), self.schema.field(key).type) for key in unread}
        batch = traced(pa.record_batch({key: columns[key] for key in keys}), self.name, block.numbers)
        # A later record may have made a column text, which has the digits as they were written.
        if self.keeps_json or not batch.schema.equals(self.schema):
            batch = with_records(batch, block.lines, keys)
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
