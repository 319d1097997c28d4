"""Reads records with declared columns, and lets DuckDB parse the blocks that show nothing new.

A `Tabulator` keeps each value as it was written, but holds the GIL. DuckDB gives only the value, which is all that a
column of numbers, times or text needs unless its row is rejected.
"""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.headers import folded
from jvrunner.formats.json_blocks import Block
from jvrunner.formats.json_queries import FEW_BLOCKS, Queries
from jvrunner.formats.json_shapes import Shape
from jvrunner.formats.key_paths import Nested
from jvrunner.formats.stand_ins import standing_in
from jvrunner.formats.tabulating import Tabulator
from jvrunner.formats.threads import in_threads
from jvrunner.formats.unifying import CommonTypes
from jvrunner.rows import traced
from jvrunner.rows.json_texts import split_lines
from jvrunner.schema import Base, Column, RowType

_BLOCKS_AT_ONCE, _MOST_CELLS = 2, 2**18
_READ_ALIKE = {
    pa.int64(): (Base.INTEGER, Base.DECIMAL, Base.TIMESTAMP),
    pa.float64(): (Base.DECIMAL,),
    pa.bool_(): (Base.BOOLEAN,),
}
"""The declared types for which such a value gives what its text would. A string does for all but JSON."""


def declared(name: str, blocks: Iterator[Block], tabulator: Tabulator, row_type: RowType) -> Iterator[Any]:
    """What `tabulator` gives, except that a batch may be `standing_in` for one of JSON."""
    for block in islice(blocks, FEW_BLOCKS):
        yield from tabulator.batches(name, block)
    if (sample := next(blocks, None)) is None:
        return
    yield from tabulator.batches(name, sample)
    known = _KnownTypes(name, row_type)
    known.learn(sample)

    def work(task: tuple[Shape | None, Block]) -> tuple[Block | None, list[Any]]:
        shape, block = task
        if queries and shape and (batch := _parsed(queries, shape, tabulator, block)):
            return None, [traced(batch, name, block.numbers[0].as_py())]
        return block, list(tabulator.batches(name, block))

    joined = _joined(blocks, most_records=_MOST_CELLS // max(len(row_type.columns), 8))
    with Queries() if known.shape else nullcontext() as queries:
        for unparsed, items in in_threads(work, ((known.shape, block) for block in joined)):
            if unparsed and known.shape:
                known.learn(unparsed)
            yield from items


class _KnownTypes:
    def __init__(self, name: str, row_type: RowType) -> None:
        self._name, self._columns = name, row_type.columns
        self._common, self._tabulator = CommonTypes(name), Tabulator()
        self._offered, self._next_used = 0, 1
        self.shape: Shape | None = None
        """None if some column needs its values as they were written."""

    def learn(self, block: Block) -> None:
        """Only from ever fewer of the blocks, since that takes longer than to read them."""
        self._offered += 1
        if self._offered < self._next_used:
            return
        self._next_used, self.shape = 4 * self._next_used, None
        with suppress(Failure):  # Keys that are ignored need not make a table.
            for item in self._tabulator.batches(self._name, block):
                self._common.add(item)
            shape = Shape.of(self._common, self._tabulator.mixed)
            if all(_is_read_alike(shape, column) for column in self._columns):
                self.shape = shape


def _is_read_alike(shape: Shape, column: Column) -> bool:
    first, *further = column.keys
    fields = [field for field in shape.types if folded(field.name) == folded(first)]
    if not fields:
        return True
    # Two spellings of a key may have two types, and only as JSON do their values make one column unaltered.
    field, *other_spellings = fields
    if other_spellings or not shape.can_parse(field):
        return False
    nested = Nested(pa.nulls(0, field.type))
    for key in further:
        nested, _ = nested.step(key)
    kind, base = nested.values.type, column.type.base
    return kind == pa.null() or (kind == pa.string() and base != Base.JSON) or base in _READ_ALIKE.get(kind, ())


def _parsed(queries: Queries, shape: Shape, tabulator: Tabulator, block: Block) -> pa.RecordBatch | None:
    """With nulls for the keys that are ignored."""
    wanted = [field for field in shape.types if tabulator.is_declared(field.name)]
    if not wanted or not shape.fits(block):
        return None
    columns = queries.parse(block.lines, wanted)
    if columns is None or all(values.null_count for values in columns.values()):
        return None  # A record may have none of the declared keys.
    columns = {key: columns.get(key, pa.nulls(block.count)) for key in shape.types.names}
    return standing_in(columns, split_lines(block.lines))


def _joined(blocks: Iterator[Block], most_records: int) -> Iterator[Block]:
    """Several share the cost of a pattern, a query and each call to Arrow."""
    for first in blocks:
        group = [first, *islice(blocks, min(_BLOCKS_AT_ONCE - 1, most_records // first.count))]
        yield Block(b"".join(each.lines for each in group), pa.concat_arrays([each.numbers for each in group]))
