"""Sorts out the rows of a sheet that are no records of its table: empty ones, ragged ones, repeated headers."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.formats.faults import Faults
from jvrunner.formats.headers import Layout
from jvrunner.formats.sheets import padded, sheet
from jvrunner.rows import select, traced_like
from jvrunner.schema.cells import column_letters

__all__ = ["MostlyRagged"]

_ENOUGH_ROWS = 20


class MostlyRagged(Failure):
    """The few rows that fit are then likely split wrongly too."""


def records(
    batches: Iterable[pa.RecordBatch], layout: Layout, *, ragged: bool, unnamed: Collection[int] = ()
) -> Iterator[Any]:
    """Batches as wide as the header at least, and rejections. A value in an `unnamed` column would be lost."""
    misfits = sum(len(row) not in layout.widths for row in layout.sample)
    if not ragged and misfits >= _ENOUGH_ROWS and 3 * misfits > 2 * len(layout.sample):
        problem = f"most rows of {layout.source} do not have the {len(layout.names)} cells of its header"
        raise MostlyRagged(
            f"{problem}; set jvm:delimiter or jvm:enclosing, or jvm:ragged true if that is as it should be"
        )
    for batch in batches:
        if (blank := _where_all(batch.columns, lambda _, cells: is_blank(cells))) is not None:
            if len(layout.names) == 1 == batch.num_columns:
                blank = pc.and_not(blank, pc.equal(batch.column(0), "").fill_null(False))
            batch = select(batch, pc.invert(blank))
        if not batch.num_rows:
            continue
        faults, columns = Faults(batch), padded(batch, len(layout.names))
        if header := layout.header:
            repeats = _where_all(columns[: len(header)], lambda index, cells: pc.equal(cells, header[index]))
            faults.add(repeats if len(header) > 1 else None, "repeats the header; does another table begin here?")
        if not ragged:
            _check_widths(batch, layout, faults)
            for index in unnamed:
                reason = f"has a value in column {column_letters(index)}, which has no name"
                faults.add(pc.invert(is_blank(columns[index])), reason)
        yield from faults.split(batch if len(columns) == batch.num_columns else traced_like(sheet(columns), batch))


def _check_widths(batch: pa.RecordBatch, layout: Layout, faults: Faults) -> None:
    columns, expected = batch.columns, len(layout.names)
    if batch.num_columns == expected and not columns[-1].null_count:
        return
    widths = reduce(pc.add, (c.is_valid().cast(pa.int32()) for c in columns if c.null_count), pa.repeat(0, len(batch)))
    widths = pc.add(widths, sum(not column.null_count for column in columns))
    surplus = [pc.invert(is_blank(column)) for column in columns[expected : max(layout.widths)]]
    wrong = reduce(pc.or_, surplus, pc.invert(pc.is_in(widths, pa.array(layout.widths, pa.int64()))))
    if wrong.true_count:
        standard = "the header has" if layout.header else "most rows have"
        unit = pc.if_else(pc.equal(widths, 1), "cell,", "cells,")
        faults.add(
            wrong,
            pc.binary_join_element_wise("has", widths.cast(pa.string()), unit, f"where {standard} {expected}", " "),
        )


def is_blank(cells: pa.Array) -> pa.Array:
    return pc.or_(pc.equal(pc.binary_length(cells), 0), pc.ascii_is_space(cells)).fill_null(True)


def _where_all(columns: list[pa.Array], test: Any) -> pa.Array | None:
    """The rows in which every column passes, or None if there are none. The first column usually settles that."""
    passing = None
    for index, cells in enumerate(columns):
        passing = test(index, cells) if passing is None else pc.and_(passing, test(index, cells))
        if not passing.true_count:
            return None
    return None if passing is None else passing.fill_null(False)
