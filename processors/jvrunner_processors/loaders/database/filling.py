"""Puts one load into its table, and finds the rows that do not fit.

Rows go in by the chunk. A chunk that fails is tried in pieces, and a piece that fails row by row, so the work
stays in proportion to the rows however many of them are bad.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner_processors.loaders.database.columns import admit, new_types, without_idle_columns
from jvrunner_processors.loaders.database.load import Load
from jvrunner_processors.loaders.database.rows import Faults, Rows, untyped_where_emptied
from jvrunner_processors.loaders.database.sparse import by_shape
from jvrunner_processors.loaders.database.table import Inserter, Table

PIECE_ROWS = 500


def fill(table: Table, load: Load) -> Faults:
    numbered = None if load.settings.key else table.numbered_column()
    if numbered and _lacks_some_numbers(table, load, numbered):
        return retry(table, load, _store(table, load, _unnumbered_last(table, load, numbered)))
    if len(load.schemas) == 1 and not load.absent and table.takes_in_bulk(load) and _fill_in_bulk(table, load):
        return Faults()
    return retry(table, load, _store(table, load, load.chunks()))


def retry(table: Table, load: Load, faults: Faults) -> Faults:
    """Store the rows with `faults` again for as long as that helps. Returns the faults that are left."""
    backwards = True
    while faults and table.depends_on_order():
        # Rows with one key must keep their order, and storing them again does no harm.
        again = load.chunks() if load.settings.key else _faulty(load, faults, backwards)
        before, faults = len(faults), _store(table, load, again)
        if len(faults) >= before:
            break
        backwards = not backwards
    return faults


def _fill_in_bulk(table: Table, load: Load) -> bool:
    def insert() -> bool:
        first = next(load.chunks())
        if admit(table, load.settings, first, Faults()) is not first:
            return False
        if types := new_types(table, first.batch):
            table.extend(types)
        return table.inserter(load, first.batch.schema).insert_bulk()

    succeeded = table.connection.succeeds(insert)
    table.forget_layout()
    return succeeded


def _has_number(table: Table, batch: pa.RecordBatch, numbered: str) -> pa.Array:
    name = next((name for name in batch.schema.names if table.fold(name) == numbered), None)
    return pa.repeat(False, batch.num_rows) if name is None else batch[name].is_valid()


def _lacks_some_numbers(table: Table, load: Load, numbered: str) -> bool:
    if numbered not in table.staged_columns():
        return False
    return any(_has_number(table, batch, numbered).false_count for batch in load.batches())


def _unnumbered_last(table: Table, load: Load, numbered: str) -> Iterator[Rows]:
    """Or such a row could get the number that a later one brings."""
    for wanted in (True, False):
        for chunk in load.chunks():
            if rows := chunk.where(pc.equal(_has_number(table, chunk.batch, numbered), wanted)):
                yield rows


def _faulty(load: Load, faults: Faults, backwards: bool) -> Iterator[Rows]:
    for chunk in load.chunks():
        if rows := chunk.where(faults.among(chunk)):
            yield rows.take(pa.arange(len(rows) - 1, -1, -1)) if backwards else rows


def _store(table: Table, load: Load, chunks: Iterable[Rows]) -> Faults:
    faults = Faults()
    for chunk in (part for whole in chunks for part in by_shape(table, load, whole)):
        rows = admit(table, load.settings, chunk, faults)
        while rows is not None:
            rows = _store_chunk(table, load, rows, faults)
    return faults


def _store_chunk(table: Table, load: Load, rows: Rows, faults: Faults) -> Rows | None:
    """Returns the rows that are to be stored again, since a rejected row had shaped the table for them."""
    if load.settings.is_stream:
        rows = without_idle_columns(table, rows)
    types = new_types(table, rows.batch)
    found = Faults()

    def store() -> None:
        if types:
            table.extend(types)
        _sift(table, table.inserter(load, rows.batch.schema), rows, found)
        faults.extend(found)

    def survivors() -> Rows:
        left = rows.where(pc.invert(found.among(rows)))
        return Rows(untyped_where_emptied(rows.batch, left.batch), left.numbers)

    def store_and_check() -> bool:
        store()
        left = survivors()
        return not found or (len(left) > 0 and _has_types(left, rows, types))

    if not types or not load.settings.is_stream:
        store()
        return None
    if table.connection.attempt(store_and_check):
        return None
    table.forget_layout()
    return survivors() or None


def _has_types(left: Rows, rows: Rows, names: Iterable[str]) -> bool:
    return all(left.batch[name].type == rows.batch[name].type for name in names)


def _sift(table: Table, inserter: Inserter, rows: Rows, faults: Faults) -> None:
    rows = inserter.screen(rows, faults)
    if not rows or table.connection.succeeds(partial(inserter.insert_all, rows)):
        return
    for piece in rows.pieces(PIECE_ROWS):
        if len(piece) == len(rows) or not table.connection.succeeds(partial(inserter.insert_all, piece)):
            faults.add(inserter.insert_each(piece))
