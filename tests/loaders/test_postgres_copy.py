"""A large load goes to PostgreSQL in one COPY, in binary where the table has just the types of its values."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jvrunner_processors.loaders.postgres import binary

VALUES = {
    pa.int64(): st.integers(-(2**63), 2**63 - 1),
    pa.float64(): st.floats(),
    pa.bool_(): st.booleans(),
    pa.string(): st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5),
    pa.binary(): st.binary(max_size=5),
    pa.date32(): st.dates() | st.sampled_from([date.min, date.max]),
    pa.timestamp("us", "UTC"): st.datetimes(timezones=st.just(UTC)) | st.just(datetime.max.replace(tzinfo=UTC)),
    pa.time64("us"): st.times().map(lambda time: time.replace(fold=0)),
    pa.uuid(): st.uuids(),
    pa.null(): st.none(),
}


@pytest.fixture(autouse=True)
def _all_loads_are_large(monkeypatch):
    monkeypatch.setattr("jvrunner_processors.loaders.database.load.CHUNK_BYTES", 4)
    monkeypatch.setattr(binary, "_PIECE_ROWS", 2)


def test_each_value_comes_back_as_it_went(postgres, monkeypatch):
    monkeypatch.setattr("jvrunner_processors.loaders.database.load.CHUNK_BYTES", 64)
    with postgres.stream('jvm:mode "append"') as stream:

        @given(st.lists(st.tuples(*(st.none() | values for values in VALUES.values())), min_size=1, max_size=6))
        @settings(max_examples=12)
        def holds(rows):
            columns = [pa.array(values, kind) for values, kind in zip(zip(*rows, strict=True), VALUES, strict=True)]
            assert not stream.store({"n": range(len(rows))} | {str(each.type): each for each in columns})
            stored = [row[1:] for row in postgres.rows()]
            assert [list(map(str, row)) for row in stored] == [list(map(str, row)) for row in rows]
            postgres.run("DELETE FROM t")

        holds()


def test_a_slice_is_sent_as_its_copy_is():
    columns = [[1, None, 3], [True, None, False], ["a", None, "bc"], [date.min, None, date.max], [None] * 3]
    batch = pa.record_batch([*columns, pa.array([bytes(16), None, b"u" * 16], pa.uuid())], names=list("abcdef"))
    assert list(binary.as_binary([batch[1:]])) == list(binary.as_binary([batch.take([1, 2])]))


def test_a_role_with_a_statement_timeout_gets_short_statements(postgres, clerk):
    postgres.run("CREATE TABLE t (n bigint); GRANT ALL ON t TO clerk")
    statements = "SELECT count(DISTINCT cmin::text) FROM t"
    clerk.load({"n": [1]}, {"n": [2]})
    assert postgres.query(statements) == [(1,)]
    postgres.run("ALTER ROLE clerk SET statement_timeout = '1min'")
    clerk.load({"n": [1]}, {"n": [2]})
    assert postgres.query(statements) == [(2,)]


def test_a_column_that_awaits_its_type_gets_it_from_a_late_value(postgres):
    postgres.load({"n": [1], "v": [None]})
    postgres.append({"n": [2, 3], "v": pa.nulls(2, pa.int64())}, {"n": [4], "v": [4]})
    assert postgres.rows()[-1] == (4, 4)


@pytest.mark.parametrize("old", [[], [(0,)]], ids=["new", "replaced"])
def test_readers_see_nothing_of_a_copy_that_is_killed(postgres, monkeypatch, old):
    def seen():
        return postgres.rows() if postgres.columns() else []

    def killed(batches):
        *pieces, trailer = binary.as_binary(batches)
        yield from pieces
        assert seen() == old
        assert postgres.query("SELECT pg_terminate_backend(pid) FROM pg_stat_progress_copy") == [(True,)]
        yield trailer

    if old:
        postgres.load({"n": [0]})
    monkeypatch.setattr("jvrunner_processors.loaders.postgres.inserter.as_binary", killed)
    assert "connection" in postgres.failure({"n": [1, 2, 3]})
    assert seen() == old
