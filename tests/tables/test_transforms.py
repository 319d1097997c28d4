"""TableTransformer and TableFilter."""

import pytest

from project import chain, columns

SOURCE = f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(a="integer", b="integer")}'
RATIO = f"""jvm:TableTransformer ; jvm:inputColumns ( "a" "b" ) ; jvm:outputColumn "a" ; jvm:uses [ a jvm:Transform ;
    jvm:from {columns(x="decimal", y="integer")} ; jvm:to [ jvm:name "r" ; jvm:type jvm:decimal ] ;
    jvm:expression "x / y" ]"""


@pytest.mark.parametrize("placement", ["", 'jvm:host "other"'])
def test_an_error_rejects_its_row_alone_with_the_source_line(project, placement):
    project.write("in.csv", "a,b\nbad,1\n1,2\n1,0\n,2\n")
    assert project.table(SOURCE, f"{RATIO} ; {placement}") == [{"a": 0.5, "b": 2}, {"a": None, "b": 2}]
    assert sorted((row["line"], row["reason"][:16]) for row in project.rejects()) == [
        ("2", "is not an intege"),
        ("4", "division by zero"),
    ]


def test_a_filter_keeps_what_is_true(project):
    project.write("in.csv", "a,b\n1,2\n4,2\n,2\n1,0\n")
    assert project.table(SOURCE, 'jvm:TableFilter ; jvm:expression "`a` / b > 1"') == [{"a": 4, "b": 2}]
    assert [row["line"] for row in project.rejects()] == ["5"]


def test_columns_that_validate_cannot_know_are_checked_by_the_run(project):
    project.write("in.csv", "a,b\n1,2\n")
    message = project.failure(chain('jvm:TableExtractor ; jvm:source "in.csv"', RATIO, "probe:Collect"))
    assert 'the column "a" is text, where decimal is needed; declare its type in jvm:columns' in message
