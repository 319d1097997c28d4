"""Modes, types, and what else a database holds."""

from types import SimpleNamespace

import pytest

from project import chain, columns, probe

SQLITE = 'jvm:SQLiteLoader ; jvm:file "out.sqlite"'
ALL_TYPES = columns(t="text", i="integer", d="decimal", b="boolean", day="date", at="timestamp")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, project):
    if request.param == "postgres":
        server = request.getfixturevalue("postgresql")
        step, sql = f"jvm:PostgresLoader ; {server.properties}", lambda query: server.sql(query).split()
    else:
        step, sql = SQLITE, lambda query: ["|".join(map(str, row)) for row in project.sql(query)]

    def loading(data, properties="", table="t"):
        return chain(probe("Emit", f"[pa.record_batch({data!r})]"), f'{step} ; jvm:table "{table}" ; {properties}')

    return SimpleNamespace(step=step, sql=sql, loading=loading, load=lambda *given: project.run(loading(*given)))


def test_each_type_is_stored_whole(project, database):
    project.write(
        "in.csv", "t,i,d,b,day,at\n007,9007199254740993,49.123456789012,yes,31.01.2024,2024-01-31 10:00:00.25+01:00\n"
    )
    project.run(
        chain(f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {ALL_TYPES}', f'{database.step} ; jvm:table "t"')
    )
    stored = (
        "1|2024-01-31|2024-01-31T09:00:00.25Z" if database.step == SQLITE else "t|2024-01-31|2024-01-31 09:00:00.25+00"
    )
    assert " ".join(database.sql("SELECT * FROM t")) == f"007|9007199254740993|49.123456789012|{stored}"


def test_append(project, database):
    for value in (1, 2):
        database.load({"a": [value], "b": ["x"]} if value == 1 else {"b": ["y"], "a": [value]}, 'jvm:mode "append"')
    assert 'has no column "c"' in project.failure(database.loading({"c": [1]}, 'jvm:mode "append"'))
    assert database.sql("SELECT * FROM t") == ["1|x", "2|y"]


def test_appending_never_alters_values(project, database):
    database.load({"a": [1]})
    lossy = ["007"] if database.step == SQLITE else [1.5]
    assert "would alter these values" in project.failure(database.loading({"a": lossy}, 'jvm:mode "append"'))


def test_upsert_takes_the_last_row_of_each_key_and_rejects_null_keys(project, database):
    database.load({"k": [1, 2], "v": ["a", "b"]})
    database.load({"k": [2, 3, 2, None], "v": ["c", "d", "e", "f"]}, 'jvm:mode "upsert" ; jvm:key "k"')
    database.load({"k": [3], "v": ["g"]}, 'jvm:key ( "k" )')
    assert database.sql("SELECT * FROM t ORDER BY k") == ["1|a", "2|e", "3|g"]
    assert [row["row"] for row in project.rejects()] == [",f"]


def test_upsert_makes_its_table(database):
    database.load({"k": [1, 1], "v": ["a", "b"]}, 'jvm:key "k"')
    assert database.sql("SELECT * FROM t") == ["1|b"]


def test_replacing_keeps_views_and_indexes_or_refuses(project, database):
    database.load({"a": [1], "b": [1]})
    database.sql('CREATE VIEW seen AS SELECT "a" FROM t')
    database.sql("CREATE UNIQUE INDEX once ON t (a)")
    database.load({"a": [2], "b": [2]})
    database.load({"a": [3], "c": ["x"]})
    assert "seen" in project.failure(database.loading({"c": ["y"]}))
    assert "unique" in project.failure(database.loading({"a": [4, 4], "c": ["x", "x"]})).lower()
    assert database.sql("SELECT * FROM seen") == ["3"]


def test_replacing_does_not_orphan_the_rows_of_other_tables(project, database):
    database.sql("CREATE TABLE t (a bigint PRIMARY KEY)")
    database.sql("INSERT INTO t VALUES (1)")
    database.sql("CREATE TABLE child (a bigint REFERENCES t (a))")
    database.sql("INSERT INTO child VALUES (1)")
    assert "child" in project.failure(database.loading({"a": [2]}))
    assert database.sql("SELECT * FROM t") == ["1"]


def test_the_loaders_of_one_database_commit_together(project, database):
    project.run(database.loading({"a": [1]}) + database.loading({"a": [2]}) + database.loading({"a": [3]}, table="u"))
    project.failure(database.loading({"a": [4]}) + database.loading({"b": [5]}, 'jvm:mode "append"', "u"))
    assert database.sql("SELECT * FROM t UNION ALL SELECT * FROM u ORDER BY 1") == ["1", "2", "3"]


def test_replacing_keeps_grants(project, postgresql):
    postgresql.sql("CREATE TABLE t (a integer); GRANT SELECT ON t TO PUBLIC")
    project.run(
        chain(
            probe("Emit", "[pa.record_batch({'b': [1]})]"),
            f'jvm:PostgresLoader ; {postgresql.properties} ; jvm:table "t"',
        )
    )
    assert postgresql.sql("SELECT b, has_table_privilege('public', 't', 'SELECT') FROM t") == "1|t"


def test_a_wrong_password_is_a_clear_error_without_the_password(project, postgresql):
    step = f'jvm:PostgresLoader ; {postgresql.properties.replace("p@ss", "wrong")} ; jvm:table "t"'
    message = project.failure(chain(probe("Emit", "[pa.record_batch({'b': [1]})]"), step))
    assert "password authentication failed" in message and "wrong" not in message


def test_a_file_that_is_no_database_is_left_alone(project):
    project.write("out.sqlite", "my notes, which are long enough to pass for a header")
    assert "not a database" in project.failure(
        chain(probe("Emit", "[pa.record_batch({'b': [1]})]"), f'{SQLITE} ; jvm:table "t"')
    )
    assert (project / "out.sqlite").read_text().startswith("my notes")
