"""Runs a query over one snapshot, reading as little of it as will do."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner_processors.lake.query.buckets import Buckets, buckets_of, partial_buckets, with_whole_buckets
from jvrunner_processors.lake.query.database import batches
from jvrunner_processors.lake.query.parameters import BadParameter, Query, Rows
from jvrunner_processors.lake.query.result import Result
from jvrunner_processors.lake.query.selection import outputs_of, tags_of
from jvrunner_processors.lake.query.sql import Statement
from jvrunner_processors.lake.query.syntax import Column, spelled_interval
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.conversion import restored
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.parts import Part, span_of

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Range = tuple[int | None, int | None]

MOST_FILLED = 10_000_000
_WIDENING = 16


def answer(name: str, query: Query, layout: Layout, parts: Sequence[Part], connection: "DuckDBPyConnection") -> Result:
    tags = tags_of(query.group_by, layout)
    outputs = outputs_of(query, layout, tags)
    buckets = _suitable_buckets(query, layout, tags, parts, connection)
    if buckets and query.whole_buckets:
        query = with_whole_buckets(query, buckets.length)
        buckets = _suitable_buckets(query, layout, tags, parts, connection)
    parts = _within(parts, query.start, query.end)
    if buckets and query.fill != "none":
        _check_fill(buckets.count, group_sizes(query, query.group_by, layout, parts, connection).size if tags else 1)
    statement = Statement(query, layout, tags, outputs, buckets)
    headers, tag_names = [layout.time, *(output.header for output in outputs)], [tag.name for tag in tags]
    types = [TIME, *(tag.type for tag in tags), *(output.field.type for output in outputs)]
    interval = spelled_interval(buckets.length) if buckets else None
    partial = [start // 1000 for start in partial_buckets(query, buckets.length)] if buckets else []

    def over(start: int | None, end: int | None) -> Result:
        rows = batches(connection, *statement.over(_within(parts, start, end), start, end))
        rows = (restored(batch, types) for batch in rows)
        return Result(name, headers, tag_names, rows, interval=interval, partial=partial, most_rows=query.most_rows)

    def page(limit: int) -> Result | None:
        groups, size = 1, limit
        if tags and not query.across_groups:
            sizes = group_sizes(query, query.group_by, layout, parts, connection).to_arrow().columns[-1]
            on_page = pc.min_element_wise(pc.max_element_wise(pc.subtract(sizes, query.skipped), 0), limit)
            groups, size = len(sizes), pc.sum(on_page, min_count=0).as_py()
        tries = (over(*each) for each in _growing_ranges(query, parts, groups * (query.skipped + limit)))
        return next((each for each in tries if each.size == size), None)

    aggregates = any(output.function for output in outputs)
    result = (None if aggregates or query.limit is None else page(query.limit)) or over(query.start, query.end)
    if query.most_rows is not None and result.size > query.most_rows:
        problem = f"the answer has {result.size:,} rows, which is more than {query.most_rows:,}"
        raise BadParameter("maximumAmountOfEvents", problem, size=result.size)
    return result


def group_sizes(
    rows: Rows, names: tuple[str, ...], layout: Layout, parts: Sequence[Part], connection: "DuckDBPyConnection"
) -> Result:
    """A row for each group."""
    count = Column(layout.time, "COUNT", " ".join(("rows of", layout.time, *names)))
    query = Query(rows.start, rows.end, rows.conditions, columns=(count,), group_by=names)
    return answer("", query, layout, parts, connection)


def _suitable_buckets(
    query: Query, layout: Layout, tags: list[pa.Field], parts: Sequence[Part], connection: "DuckDBPyConnection"
) -> Buckets | None:
    """An automatic interval is no shorter than the usual step between rows, or most buckets would be empty."""
    parts = _within(parts, query.start, query.end)
    finest = buckets_of(query, parts)
    if not finest or query.interval:
        return finest
    statement = Statement(query, layout, tags, [], finest).usual_step(parts, finest.length)
    [step] = pa.Table.from_batches(batches(connection, *statement)).column(0).to_pylist()
    return buckets_of(query, parts, shortest=step or 0)


def _check_fill(buckets: int, groups: int) -> None:
    if (size := buckets * max(groups, 1)) > MOST_FILLED:
        problem = f"it would make {size:,} rows, and {MOST_FILLED:,} is the most"
        raise BadParameter("fill", f"{problem}; take a longer timeInterval or a shorter range")


def _within(parts: Sequence[Part], start: int | None, end: int | None) -> list[Part]:
    if start is not None:
        parts = [part for part in parts if part.span[1] >= start]
    if end is not None:
        parts = [part for part in parts if part.span[0] < end]
    return list(parts)


def _growing_ranges(query: Query, parts: Sequence[Part], wanted: int) -> Iterator[Range]:
    """Ranges at the end of time that the page is counted from. The first that fills the page has the right rows.

    The shortest should hold the `wanted` rows, going by how densely rows lie there. This is why the newest rows
    of a measure come as fast however many older ones it has.
    """
    if not (span := span_of(parts)):
        return
    start = span[0] if query.start is None else max(span[0], query.start)
    end = span[1] + 1 if query.end is None else min(span[1] + 1, query.end)
    newest_first = query.order == "DESC"
    rows, first, last = 0, span[1], span[0]
    for part in sorted(parts, key=lambda part: -part.span[1] if newest_first else part.span[0]):
        rows, first, last = rows + part.rows, min(first, part.span[0]), max(last, part.span[1])
        if rows >= wanted:
            break
    length = 1000 + 2 * (last - first) * wanted // max(rows, 1)
    while length < (end - start) // 2:
        yield (end - length, query.end) if newest_first else (query.start, start + length)
        length *= _WIDENING
