"""What happens when a host dies, freezes or is slow."""

import os
import signal
import socket

import pytest

from project import chain, channel, eventually, is_alive, probe

REPORT_PID = "print(os.getpid(), flush=True)\nawait asyncio.Event().wait()"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("jvrunner.engine.remote.SILENCE_SECONDS", 1.5)


@pytest.mark.parametrize(
    ("fate", "words"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "was killed by SIGKILL"),
        ("os._exit(0)", "exited with code 0 before its work was done"),
        ("os.kill(os.getpid(), signal.SIGSTOP)", "gave no sign of life"),
    ],
)
def test_a_lost_host_is_named_and_nothing_commits(project, impatient, fate, words):
    doomed = probe(
        "Map",
        f"x if x < 100_000 else [Path('pid').write_text(str(os.getpid())), time.sleep(0.5), {fate}]",
        'jvm:host "far"',
    )
    message = project.failure(chain("jvm:Range ; jvm:end 200000", doomed, "probe:Collect"))
    assert message.startswith(f'the host "far" (Map) {words}')
    assert not (project / "out.jsonl").exists()
    assert not is_alive(int((project / "pid").read_text()))


def test_the_cause_is_reported_rather_than_its_echo(project):
    turtle = chain(
        "jvm:Range ; jvm:end 1000000", probe("Map", "1 // (5 - x)", 'jvm:host "far"'), 'probe:Collect ; jvm:host "end"'
    )
    assert project.failure(turtle).startswith("Map failed: ZeroDivisionError")


def test_a_busy_host_is_not_taken_for_a_dead_one(project, impatient):
    busy = probe("Map", "x or time.sleep(3)", 'jvm:host "far"')
    assert project.table("jvm:Range ; jvm:end 3", busy) == [None, 1, 2]


def test_a_slow_consumer_keeps_memory_flat(project):
    peak = "int(Path('/proc/self/status').read_text().split('VmHWM:')[1].split()[0]) // 1024"
    producer = f"for _ in range(600): await self.get_writer().send(b'x' * 2**20)\nawait self.get_writer().send({peak})"
    consumer = (
        f"async for x in self.get_reader(): await asyncio.sleep(0.002)\nawait self.get_writer().send(max(x, {peak}))"
    )
    assert project.table(probe("Script", producer, 'jvm:host "a"'), probe("Script", consumer, 'jvm:host "b"'))[0] < 150


def test_no_host_or_program_outlives_a_killed_runner(project):
    program = 'jvm:Command ; jvm:host "b" ; jvm:command ( "sh" "-c" "echo $$; exec sleep 600" )'
    project.pipeline(f"""[] a {probe("Script", REPORT_PID, 'jvm:host "a"')} . [] a {program} .""")
    run = project.start("pipeline.ttl")
    pids = [int(run.stdout.readline()) for _ in range(2)]
    os.kill(run.pid, signal.SIGKILL)
    assert eventually(lambda: not any(map(is_alive, pids)))


def test_one_commit_spans_all_hosts(project):
    late = probe("Script", "async for _ in self.get_reader(): pass\nawait asyncio.sleep(0.3)\n1 / 0", 'jvm:host "y"')
    turtle = f'<a> a jvm:Range ; jvm:end 3 . <b> a probe:Collect ; jvm:host "x" . <c> a {late} .'
    assert "ZeroDivisionError" in project.failure(turtle + channel("a", "b") + channel("a", "c"))
    assert [path.name for path in project.folder.iterdir()] == ["pipeline.ttl"]


def test_a_busy_port_is_a_clear_error(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        turtle = "<a> a jvm:Range ; jvm:end 1 . <b> a jvm:Reporter ." + channel(
            "a", "b", f"jvm:HttpChannel ; jvm:port {port}"
        )
        assert f"cannot listen on port {port} of 127.0.0.1: Address already in use" in project.failure(turtle)
