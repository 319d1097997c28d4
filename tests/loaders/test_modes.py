"""Replacing, appending and upserting, and several loaders of one database."""

import pytest

from loading import sending

APPEND, BY_K = 'jvm:mode "append"', 'jvm:key "k"'


def test_append_matches_columns_by_name(database, any_size):
    database.append({"a": [1], "b": ["x"]})
    database.append({"b": ["y"], "a": [2]})
    assert database.rows() == [(1, "x"), (2, "y")]


def test_upsert_takes_the_last_row_of_each_key_and_rejects_null_keys(any_database, any_size):
    any_database.load({"k": [1, 2], "v": ["a", "b"]})
    assert any_database.load({"k": [2, 3, 2, None], "v": ["c", "d", "e", "f"]}, properties=BY_K) == 3
    any_database.load({"k": [3], "v": ["g"]}, properties=BY_K)
    assert (any_database.rows(), any_database.rejected()) == ([(1, "a"), (2, "e"), (3, "g")], [(4, "k")])


@pytest.mark.parametrize(("keys", "rows"), [([1, 1], [(1, "b")]), ([2, 1], [(1, "b"), (2, "a")])])
def test_upsert_makes_its_table_with_a_unique_index(database, any_size, keys, rows):
    assert database.load({"k": keys, "v": ["a", "b"]}, properties=BY_K) == 2
    assert database.append({"k": [1, 3], "v": ["c", "d"]}) == 1
    assert database.rows() == [*rows, (3, "d")]


def test_upsert_takes_rows_that_are_all_key(database):
    assert [database.load({"k": [1, 1, 2]}, properties=BY_K) for _ in range(2)] == [3, 3]
    assert database.rows() == [(1,), (2,)]


@pytest.mark.parametrize("repeats", [1, 40])
def test_a_rejected_row_overwrites_nothing_and_is_rejected_even_if_overwritten(any_database, repeats):
    any_database.run("CREATE TABLE t (k bigint PRIMARY KEY, v bigint CHECK (v > 0))")
    any_database.load({"k": [1, 1, 2, 2] + [3] * repeats, "v": [5, -1, -1, 6, *range(1, repeats + 1)]}, properties=BY_K)
    assert (any_database.rows(), any_database.rejected()) == ([(1, 5), (2, 6), (3, repeats)], [(2, "v"), (3, "v")])


def test_upsert_keeps_the_columns_that_a_row_lacks(any_database, any_size):
    any_database.run(
        "CREATE TABLE t (k bigint PRIMARY KEY, v text, needed text NOT NULL); INSERT INTO t VALUES (1, 'a', 'n')"
    )
    any_database.load({"k": [1, 2], "v": ["b", "c"]}, properties=BY_K)
    assert (any_database.rows(), any_database.rejected()) == ([(1, "b", "n")], [(2, "needed")])


def test_a_key_that_the_table_repeats_fails_the_run(database):
    database.load({"k": [1, 1]})
    assert "unique index on its jvm:key" in database.failure({"k": [2]}, properties=BY_K)


def test_the_loaders_of_one_database_commit_together(project, any_database, any_size):
    project.run(
        any_database.loading({"a": [1]})
        + any_database.loading({"a": [2]})
        + any_database.loading({"a": [3]}, table="u")
    )
    project.failure(any_database.loading({"a": [4]}) + any_database.loading({"b": [5]}, properties=APPEND, table="u"))
    assert (any_database.rows(), any_database.rows("u")) == ([(1,), (2,)], [(3,)])


def test_two_spellings_are_one_table(project, database):
    other = database.step(table="T") if database.is_sqlite else database.step('jvm:schema "public"')
    for _ in range(2):
        project.run(database.loading({"a": [1]}) + sending(project, other, {"a": [2], "b": ["x"]}))
    assert database.rows() == [(1, None), (2, "x")]


def test_two_names_of_one_server_are_found_out(project, postgres):
    other = postgres.step().replace("127.0.0.1", "localhost")
    assert "by different ways" in project.failure(postgres.loading({"a": [1]}) + sending(project, other, {"a": [2]}))
