"""In an endless run, an ambiguous value or a misspelt key costs its row."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jvrunner import Rejection
from jvrunner.formats.reading import TableReading
from jvrunner.schema import Column, RowType, ValueType
from probes import endless
from project import chain, columns

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" ; jvm:mode "append"'


def stream(*transactions):
    async def send(self):
        for messages in transactions:
            async with self.transaction():
                await self.get_writer().send_many(messages)

    return endless(send)


def read(base, cells, size=1):
    """The values, and the cells that are rejected as ambiguous."""
    reading = TableReading(RowType((Column("v", ValueType(base)),)), endless=True)
    batches = [pa.record_batch({"v": cells[start : start + size]}) for start in range(0, len(cells), size)]
    results = list(reading.conform("cells", batches))
    rejects = [row for each in results if isinstance(each, Rejection) for row in each.table().to_pylist()]
    values = [value for each in results if not isinstance(each, Rejection) for value in each["v"].to_pylist()]
    return values, [row["value"] for row in rejects if "two readings" in row["reason"]]


@pytest.mark.parametrize(
    ("base", "cells", "values", "ambiguous"),
    [
        ("decimal", ["1,200", "7", "x"], [7], ["1,200"]),
        ("decimal", ["1,200", "2,5"], [1.2, 2.5], []),
        ("decimal", ["1.200", "7"], [1.2, 7], []),
        ("decimal", ["1.5", "1.200", "2,5"], [1.5, 2.5], ["1.200"]),
        ("integer", ["950", "12.000", "1.250"], [950], ["12.000", "1.250"]),
        ("date", ["03/04/2024"], [], ["03/04/2024"]),
    ],
)
def test_a_value_that_nothing_settles_is_rejected(base, cells, values, ambiguous):
    assert read(base, cells) == (values, ambiguous)


@given(st.lists(st.sampled_from(["1,200", "1.200", "2,5", "2.5", "7", "", "x"]), min_size=1), st.integers(1, 4))
def test_the_outcome_does_not_depend_on_where_batches_end(cells, size):
    assert read("decimal", cells, size) == read("decimal", cells, len(cells))


def test_batches_beyond_what_memory_holds_are_settled_alike(monkeypatch):
    monkeypatch.setattr("jvrunner.values.ambiguity._HELD_BYTES", 1)
    assert read("decimal", ["1,200", "3,400", "2,5"]) == ([1.2, 3.4, 2.5], [])


CAST = """<Cast> a jvm:Transform ; jvm:from ( [ jvm:name "x" ] ) ; jvm:to [ jvm:name "y" ; jvm:type jvm:decimal ] ;
    jvm:expression "asDecimal x" ."""
POSITIVE = """<Positive> a jvm:ValueType ; jvm:base jvm:text ;
    jvm:constraint [ a jvm:ExpressionConstraint ; jvm:expression "asDecimal value > 0" ] ."""
READERS = {
    "column": [f"jvm:RecordInterpreter ; jvm:columns {columns(v='decimal')}"],
    "constraint": [f"jvm:RecordInterpreter ; jvm:columns {columns(v='<Positive>')}"],
    "filter": ["jvm:RecordInterpreter", 'jvm:TableFilter ; jvm:expression "asDecimal v > 0"'],
    "transform": [
        "jvm:RecordInterpreter",
        'jvm:TableTransformer ; jvm:inputColumns ( "v" ) ; jvm:outputColumn "v" ; jvm:uses <Cast>',
    ],
}


@pytest.mark.parametrize("reader", READERS)
def test_the_run_goes_on_and_an_earlier_transaction_settles_nothing(project, reader):
    source = stream([{"v": "2.5"}], [{"v": "1,200"}, {"v": "7"}])
    project.run(CAST + POSITIVE + chain(source, *READERS[reader], SQLITE))
    assert [float(value) for (value,) in project.sql("SELECT v FROM t")] == [2.5, 7]
    assert [each["row"] for each in project.rejects()] == ["1,200"]


def test_a_sheet_in_a_stream_loses_only_its_ambiguous_rows(project):
    source = stream([{"name": "a.csv", "line": 1, "text": "n;day\n1;03/04/2024\n2;2024-01-01\n"}])
    typing = f"jvm:TableInterpreter ; jvm:columns {columns(n='integer', day='date')}"
    project.run(chain(source, "jvm:CSVInterpreter", typing, SQLITE))
    assert (project.sql("SELECT n FROM t"), project.rejects()[0]["line"]) == ([(2,)], "2")


def test_a_misspelt_column_is_not_stored_as_null_though_an_absent_one_is(project):
    source = stream([{"n": 1, "celsius": 2.5}], [{"n": 2}], [{"n": 3, "unit": "C"}], [{"n": 4, "Celsuis": 1}])
    project.run(chain(source, f"jvm:RecordInterpreter ; jvm:columns {columns(n='integer', celsuis='decimal')}", SQLITE))
    assert project.sql("SELECT * FROM t") == [(2, None), (3, None), (4, 1)]
    assert [(each["column"], '"celsuis"' in each["reason"]) for each in project.rejects()] == [("celsius", True)]
