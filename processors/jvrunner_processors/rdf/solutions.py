"""Turns the solutions of a SELECT into a table, with a type for each column that all of its values have."""

import io
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from jvrunner import Failure
from jvrunner.values.arrays import matching, only
from jvrunner_processors.rdf.terms import XSD, Parts, unescaped

MAX_RESULT_BYTES = 2**30
_BATCH_ROWS = 65_536

_INTEGERS = {f"{XSD}integer"}
_NUMBERS = {*_INTEGERS, f"{XSD}decimal", f"{XSD}double", f"{XSD}float"}


class _Capped(io.BytesIO):
    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        if self.tell() > MAX_RESULT_BYTES:
            raise Failure(f"the query's result is larger than {MAX_RESULT_BYTES >> 30} GB")
        return super().write(data)


def as_table(solutions: ox.QuerySolutions) -> Iterator[pa.RecordBatch]:
    """At least one batch. An unbound variable is null."""
    names = [variable.value for variable in solutions.variables]
    if not names:
        raise Failure("the query selects no variable")
    solutions.serialize(tsv := _Capped(), ox.QueryResultsFormat.TSV)
    lines = pc.split_pattern(pa.array([tsv.getvalue()]).view(pa.string()), "\n").values[1:-1]
    cells = pc.split_pattern(lines, "\t")
    table = pa.record_batch([_column(pc.list_element(cells, n)) for n in range(len(names))], names)
    for start in range(0, max(1, table.num_rows), _BATCH_ROWS):
        yield table.slice(start, _BATCH_ROWS)


def _column(cells: pa.Array) -> pa.Array:
    terms = only(pc.not_equal(cells, ""), cells)
    parts = Parts.of(terms)
    text = pc.coalesce(parts.iri, unescaped(parts.text), terms)
    # The format writes the commonest datatypes as Turtle does, without quotes.
    bare = {"integer": r"[+-]?\d+", "decimal": r"[+-]?[\d.].*", "boolean": "true|false"}
    implied = (pc.if_else(matching(terms, form), XSD + name, None) for name, form in bare.items())
    datatypes = set(
        pc.coalesce(parts.datatype, *implied, pc.if_else(terms.is_valid(), "", None)).drop_null().unique().to_pylist()
    )
    # Some values have no place in Arrow: an integer beyond 64 bits, a date with a zone.
    with suppress(pa.ArrowInvalid):
        if datatypes == _INTEGERS:
            return text.cast(pa.int64())
        if datatypes and datatypes <= _NUMBERS:
            return text.cast(pa.float64())
        if datatypes == {f"{XSD}boolean"}:
            return text.cast(pa.bool_())
        if datatypes == {f"{XSD}date"}:
            return text.cast(pa.date32())
        if datatypes == {f"{XSD}dateTime"}:
            zoned = pc.match_substring_regex(text, r"(Z|[+-]\d\d:\d\d)$").true_count
            return text.cast(pa.timestamp("us", "UTC" if zoned else None))
    return text
