"""A load neither deletes nor changes the rows of other tables, and deletes no row that stays if that has effects."""

import pytest

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY, v text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b');"
CHILD = "CREATE TABLE child (id bigint {}); INSERT INTO child VALUES (1);"
KEY = 'jvm:key "id"'


def on_delete(database, statement):
    if database.is_sqlite:
        return f"CREATE TRIGGER gone BEFORE DELETE ON t BEGIN {statement}; END;"
    return f"""CREATE FUNCTION gone() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN OLD; END $$;
        CREATE TRIGGER gone BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION gone();"""


@pytest.mark.parametrize("effect", ["DELETE FROM child", "UPDATE child SET id = NULL"])
def test_a_delete_trigger_changes_no_other_table(database, any_size, effect):
    database.run(TABLE + CHILD.format("") + on_delete(database, f"{effect} WHERE id = OLD.id"))
    assert database.load({"id": [3, 1, 1], "v": ["b", "x", "twice"]}) == 2
    assert "child" in database.failure({"id": [3], "v": ["c"]})
    assert (database.rows(), database.rows("child")) == ([(1, "x"), (3, "b")], [(1,)])


@pytest.mark.parametrize("effect", ["DELETE FROM child", "TRUNCATE child"])
def test_without_a_key_such_a_trigger_fails_the_run(database, effect):
    effect = "DELETE FROM child" if database.is_sqlite else effect
    database.run(
        "CREATE TABLE t (id bigint); INSERT INTO t VALUES (1);" + CHILD.format("") + on_delete(database, effect)
    )
    assert "child" in database.failure({"id": [1]})
    assert database.rows("child") == [(1,)]


def test_an_audit_trigger_sees_only_the_rows_that_leave(database):
    database.run(TABLE + "CREATE TABLE log (id bigint);" + on_delete(database, "INSERT INTO log VALUES (OLD.id)"))
    database.load({"id": [1, 3]})
    assert (database.rows(), database.rows("log")) == ([(1, None), (3, None)], [(2,)])


def test_a_row_that_stays_may_not_refer_to_one_that_leaves(database):
    database.run(
        """CREATE TABLE t (id bigint PRIMARY KEY, up bigint REFERENCES t); INSERT INTO t VALUES (1, NULL), (2, 1);
        CREATE TABLE log (id bigint);"""
        + on_delete(database, "INSERT INTO log VALUES (OLD.id)")
    )
    assert "lacks" in database.failure({"id": [2], "up": [1]})


def test_a_search_index_follows_its_table(sqlite):
    sqlite.run(f"""{TABLE} CREATE VIRTUAL TABLE words USING fts5(v); INSERT INTO words (rowid, v) SELECT * FROM t;
        CREATE TRIGGER came AFTER INSERT ON t BEGIN INSERT INTO words (rowid, v) VALUES (NEW.id, NEW.v); END;
        {on_delete(sqlite, "DELETE FROM words WHERE rowid = OLD.id")}""")
    sqlite.load({"id": [1], "v": ["x"]})
    assert sqlite.rows("words") == [("x",)]


def test_children_that_a_policy_hides_stay(postgres, clerk):
    postgres.run(f"""{TABLE} CREATE TABLE child (id bigint REFERENCES t ON DELETE CASCADE,
        v text REFERENCES t (v) ON UPDATE CASCADE); INSERT INTO child VALUES (1, 'a');
        ALTER TABLE child ENABLE ROW LEVEL SECURITY; GRANT ALL ON t, child TO clerk""")
    clerk.load({"id": [1], "v": ["a"]})
    assert "child" in clerk.failure({"id": [2], "v": ["b"]})
    for mode in ("", KEY):
        assert "child" in clerk.failure({"id": [1], "v": ["x"]}, properties=mode)
    assert (postgres.rows(), postgres.rows("child")) == ([(1, "a")], [(1, "a")])


def test_the_children_of_a_partition_stay(postgres):
    postgres.run(f"""CREATE TABLE t (id bigint PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'a'), (2, 'b');
        {CHILD.format("REFERENCES part ON DELETE SET NULL")}""")
    postgres.load({"id": [1], "v": ["x"]})
    assert "child" in postgres.failure({"id": [2]})
    assert (postgres.rows(), postgres.rows("child")) == ([(1, "x")], [(1,)])


def test_the_children_of_a_table_behind_a_view_stay(database):
    database.run(TABLE + CHILD.format("REFERENCES t ON DELETE CASCADE") + "CREATE VIEW front AS SELECT * FROM t")
    if database.is_sqlite:
        database.run("""CREATE TRIGGER d INSTEAD OF DELETE ON front BEGIN DELETE FROM t WHERE id = OLD.id; END;
            CREATE TRIGGER i INSTEAD OF INSERT ON front BEGIN INSERT INTO t VALUES (NEW.id, NEW.v); END""")
    assert "child" in database.failure({"id": [2]}, table="front")
    database.run("DELETE FROM child")
    database.load({"id": [2]}, table="front")
    assert database.rows() == [(2, None)]


def test_a_table_with_heirs_is_only_appended_to(postgres):
    postgres.run(TABLE + "CREATE TABLE archive () INHERITS (t); INSERT INTO archive VALUES (3, 'c')")
    for mode in ("", KEY):
        assert "archive" in postgres.failure({"id": [3]}, properties=mode)
    assert (postgres.append({"id": [4]}), postgres.rows("archive")) == (1, [(3, "c")])


def test_an_upsert_that_would_cascade_is_rejected(database):
    database.run(
        f"{TABLE} CREATE TABLE child (v text REFERENCES t (v) ON UPDATE CASCADE); INSERT INTO child VALUES ('a')"
    )
    assert database.load({"id": [1, 2], "v": ["x", "y"]}, properties=KEY) == 1
    assert (database.rows(), database.rows("child"), database.rejected()) == (
        [(1, "a"), (2, "y")],
        [("a",)],
        [(1, "v")],
    )


@pytest.mark.parametrize("mode", ["", KEY])
def test_a_trigger_may_skip_an_update_that_changes_nothing(database, mode):
    skip = "FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    if database.is_sqlite:
        skip = "WHEN NEW.v IS OLD.v BEGIN SELECT RAISE(IGNORE); END"
    database.run(TABLE + CHILD.format("REFERENCES t") + on_delete(database, "DELETE FROM child"))
    database.run(f"CREATE TRIGGER skip BEFORE UPDATE ON t {skip}")
    assert database.load({"id": [1, 2], "v": ["a", "x"]}, properties=mode) == 2
    assert database.rows() == [(1, "a"), (2, "x")]


def test_rows_that_others_refer_to_can_swap_unique_values(database):
    database.run(TABLE + CHILD.format("REFERENCES t") + "INSERT INTO child VALUES (2)")
    database.load({"id": [1, 2], "v": ["b", "a"]})
    assert database.rows() == [(1, "b"), (2, "a")]
    assert "rejected rows, such as" in database.failure({"id": [1, 2], "v": ["same", "same"]})


def test_a_row_that_overwrites_another_passes_the_insert_triggers(postgres):
    postgres.run(f"""{TABLE} {CHILD.format("REFERENCES t")}
        CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = lower(NEW.v); RETURN NEW; END';
        CREATE TRIGGER tidy BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION tidy()""")
    postgres.load({"id": [1, 2], "v": ["X", "Y"]})
    assert postgres.rows() == [(1, "x"), (2, "y")]
