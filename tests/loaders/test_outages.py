"""A database that is away, locked or frozen costs the transactions that meet it, and no more."""

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import pytest

import jvrunner
import postgres as servers
from loading import in_postgres, in_sqlite, streaming
from project import eventually, require

ONE, TWO = {"v": [1]}, {"v": [2]}
OURS = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid != pg_backend_pid()"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("jvrunner.engine.commit.enlistment.STREAM_LOCK_SECONDS", 0.1)


@contextmanager
def frozen(postgres):
    ours = f"SELECT pid {OURS} AND state = 'idle' AND query ~ 'pg_control_system|COMMIT' ORDER BY backend_start DESC"
    backend = eventually(lambda: postgres.query(ours))[0][0]
    os.kill(backend, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(backend, signal.SIGCONT)


def is_outage(answer):
    return isinstance(answer, jvrunner.TransactionFailed) and answer.unavailable and not answer.maybe_stored


def test_a_lock_costs_one_transaction(database, impatient):
    with database.stream() as stream:
        stream.store(ONE)
        with closing(database.connect()) as other:
            other.execute("BEGIN")
            other.execute("SELECT * FROM t" if database.is_sqlite else "LOCK TABLE t")
            assert is_outage(stream.send(TWO))
        stream.store(TWO)
    assert (database.rows(), database.rejected()) == ([(1,), (2,)], [])


def test_a_server_that_is_away_at_the_start_or_restarts_is_tried_again(project, postgres_server):
    with servers.running("fsync=off") as server:
        postgres = in_postgres(project, server)
        server.control("stop")
        with postgres.stream() as stream:
            assert is_outage(stream.send(ONE))
            server.control("start")
            stream.store(ONE)
            server.control("restart")
            stream.store(TWO)
        assert postgres.rows() == [(1,), (2,)]


def test_a_server_that_is_full_at_the_start_is_tried_again(postgres, clerk):
    postgres.run("CREATE TABLE t (v bigint); GRANT ALL ON t TO clerk; ALTER ROLE clerk CONNECTION LIMIT 0")
    with clerk.stream() as stream:
        assert is_outage(stream.send(ONE))
        postgres.run("ALTER ROLE clerk CONNECTION LIMIT -1")
        stream.store(ONE)
    assert postgres.rows() == [(1,)]


def test_a_frozen_server_is_left_for_a_new_connection(postgres, monkeypatch):
    with postgres.stream() as stream:
        stream.store(ONE)
        with frozen(postgres):
            with monkeypatch.context() as patch:
                patch.setattr(jvrunner.Target, "answers_within", 0.3)
                assert is_outage(stream.send(TWO))
            eventually(lambda: not is_outage(stream.send(TWO)))
    assert postgres.rows() == [(1,), (2,)]


def test_a_finite_run_gives_up_on_a_frozen_server_but_not_on_a_slow_one(project, postgres, monkeypatch):
    monkeypatch.setattr("jvrunner_processors.loaders.postgres.watchdog.PATIENCE_SECONDS", 0.5)
    postgres.run("CREATE TABLE t (v bigint CHECK (pg_sleep(1)::text = ''))")
    assert postgres.load(ONE) == 1
    eventually(lambda: not postgres.query(f"SELECT pid {OURS}"))
    with ThreadPoolExecutor() as threads:
        failure = threads.submit(postgres.failure, TWO, project / "go")
        with frozen(postgres):
            project.write("go", "")
            assert "stopped answering" in failure.result()


@pytest.mark.parametrize(
    "code", ["disk_full", "deadlock_detected", "undefined_table", "sequence_generator_limit_exceeded"]
)
def test_an_error_that_is_not_the_rows_fault_rejects_none(postgres, code):
    postgres.run(f"""CREATE TABLE t (v bigint CHECK (v > 0));
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE {code}; END';
        CREATE TRIGGER fail AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail()""")
    with postgres.stream() as stream:
        failure = stream.send({"v": [0, 1]})
        assert isinstance(failure, jvrunner.TransactionFailed) and not failure.bad_input
        postgres.run("DROP TRIGGER fail ON t")
        assert stream.store({"v": [0, 1]}) == [(1, "v")]


@contextmanager
def losing_the_answer_to_commit(port):
    """A proxy for one connection."""

    def relay(source, sink, is_over):
        with suppress(OSError):
            while (data := source.recv(65536)) and not is_over(data):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=relay, args=(client, server, lambda _: False), daemon=True).start()
            relay(server, client, lambda data: b"COMMIT\0" in data)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def test_a_commit_whose_answer_is_lost_may_have_happened(project, postgresql, postgres):
    with (
        losing_the_answer_to_commit(postgresql.port) as port,
        in_postgres(project, replace(postgresql, port=port)).stream() as stream,
    ):
        assert stream.send(ONE).maybe_stored
    assert postgres.rows() == [(1,)]


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("p@ss", "wrong", "password authentication failed"),
        ('database "postgres"', 'database "nowhere"', '"nowhere" does not exist'),
        ("jvm:table", 'jvm:schema "nowhere" ; jvm:table', 'no schema "nowhere"'),
    ],
)
def test_what_is_wrong_from_the_start_ends_an_endless_run(project, postgres, right, wrong, told):
    with (
        pytest.raises(jvrunner.RunFailed, match=told) as caught,
        streaming(project, postgres.step().replace(right, wrong)) as stream,
    ):
        stream.send(ONE)
    assert "wrong" not in str(caught.value)


def test_the_next_client_of_a_pool_finds_the_session_as_it_was(project, postgresql):
    require(servers.pooler(), "pgbouncer")
    state = """SELECT (SELECT json_object_agg(name, setting) FROM pg_settings WHERE name NOT LIKE 'plpgsql.%'),
        (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory')"""
    with servers.pooled(postgresql) as pool:
        postgres = in_postgres(project, pool)
        before = postgres.query(state)
        with postgres.stream('jvm:key "v"') as stream:
            for number in range(7):
                stream.store(ONE, {"v": ["x"]}, **{str(number): ""})
            assert postgres.query(state)[0] == before[0]


def test_runs_that_share_two_new_files_do_not_wait_for_each_other(project):
    first, second = in_sqlite(project, "a.sqlite"), in_sqlite(project, "b.sqlite")
    with (
        streaming(project, first.step(), second.step()) as one,
        streaming(project, second.step(), first.step()) as other,
    ):
        for _ in range(10):
            one.begin(ONE)
            other.begin(TWO)
            assert [type(each.answer()) for each in (one, other)] == [jvrunner.Review] * 2
    assert first.rows() == second.rows() == [(1,)] * 10 + [(2,)] * 10
    assert not list(project.folder.glob(".jvrunner-*"))


@pytest.mark.parametrize("later", [[], [{"v": ["next"]}]], ids=["in the last rows", "in earlier rows"])
def test_a_disk_that_fills_under_the_copy_of_a_large_load_leaves_the_old_table(project, sqlite, monkeypatch, later):
    sqlite.load({"v": ["old"]})
    monkeypatch.setattr("jvrunner_processors.loaders.database.load.CHUNK_BYTES", 4)
    monkeypatch.setattr("jvrunner_processors.loaders.sqlite.copies.PRIVATE_FILE", ["PRAGMA max_page_count = 3"])
    assert "full" in sqlite.failure({"v": ["new" * 10_000]}, *later)
    assert (sqlite.rows(), list(project.folder.glob(".jvrunner-*"))) == ([("old",)], [])


def test_a_file_that_is_no_database_is_left_alone(project, sqlite):
    project.write("out.sqlite", "my notes, which are long enough to pass for a header")
    assert "not a database" in sqlite.failure(ONE)
    assert (project / "out.sqlite").read_text().startswith("my notes")
