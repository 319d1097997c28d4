"""A row has the same effect alone and in a list."""

import json
import random

import pytest

from lake.lakes import ingest, rows
from streams.senders import T, told

TABLE = "(id INTEGER UNIQUE, a TEXT, b INTEGER CHECK (b < 9), c TEXT DEFAULT 'usual')"
VALUES = {"a": ["x", "y", None], "b": [1, 2, None, "many"], "c": ["z", None]}


def records(count, ids):
    chance = random.Random(count)
    for number in range(count):
        some = {key: chance.choice(values) for key, values in VALUES.items() if chance.random() < 0.6}
        if number % 150 > 20 and some.get("b") == "many":
            del some["b"]
        yield {"id": chance.randrange(ids) if ids else number, **some}


@pytest.mark.parametrize("ids", [40, None], ids=["upsert", "append"])
def test_a_list_does_what_its_rows_do_one_by_one(project, ids):
    project.sql(f"CREATE TABLE t {TABLE}")
    key = 'jvm:key "id"' if ids else ""
    source = ingest(project, "", f'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t" ; {key}')
    for count in (20, 300):
        sent, expected = list(records(count, ids)), {}
        unfit = [line for line, each in enumerate(sent, 1) if each.get("b") == "many"]
        for each in sent:
            if each.get("b") != "many":
                expected.setdefault(each["id"], {"id": None, "a": None, "b": None, "c": "usual"}).update(each)
        for body in (sent, "\n".join(map(json.dumps, sent))):
            project.sql("DELETE FROM t")
            assert told(source.post(body)) == (200, count - len(unfit), unfit)
            assert project.sql("SELECT * FROM t ORDER BY id") == sorted(
                tuple(each.values()) for each in expected.values()
            )


def test_so_do_many_bad_values(project):
    source = ingest(project, "")
    sent = [{"time": T + n, "v": "7" if n % 3 == 1 else n / 2, "s": n if n % 3 == 1 else "x"} for n in range(270)]
    for _ in range(2):
        assert told(source.post(sent)) == (200, 180, list(range(2, 271, 3)))
    assert rows(project)[:4] == [[T, 0, "x"]] * 2 + [[T + 2, 1, "x"]] * 2


def test_a_bad_value_costs_only_its_row(project):
    source = ingest(project, "")
    sent = [{"time": T, "v": 5}, {"time": T + 1, "v": "x"}, {}, {"time": T + 2, "v": 6}, {"time": T + 3, "v": [1]}]
    assert told(source.post(sent)) == (200, 2, [2, 3, 5])
    assert rows(project) == [[T, 5], [T + 2, 6]]
