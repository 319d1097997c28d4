"""What happens when a host dies, freezes or is slow."""

import asyncio
import os
import signal
import socket
import time
from pathlib import Path

import pytest

from metrics import samples, start_watched
from probes import apply, file_appears, script
from project import chain, channel, eventually, is_alive

SILENCE_SECONDS = 1.5


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("jvrunner.engine.remote.SILENCE_SECONDS", SILENCE_SECONDS)


@pytest.mark.parametrize(
    ("fate", "words"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed by SIGKILL"),
        (lambda: os._exit(0), "exited with code 0 before its work was done"),
        (lambda: os.kill(os.getpid(), signal.SIGSTOP), "gave no sign of life"),
    ],
)
def test_a_lost_host_is_named_and_nothing_commits(project, impatient, fate, words):
    def doom(number):
        if number == 100_000:
            Path("pid").write_text(str(os.getpid()))
            fate()
        return number

    doomed = apply(doom, 'jvm:host "far"')
    message = project.failure(chain("jvm:Range ; jvm:end 200000", doomed, "probe:Collect"))
    assert message.startswith(f'the host "far" (Map) {words}')
    assert not (project / "out.jsonl").exists()
    assert not is_alive(int((project / "pid").read_text()))


def test_the_cause_is_reported_rather_than_its_echo(project):
    turtle = chain(
        "jvm:Range ; jvm:end 1000000", apply(lambda x: 1 // (5 - x), 'jvm:host "far"'), 'probe:Collect ; jvm:host "end"'
    )
    assert project.failure(turtle).startswith("Map failed: ZeroDivisionError")


def test_a_busy_host_is_not_taken_for_a_dead_one(project, impatient):
    busy = apply(lambda x: x or time.sleep(2 * SILENCE_SECONDS), 'jvm:host "far"')
    assert project.table("jvm:Range ; jvm:end 3", busy) == [None, 1, 2]


def test_a_slow_consumer_keeps_memory_flat(project):
    def peak_megabytes():
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024

    async def producer(self):
        for _ in range(600):
            await self.get_writer().send(b"x" * 2**20)
        await self.get_writer().send(peak_megabytes())

    async def consumer(self):
        async for message in self.get_reader():
            last = message
            await asyncio.sleep(0.002)
        await self.get_writer().send(max(last, peak_megabytes()))

    assert project.table(script(producer, 'jvm:host "a"'), script(consumer, 'jvm:host "b"'))[0] < 150


def test_no_host_or_program_outlives_a_killed_runner(project):
    async def report_pid(self):
        print(os.getpid(), flush=True)
        await asyncio.Event().wait()

    program = 'jvm:Command ; jvm:host "b" ; jvm:command ( "sh" "-c" "echo $$; exec sleep 600" )'
    project.pipeline(f"""[] a {script(report_pid, 'jvm:host "a"')} . [] a {program} .""")
    run = project.start("pipeline.ttl")
    pids = [int(run.stdout.readline()) for _ in range(2)]
    os.kill(run.pid, signal.SIGKILL)
    assert eventually(lambda: not any(map(is_alive, pids)))


def test_one_commit_spans_all_hosts(project):
    async def fail_late(self):
        async for _ in self.get_reader():
            pass
        await file_appears("go")
        raise ZeroDivisionError

    late = script(fail_late, 'jvm:host "y"')
    turtle = f'<a> a jvm:Range ; jvm:end 3 . <b> a probe:Collect ; jvm:host "x" . <c> a {late} .'
    project.pipeline(turtle + channel("a", "b") + channel("a", "c"))
    url = start_watched(project)
    eventually(lambda: ("jvrunner_state", "b", "x", "done") in samples(url))
    project.write("go", "")
    (run,) = project.started
    assert any("ZeroDivisionError" in line for line in run.stderr)
    assert any("the page stays" in line for line in run.stderr)
    run.terminate()
    assert run.wait() == 1
    assert sorted(path.name for path in project.folder.iterdir()) == ["go", "pipeline.ttl"]


def test_a_busy_port_is_a_clear_error(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        turtle = "<a> a jvm:Range ; jvm:end 1 . <b> a jvm:Reporter ." + channel(
            "a", "b", f"jvm:HttpChannel ; jvm:port {port}"
        )
        assert f"cannot listen on port {port} of 127.0.0.1: Address already in use" in project.failure(turtle)
