"""jvm:newColumns says what extractors and interpreters do with a column that is not declared."""

import json
import logging

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from probes import emit
from project import chain, columns
from tables.blocks import CSV, FILE, TEXT, source

RECORDS = [{"n": 1, "note": None}, {"n": 2, "note": "b"}, {"n": 3, "note": None}]
DECLARED = f"jvm:columns {columns(n='integer')}"


@pytest.fixture(params=["csv", "jsonl", "parquet", "blocks", "messages"])
def reader(request, project, blocks):
    """The steps that read the records, given further properties."""
    if request.param == "messages":
        return lambda more: (emit(RECORDS), f"jvm:RecordInterpreter ; {DECLARED} ; {more}")
    if request.param == "parquet":
        pq.write_table(pa.Table.from_pylist(RECORDS), project / "in")
    else:
        project.write("in", "\n".join(map(json.dumps, RECORDS)) if request.param == "jsonl" else "n,note\n1,\n2,b\n3,")
    if request.param == "blocks":
        return lambda more: (FILE, TEXT, CSV, f"jvm:TableInterpreter ; {DECLARED} ; {more}")
    return lambda more: (source("in", f"{DECLARED} ; {more}"),)


def test_by_default_it_is_ignored_and_named_once(project, reader, caplog):
    caplog.set_level(logging.INFO, "jvrunner")
    assert project.table(*reader("")) == [{"n": 1}, {"n": 2}, {"n": 3}]
    assert caplog.text.count('"note"') == 1


def test_it_can_be_added_and_then_used(project, reader):
    assert project.table(*reader('jvm:newColumns "add"'), "jvm:TableFilter ; jvm:expression \"note == 'b'\"") == [
        RECORDS[1]
    ]


def test_its_rows_can_be_refused(project, reader):
    assert project.table(*reader('jvm:newColumns "refuse"')) == [{"n": 1}, {"n": 3}]
    assert [(each["column"], each["value"]) for each in project.rejects()] == [("note", "b")]


def test_the_files_of_a_glob_may_each_add_their_own(project):
    project.write("a.csv", "n,x\n1,a\n")
    project.write("b.csv", "y,n\nb,2\n")
    table = project.table(source("*.csv", f'{DECLARED} ; jvm:newColumns "add"'))
    assert table == [{"n": 1, "x": "a", "y": None}, {"n": 2, "x": None, "y": "b"}]


def test_an_object_with_none_of_the_declared_keys_is_rejected_and_one_with_a_null_is_not(project, blocks):
    project.write("in.jsonl", '{"n": 1}\n{"error": "slow down"}\n{"N": null}\n{}\n')
    assert project.table(source("in.jsonl", DECLARED)) == [{"n": 1}, {"n": None}]
    assert [each["line"] for each in project.rejects()] == ["2", "4"]


def test_a_sheet_with_none_of_the_declared_columns_is_no_table_of_nulls(project):
    project.write("in.csv", "a,b\n1,2\n")
    optional = 'jvm:columns ( [ jvm:name "n" ; jvm:optional true ] )'
    assert "every row" in project.failure(chain(source("in.csv", optional), "probe:Collect"))
