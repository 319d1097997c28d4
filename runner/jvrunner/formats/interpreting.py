"""Turns a sheet into a table: by declared columns, by a transform that parses rows, or as text."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, counted
from jvrunner.formats.faults import Faults
from jvrunner.formats.footers import without_last_rows, without_notes
from jvrunner.formats.framing import BARE, UNTOLD, Framing
from jvrunner.formats.headers import distinct, positions_of
from jvrunner.formats.layout import Layout, find_layout
from jvrunner.formats.new_columns import NewColumns
from jvrunner.formats.records import records, require_even_rows
from jvrunner.formats.sheets import count_filled, is_blank, padded
from jvrunner.formats.typed import Typing, schema_of, spelling_of
from jvrunner.rows import at_least_empty, traced_like
from jvrunner.schema import Base, Column, RowType, Transform, ValueType
from jvrunner.values.ambiguity import settled
from jvrunner.values.arrays import only
from jvrunner.values.cells import Spelling
from jvrunner.values.evaluation import Evaluator

__all__ = ["interpret", "parse_rows"]


def interpret(
    batches: Iterator[pa.RecordBatch],
    row_type: RowType | None,
    header: bool,
    spelling: Spelling,
    new_columns: NewColumns,
    *,
    ragged: bool,
    framing: Framing = UNTOLD,
) -> Iterator[Any]:
    """Typed batches, at least one, and rejections."""
    declared = row_type.columns if row_type else ()
    needed = [column.header for column in declared if not column.optional]
    is_typed = any(column.type.base != Base.TEXT for column in declared)
    layout, batches = _table_in(batches, header, needed, framing, is_typed=is_typed)
    if layout.may_be_a_notice and not any(not header or positions_of([c.header], layout.names) for c in declared):
        start = ",".join((layout.header or layout.sample)[0])[:100]
        raise Failure(
            f'{layout.source} looks like a notice, not a table: "{start}"\n  if it is the data, set jvm:columns'
        )
    if not ragged and framing != BARE:
        require_even_rows(layout)
    if not row_type or not declared:
        positions = _names_of_all(layout)
        row_type = RowType(tuple(Column(name, ValueType(Base.TEXT)) for name in positions))
        # A space after each delimiter belongs to the delimiter.
        spaced = 2 * sum(name.startswith(" ") for name in layout.names) >= len(layout.names) > 1
        spelling = Spelling(trim_text=spaced and spelling.trim_text)
    elif header:
        found = positions_of([column.header for column in declared], layout.names)
        positions = {column.name: found[column.header] for column in declared if column.header in found}
    else:
        positions = {column.name: index for index, column in enumerate(declared)}
        _require_width(layout, sum(not column.optional for column in declared))
    typing = Typing(row_type, spelling, layout.source, new_columns)
    for column, ambiguity in zip(row_type.columns, typing.ambiguities, strict=True):
        ambiguity.position = positions.get(column.name)
    others = _undeclared(layout, positions, row_type)
    unnamed: set[int] = set()
    if not declared or new_columns.policy != "ignore":
        unnamed = set(range(len(layout.names))) - {*positions.values(), *others.values()}

    def work(batch: pa.RecordBatch) -> list[Any]:
        columns = batch.columns
        cells = {name: columns[index] for name, index in positions.items() if index < len(columns)}
        new = {name: columns[index] for name, index in others.items()}
        if new_columns.policy == "refuse":
            new = {name: only(pc.invert(is_blank(values)), values) for name, values in new.items()}
        return typing.apply(batch, cells, new)

    rows = records(batches, layout, ragged=ragged, unnamed=unnamed)
    yield from at_least_empty(settled(rows, work, typing.ambiguities), typing.schema)


def _table_in(
    batches: Iterator[pa.RecordBatch], header: bool, wanted: list[str], framing: Framing, *, is_typed: bool
) -> tuple[Layout, Iterator[pa.RecordBatch]]:
    """Its layout, and the rows between its header and its end."""
    if framing.skip_footer:
        batches = without_last_rows(batches, framing.skip_footer)
    layout, batches = find_layout(batches, header, wanted, framing, is_typed=is_typed)
    if framing.skip_footer is None:
        batches = without_notes(batches, layout, is_typed=is_typed)
    return layout, batches


def _names_of_all(layout: Layout) -> Mapping[str, int]:
    """A distinct name for each column that has a name or, so far, a value."""
    return {
        name: index
        for index, name in enumerate(distinct(layout.names))
        if not layout.header or any(count_filled(row[index : index + 1]) for row in (layout.names, *layout.sample))
    }


def _undeclared(layout: Layout, positions: Mapping[str, int], row_type: RowType) -> dict[str, int]:
    taken, declared, others = set(positions.values()), row_type.bases(), {}
    if len(taken) < len(layout.names):
        for name, index in _names_of_all(layout).items():
            if index not in taken:
                others[f"{name}_{index + 1}" if name in declared else name] = index
    return others


def parse_rows(
    batches: Iterator[pa.RecordBatch], parser: Transform, header: bool, spelling: Spelling, framing: Framing = UNTOLD
) -> Iterator[Any]:
    """A bad cell is null and its row stays, though it is recorded as rejected."""
    row_type = parser.output
    assert isinstance(row_type, RowType)
    keys = list(dict.fromkeys(part.value for part in parser.expression.walk() if part.operator == "cell"))
    names = [key for key in keys if isinstance(key, str)]
    if names and not header:
        raise Failure(f'jvm:parseWith asks for the column "{names[0]}", but without a header they go by number')
    layout, batches = _table_in(batches, header, names, framing, is_typed=True)
    positions = {key: key for key in keys} | positions_of(names, layout.names)
    _require_width(layout, max(positions.values(), default=0) + 1)
    fields = list(zip(row_type.columns, parser.expression.operands, strict=True))
    evaluators = [
        Evaluator(part, f'the column "{c.name}" of {layout.source}', spelling_of(c, spelling), True)
        for c, part in fields
    ]

    def work(batch: pa.RecordBatch) -> list[Any]:
        columns = padded(batch, max(positions.values(), default=0) + 1)
        cells, typed, rejections = {key: columns[index] for key, index in positions.items()}, {}, []
        for (column, part), evaluator in zip(fields, evaluators, strict=True):
            values, errors = evaluator.evaluate(cells, batch.num_rows)
            written = next((cells[each.value] for each in part.walk() if each.operator == "cell"), values)
            faults = Faults(batch, endless=spelling.rejects_ambiguous)
            faults.add_errors(errors, column.name, written)
            faults.check(column.type.constraints, column.name, values, written)
            typed[column.name] = faults.blanked(values)
            rejections += faults.rejections()
        faults = Faults(batch, endless=spelling.rejects_ambiguous)
        faults.check_rows(row_type.constraints, typed)
        table = pa.record_batch([faults.blanked(values) for values in typed.values()], schema=schema_of(row_type))
        return [*rejections, *faults.rejections(), traced_like(table, batch)]

    ambiguities = [ambiguity for evaluator in evaluators for ambiguity in evaluator.ambiguities]
    yield from at_least_empty(settled(records(batches, layout, ragged=True), work, ambiguities), schema_of(row_type))


def _require_width(layout: Layout, needed: int) -> None:
    if (width := max(map(len, [layout.names, *layout.sample]))) < needed:
        raise Failure(
            f"{layout.source} has {counted(width, 'column')}, but {needed} are needed; is jvm:delimiter right?"
        )
