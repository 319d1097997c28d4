"""jvm:replaceBy: the rows that arrive replace those of their groups, and no others."""

import json

import pyarrow as pa
import pytest

from jvrunner.rows import traced
from loading import sending, streaming
from project import chain

BY_G = 'jvm:replaceBy "g"'
UNNEST = 'jvm:TableUnnester ; jvm:column "items" ; jvm:keep "g" ; jvm:key "g"'
QUERY = 'jvm:SqlQuery ; jvm:query "FROM input"'


def rows(database):
    return sorted(database.query("SELECT g, v FROM t"), key=lambda row: row[1])


def test_groups_are_replaced_across_batches_and_null_is_a_value(any_database):
    by_both = 'jvm:replaceBy "g", "h"'
    first = {"g": [1, 1, 1, None, None, 2], "h": ["a", "a", None, "", None, "a"], "v": range(6)}
    any_database.load(first, properties=by_both)
    later = {"g": [1, None], "h": ["a", None], "v": [6, 7]}, {"g": [1, 1], "h": ["a", None], "v": [8, 9]}
    assert any_database.load(*later, properties=by_both) == 4
    assert [v for _, v in rows(any_database)] == [3, 5, 6, 7, 8, 9]


def test_a_group_whose_new_rows_are_all_rejected_keeps_its_old_ones(any_database):
    any_database.run("CREATE TABLE t (g integer CHECK (g != 1.5), v integer CHECK (v > 0))")
    with any_database.stream(BY_G) as stream:
        stream.store({"g": [1, 2, 3], "v": [1, 2, 3]})
        assert stream.store({"g": [1.5, 1, 3, 3], "v": [4, 0, 0, 5]}, {"v": [6]}) == [
            (1, "g"),
            (2, "v"),
            (3, "v"),
            (5, "g"),
        ]
    assert rows(any_database) == [(1, 1), (2, 2), (3, 5)]
    assert sum(each.count for each in stream.summary.written) == 4


def test_the_rows_that_others_refer_to_stay_or_the_run_fails(any_database):
    action = "" if any_database.kind == "duckdb" else "ON DELETE CASCADE"
    any_database.run(f"""CREATE TABLE t (id integer PRIMARY KEY, g integer, v integer);
        INSERT INTO t VALUES (1, 1, 1), (2, 1, 2), (3, 2, 3), (4, 3, 4);
        CREATE TABLE child (t integer REFERENCES t (id) {action}); INSERT INTO child VALUES (1), (4)""")
    any_database.load({"id": [1, 5], "g": [1, 2], "v": [5, 6]}, properties=BY_G)
    assert "child" in any_database.failure({"id": [6], "g": [1], "v": [7]}, properties=BY_G)
    assert (rows(any_database), any_database.rows("child")) == ([(3, 4), (1, 5), (2, 6)], [(1,), (4,)])


def test_with_a_key_a_row_may_move_to_another_group(database):
    both = f'{BY_G} ; jvm:key "v"'
    database.load({"g": [1, 1, 2], "v": [1, 2, 3]}, properties=both)
    database.load({"g": [2], "v": [1]}, properties=both)
    assert rows(database) == [(2, 1), (1, 2)]


def test_the_last_version_of_a_parent_counts_even_if_it_is_empty(project, any_database):
    def load(*versions):
        return sum(each.count for each in load_through(project, [any_database.step(BY_G)], *versions).written)

    load((1, []))
    load((1, [1, 2]), (2, [3]), (3, [4]), (4, [5]), (5, [6]))
    assert load((1, [7]), (1, [8, 9]), (2, [10]), (2, []), (3, []), (3, [11])) == 3
    load((4, []))
    assert rows(any_database) == [(5, 6), (1, 8), (1, 9), (3, 11)]


ONLY_POSITIVE = 'jvm:TableFilter ; jvm:expression "v > 0"'


def transformer(given, output, expression):
    return f"""jvm:TableTransformer ; jvm:inputColumns ( "{given}" ) ; jvm:outputColumn "{output}" ; jvm:uses
        [ a jvm:Transform ; jvm:from ( [ jvm:name "a" ; jvm:type jvm:integer ] ) ;
          jvm:to [ jvm:name "r" ; jvm:type jvm:integer ] ; jvm:expression "{expression}" ]"""


def load_through(project, steps, *versions):
    project.write("in.json", json.dumps([{"g": g, "items": [{"v": v} for v in values]} for g, values in versions]))
    return project.run(chain('jvm:TableExtractor ; jvm:source "in.json"', UNNEST, *steps))


def test_a_parent_whose_rows_are_all_filtered_out_loses_its_old_ones(project, any_database):
    steps = ONLY_POSITIVE, any_database.step(BY_G)
    load_through(project, steps, (1, [1]), (2, [2]), (3, [3]), (4, [4]), (5, [5]))
    load_through(project, steps, (1, [0, -1]), (2, [0, 6]), (3, [7]), (3, [0]), (4, [0]), (4, [8]))
    assert rows(any_database) == [(5, 5), (2, 6), (4, 8)]
    load_through(project, steps, (2, [0]))
    assert rows(any_database) == [(5, 5), (4, 8)]


def test_a_parent_whose_rows_the_filter_rejects_keeps_its_old_ones(project, sqlite):
    steps = 'jvm:TableFilter ; jvm:expression "6 / v > 0"', sqlite.step(BY_G)
    load_through(project, steps, (1, [1]), (2, [2]))
    load_through(project, steps, (1, [0]), (2, [-1]), (3, [3]))
    assert rows(sqlite) == [(1, 1), (3, 3)]


@pytest.mark.parametrize("column", ["g", "h"])
@pytest.mark.parametrize("order", [list, reversed])
def test_groups_may_be_computed_from_the_kept_columns(project, sqlite, column, order):
    steps = *order([transformer("g", column, "a + 1"), ONLY_POSITIVE]), sqlite.step(f'jvm:replaceBy "{column}"')
    load_through(project, steps, *((g, [g]) for g in range(1, 6)))
    load_through(project, steps, (2, []), (4, [0]), (5, [6]), (5, [7]))
    assert sorted(sqlite.query(f"SELECT {column}, v FROM t")) == [(2, 1), (4, 3), (6, 7)]


def test_a_kept_column_that_is_overwritten_from_the_members_is_no_longer_the_parents(project, sqlite):
    steps = transformer("v", "g", "a"), sqlite.step(BY_G)
    load_through(project, steps, (7, [1, 2]))
    load_through(project, steps, (1, []), (8, [3]))
    assert rows(sqlite) == [(1, 1), (2, 2), (3, 3)]


def orders(project, name, *versions):
    records = [{name: order, "g": 1, "items": [{"v": v} for v in values]} for order, values in versions]
    project.write("in.json", json.dumps(records))
    return 'jvm:TableExtractor ; jvm:source "in.json"'


def unnesting(name):
    return f'jvm:TableUnnester ; jvm:column "items" ; jvm:keep ( "g" "{name}" )'


@pytest.mark.parametrize("before", [[], [QUERY]])
@pytest.mark.parametrize(("name", "key"), [("id", ""), ("number", 'jvm:key "number"')])
def test_a_group_may_have_several_parents(project, sqlite, before, name, key):
    source = orders(project, name, (1, [1]), (2, [2]), (3, [3]), (1, [4]), (2, []), (4, []))
    project.run(chain(source, *before, f"{unnesting(name)} ; {key}", sqlite.step(BY_G)))
    assert rows(sqlite) == [(1, 3), (1, 4)]


def test_parents_go_by_the_key_of_their_own_table_or_are_not_guessed(project, sqlite):
    source = orders(project, "number", (1, [1]), (2, [2]), (1, [3]))
    members = chain(source, unnesting("number"), sqlite.step(BY_G))
    assert "give the jvm:TableUnnester a jvm:key" in project.failure(members)
    project.run(members + chain(source, sqlite.step('jvm:key "number"').replace('"t"', '"orders"')))
    assert rows(sqlite) == [(1, 2), (1, 3)]


@pytest.mark.parametrize("values", [[], [1]])
def test_a_query_may_not_hide_the_empty_lists(project, sqlite, values):
    steps = orders(project, "id", (1, values)), UNNEST, QUERY, sqlite.step(BY_G)
    assert "put it before" in project.failure(chain(*steps))


def test_a_stream_of_parents(project, database):
    with streaming(project, f"{UNNEST} ] [ a {database.step(BY_G)}") as stream:
        stream.store({"g": [1], "items": [[]]})
        # Each message of a broker's topic starts at line 1.
        again = traced(pa.record_batch({"g": [1], "items": [[{"v": 3}]]}), "in", 1)
        stream.store({"g": [1, 2], "items": [[{"v": 1}], [{"v": 2}]]}, again)
        stream.store({"g": [2], "items": [[]]})
    assert rows(database) == [(1, 3)]


def test_a_stream_of_parents_through_a_filter_and_a_transformer(project, sqlite):
    steps = UNNEST, ONLY_POSITIVE, transformer("g", "g", "floor (6 / a)"), sqlite.step(BY_G)
    with streaming(project, " ] [ a ".join(steps)) as stream:
        stream.store({"g": [1, 2, 3], "items": [[{"v": 1}], [{"v": 2}], [{"v": 3}]]})
        stream.store({"g": [0], "items": [[]]})
        stream.store({"g": [1, 2], "items": [[{"v": 0}], []]})
    assert rows(sqlite) == [(2, 3)]


def test_lists_within_lists_go_by_the_outermost_parent(project, sqlite):
    sqlite.load({"g": [1, 2], "v": [0, 0]})
    table = {"g": [1, 2, 1], "items": [[{"v": [1]}], [], [{"v": [2]}, {"v": []}, {"v": [3]}]]}
    inner = 'jvm:TableUnnester ; jvm:column "v" ; jvm:keep "g"'
    project.run(sending(project, f"{UNNEST} ] [ a {inner} ] [ a {sqlite.step(BY_G)}", table))
    assert rows(sqlite) == [(1, 2), (1, 3)]


def test_a_new_table_finds_its_groups_by_an_index(database):
    database.load({"g": [1]}, properties=BY_G)
    query = (
        "SELECT sql FROM sqlite_master"
        if database.is_sqlite
        else "SELECT indexdef FROM pg_indexes WHERE tablename = 't'"
    )
    assert any(sql.startswith("CREATE INDEX") for (sql,) in database.query(query))


def test_it_is_a_mode_of_its_own(project, sqlite):
    polled = 'jvm:TableExtractor ; jvm:source "http://127.0.0.1:1/in.json" ; jvm:every "PT1S"'
    assert project.faults(chain(polled, sqlite.step(BY_G))) == []
    assert "replaces all" in str(project.faults(sending(project, sqlite.step(f'{BY_G} ; jvm:mode "replace"'))))
    assert "jvm:replaceBy" in sqlite.failure({"h": [1]}, properties=BY_G)
