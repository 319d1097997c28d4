"""SqlQuery."""

import pytest

import jvrunner
from project import chain, channel, columns, literal
from tables.blocks import source


def joined(project, query):
    project.write("a.csv", "id,n\n1,10\n2,20\n1,5\n")
    project.write("b.csv", "id,name\n1,one\n2,two\n")
    steps = f"""<a> a {source("a.csv", f"jvm:columns {columns(id='text', n='integer')}")} . <b> a {source("b.csv")} .
        <q> a jvm:SqlQuery ; jvm:query {literal(query)} ."""
    return steps + channel("a", "q") + channel("b", "q", reader="names") + chain("<q>", "probe:Collect")


def test_sql_joins_named_readers_and_may_read_one_twice(project):
    query = """SELECT name, sum(n) AS n, (SELECT count(*) FROM input) AS rows
        FROM input JOIN names USING (id) GROUP BY ALL ORDER BY 1"""
    project.run(joined(project, query))
    assert project.collected() == [{"name": "one", "n": 15, "rows": 3}, {"name": "two", "n": 20, "rows": 3}]


def test_sql_spills_past_its_memory(project):
    query = "SELECT count(*) AS n FROM (SELECT DISTINCT md5(i::text) FROM range(3000000) t(i))"
    project.run(joined(project, query) + "<q> jvm:memoryMegabytes 128 .")
    assert project.collected() == [{"n": 3_000_000}]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("FROM 'a.csv'", "disabled"),
        ("COPY input TO 'x'", "one SELECT"),
        ("SELEC 1", "syntax error"),
        ("SELECT m FROM input", '"m"'),
    ],
)
def test_sql_touches_nothing_else_and_says_what_is_wrong(project, query, words):
    with pytest.raises((jvrunner.InvalidPipeline, jvrunner.RunFailed), match=words):
        project.run(joined(project, query))
