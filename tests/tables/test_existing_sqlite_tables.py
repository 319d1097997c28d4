"""Loading into an SQLite table that a person has made."""

import pyarrow as pa

from probes import emit
from project import chain


def loading(data, properties=""):
    return chain(
        emit([pa.record_batch(data)]), f'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" ; {properties}'
    )


def test_replacing_keeps_the_constraints_of_an_sqlite_table(project):
    project.sql("CREATE TABLE t (id integer PRIMARY KEY, n varchar(9) NOT NULL, old)")
    project.run(loading({"id": [1], "n": ["a"], "new": [2]}))
    assert "UNIQUE" in project.failure(loading({"id": [1, 1], "n": ["a", "b"]}))
    assert "PRIMARY KEY" in project.failure(loading({"n": ["a"]}))
    assert project.sql("SELECT * FROM t") == [(1, "a", 2)]


def test_a_type_that_sqlite_does_not_know_would_make_numbers_of_text(project):
    project.sql("CREATE TABLE t (a DATE)")
    project.run(loading({"a": ["2024-01-31"]}, 'jvm:mode "append"'))
    assert "would alter" in project.failure(loading({"a": ["007"]}, 'jvm:mode "append"'))
