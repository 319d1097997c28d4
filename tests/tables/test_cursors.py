"""The toolkit's cursor, on a source that the test keeps in a list."""

import json
import random
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jvrunner
from jvrunner.cursors import Cursor
from jvrunner.cursors.orders import ORDERS, ascending


def read(state, rows, size=2, held_at=..., **options):
    """One run. Each batch has the columns that its own rows have."""
    cursor = Cursor(state, "at", **options)
    if held_at is not ...:
        cursor.hold_at(cursor.greatest(pa.array([held_at])))
    parts = [rows[start : start + size] for start in range(0, len(rows), size)]
    batches = [pa.RecordBatch.from_struct_array(pa.array(part)) for part in parts]
    new = [row for batch in cursor.new_rows(batches) for row in batch.to_pylist()]
    cursor.advance()
    return [{name: value for name, value in row.items() if value is not None} for row in new]


def counted(rows):
    return Counter(json.dumps({k: v for k, v in row.items() if v is not None}, sort_keys=True) for row in rows)


ADDED = st.lists(st.tuples(st.sampled_from([None, 0, 0, 1, 4]), st.sampled_from([None, "", "a", "b"])), max_size=6)


@given(st.lists(ADDED, max_size=6), st.randoms(), st.sampled_from([int, str]), st.integers(1, 5))
def test_each_row_is_sent_once_however_they_tie_and_come(runs, rng, spell, size):
    state, rows, sent, at = {}, [], [], 7
    for added in runs:
        for step, value in added:
            at += step or 0
            rows.append({"at": None if step is None else spell(at), "value": value})
        rng.shuffle(rows)
        sent += read(state, rows, size)
        assert counted(sent) == counted(rows)
        before = dict(state)
        assert read(state, rows[::-1], size) == []
        assert state == before


SPELLINGS = {
    "number": [["", "", "-", "+"], ["", "", "0", "0x", "0X"], ["0", "9", "10", "9" * 19], ["", "", "", ".0", "e1"]],
    "time": [
        ["2024-05-01", "2024-05-02", "2024-02-30", "0000-01-01", "0001-01-01", "9999-12-31", "20240501"],
        ["", "T02", " 02:00", "T02:00:00", "T00:00:00.5", "T00:00:00.5000001", "T24:00:00", "T23:59:60"],
        ["", "", "", "Z", "Z", "+02", "-0200", "+02:00", "+24:00", " "],
    ],
}


@pytest.mark.parametrize("order", SPELLINGS)
def test_values_that_arrow_sorts_come_in_the_order_of_their_keys(order):
    rng, key = random.Random(1), ORDERS[order]
    for _ in range(3000):
        texts = ["".join(map(rng.choice, SPELLINGS[order])) for _ in range(2)]
        wanted = sorted((key(text), text) for text in texts if key(text) is not None)
        assert [texts[i] for i in ascending(pa.array(texts), order).to_pylist()] == [text for _, text in wanted]


@pytest.mark.parametrize(
    "values",
    [
        ["2024-05-01T12:00:00+02:00", "2024-05-01T10:30:00Z", "2024-05-01 06:00:00.5-05"],
        ["9", "10", "10.50", "99999999999999999998", "99999999999999999999"],
        ["A-9", "A-10", "B-10"],
        [1e-7, 0.5, 1e21],
    ],
)
def test_values_compare_by_what_they_mean_and_keep_their_spelling(values):
    state = {}
    for count, value in enumerate(values, 1):
        assert read(state, [{"at": each} for each in values[:count]]) == [{"at": value}]
        assert type(value)(Cursor(state, "at").since) == value


def test_a_value_without_a_place_is_sent_once_and_moves_nothing():
    state, rows = {}, [{"at": "infinity"}, {"at": ""}, {"at": "2024-01-01"}, {"at": "unknown"}]
    assert read(state, rows) == rows
    assert read(state, [*rows, {"at": "2024-01-02"}]) == [{"at": "2024-01-02"}]


def test_an_added_column_makes_no_row_new_but_counts_from_then_on():
    state = {}
    read(state, [{"at": 1, "id": 1}])
    assert read(state, [{"at": 1, "id": 1, "tag": "a"}]) == []
    assert read(state, [{"tag": "b", "at": 1, "id": 1}]) == [{"at": 1, "id": 1, "tag": "b"}]


def test_ties_that_a_source_leaves_out_are_not_forgotten():
    state = {}
    read(state, [{"at": 1, "id": 1}])
    read(state, [{"at": 1, "id": 2}])
    assert read(state, [{"at": 1, "id": 1}, {"at": 1, "id": 2}]) == []


def test_a_unique_value_identifies_its_row():
    state = {}
    read(state, [{"at": 1, "status": "new"}], is_unique=True)
    assert read(state, [{"at": 1, "status": "paid"}], is_unique=True) == []


def test_a_held_cursor_takes_late_rows_and_then_forgets_them():
    state = {}
    assert len(read(state, [{"at": 1}, {"at": 3}], held_at=None)) == 2
    assert read(state, [{"at": at} for at in (1, 2, 3, 5)], held_at=3) == [{"at": 2}, {"at": 5}]
    assert read(state, [{"at": at} for at in (3, 4, 5)], held_at=5) == [{"at": 4}]
    read(fresh := {}, [{"at": 5}])
    assert state == fresh


def test_many_ties_take_few_keys():
    state, rows = {}, [{"at": "2024-01-01", "id": n} for n in range(20_000)]
    read(state, rows[:-1], size=8192)
    assert read(state, rows, size=8192) == rows[-1:]
    assert len(state) < 300


def test_a_row_is_rejected_once():
    state = {}
    for cells, expected in ((["x"], ["why x"]), (["x", "y"], ["why y"]), (["y"], [])):
        cursor = Cursor(state, "at")
        rejection = jvrunner.Rejection(pa.record_batch({"at": cells}), pa.array([f"why {cell}" for cell in cells]))
        assert [why for each in cursor.new_rows([rejection]) for why in each.reason.to_pylist()] == expected
        cursor.advance()


@pytest.mark.parametrize(
    ("row", "words"),
    [({"at": "01/02/2024"}, "order is not known"), ({"at": "01-02-2024"}, "order"), ({"At": 1}, "mean")],
)
def test_what_cannot_be_a_cursor_is_refused(row, words):
    with pytest.raises(jvrunner.Failure, match=words):
        read({}, [row])
