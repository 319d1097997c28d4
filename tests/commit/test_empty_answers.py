"""A polled answer of which nothing is left has the effect that it would have in a finite run."""

from ledgers import stream
from project import chain, channel, columns


def replacing(table):
    return f'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "{table}" ; jvm:mode "replace"'


TYPED = f"<typed> a jvm:RecordInterpreter ; jvm:columns {columns(n='integer')} ." + chain("<source>", "<typed>")
LOADED = TYPED + chain("<typed>", replacing("t"))


def test_an_answer_with_no_messages_empties_the_table(project):
    project.run(stream([{"n": 1}], [], kind="Poll") + LOADED)
    assert project.sql("SELECT n FROM t") == []


def test_neither_the_start_nor_the_end_of_a_run_is_an_answer(project):
    project.run(stream([], [{"n": 1}], kind="Poll") + LOADED)
    project.run(stream(kind="Poll") + LOADED)
    assert project.sql("SELECT n FROM t") == [(1,)]


def test_the_table_of_rejected_rows_follows_the_newest_answer(project):
    rest = LOADED + f"<bad> a {replacing('bad')} ." + channel("typed", "bad", writer="rejected")
    project.run(stream([{"n": 1}, {"n": "x"}], kind="Poll") + rest)
    project.run(stream(kind="Poll") + rest)
    assert project.sql("SELECT value FROM bad") == [("x",)]
    project.run(stream([{"n": 2}], kind="Poll") + rest)
    assert project.sql("SELECT value FROM bad") == []
