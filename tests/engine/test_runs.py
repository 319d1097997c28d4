"""How a run ends, and what it reports."""

import asyncio
import os
import pty
import signal
import subprocess

import pytest

import jvrunner
from project import ROOT, chain, channel, probe

FOREVER = "await self.get_writer().send(1)\nprint('ready', flush=True)\nawait asyncio.Event().wait()"
FRAGILE = """
    class Fragile(jvrunner.Target):
        def __str__(self): return 'the fragile store'
        def {step}(self, *_): raise OSError(5, 'it broke')
    self.enlist(Fragile)
    async for _ in self.get_reader(): pass"""


def test_the_main_job(project):
    done = project.cli(ROOT / "pipelines/weather.ttl", "-e", "DATABASE=out.sqlite")
    assert (done.returncode, done.stdout) == (0, "")
    assert 'weather.csv:269: wind_speed "1048.36058": must be at most 250' in done.stderr
    assert 'wrote 2,009 rows to table "weather" in out.sqlite' in done.stderr
    assert project.sql("SELECT count(*), max(wind_speed) < 50, min(time_hour) FROM weather") == [
        (2009, 1, "2013-02-01T05:00:00Z")
    ]
    assert [(row["line"], row["column"], row["value"]) for row in project.rejects()] == [
        ("269", "wind_speed", "1048.36058")
    ]


@pytest.mark.parametrize("code", ["1 / 0", "raise SystemExit(0)", "raise asyncio.CancelledError"])
def test_a_processor_that_raises_stops_the_run_with_its_name(project, code):
    turtle = chain("jvm:Range ; jvm:end 1000000000000", "<bad>", "probe:Collect") + f"<bad> a {probe('Script', code)} ."
    project.pipeline(turtle)
    done = project.cli("pipeline.ttl")
    assert done.returncode == 1
    assert "error: bad (probe:Script) failed" in done.stderr and "Traceback" in done.stderr
    assert not (project / "out.jsonl").exists()


def test_a_built_in_fails_without_a_traceback_unless_asked(project):
    project.pipeline(chain('jvm:LocalFileExtractor ; jvm:filePath "gone.csv"', "jvm:Reporter"))
    plain, debug = project.cli("pipeline.ttl"), project.cli("pipeline.ttl", "--debug")
    assert (
        plain.stderr == "error: LocalFileExtractor failed: gone.csv: No such file or directory\nnothing was committed\n"
    )
    assert "Traceback" in debug.stderr


def test_a_processor_that_ignores_cancelling_does_not_hang_the_run(project):
    stubborn = "while True:\n try: await asyncio.sleep(9)\n except BaseException: pass"
    project.pipeline(f"[] a {probe('Script', stubborn)} . [] a {probe('Script', 'await asyncio.sleep(0); 1 / 0')} .")
    assert project.cli("pipeline.ttl").returncode == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_aborts_cleanly(project, stop, workers):
    project.pipeline(chain(probe("Script", FOREVER), "probe:Collect"))
    run = project.start("pipeline.ttl", "--workers", workers)
    assert run.stdout.readline() == "ready\n"
    run.send_signal(stop)
    error = run.communicate()[1]
    assert run.returncode == 1
    assert "stopped by" in error and "Traceback" not in error
    assert [path.name for path in project.folder.iterdir()] == ["pipeline.ttl"]


@pytest.mark.parametrize(
    "last",
    ["jvm:Reporter", probe("Script", "async for x in self.get_reader(): print(x)"), 'jvm:Reporter ; jvm:host "other"'],
)
def test_a_closed_pipe_is_quiet(project, last):
    project.pipeline(chain("jvm:Range ; jvm:end 1000000000000", last))
    run = project.start("pipeline.ttl")
    assert run.stdout.readline() == "0\n"
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 0)


def test_no_target_commits_unless_all_have_prepared(project):
    turtle = (
        f"<a> a jvm:Range ; jvm:end 3 . <b> a probe:Collect . <c> a {probe('Script', FRAGILE.format(step='prepare'))} ."
    )
    assert (
        project.failure(turtle + channel("a", "b") + channel("a", "c"))
        == "c could not write the fragile store: it broke"
    )
    assert not (project / "out.jsonl").exists()


def test_a_commit_that_fails_after_another_names_both(project):
    turtle = (
        f"<a> a jvm:Range ; jvm:end 3 . <b> a probe:Collect .\n<c> a {probe('Script', FRAGILE.format(step='commit'))} ."
    )
    message = project.failure(turtle + channel("a", "b") + channel("a", "c"))
    assert message == "c could not commit the fragile store: it broke\nalready committed: out.jsonl"


def test_a_plugin_rejects_messages(project):
    code = "async for x in self.get_reader(): await self.reject(x, 'is too small', column='n')"
    summary = project.run(chain(probe("Emit", "[{'n': 1}]"), probe("Script", code)))
    assert summary.rejected == 1
    assert [(row["value"], row["reason"], row["row"]) for row in project.rejects()] == [
        ("1", "is too small", '{"n": 1}')
    ]


def test_the_async_entry_points_share_the_callers_loop_and_can_be_cancelled(project):
    finite = project.pipeline(chain("jvm:Range ; jvm:end 2", 'probe:Collect ; probe:file "done.jsonl"'), "finite.ttl")
    forever = project.pipeline(chain(probe("Script", FOREVER), "probe:Collect"))

    async def main():
        waiting = asyncio.create_task(jvrunner.run_async(forever))
        assert await jvrunner.validate_async(finite) == []
        summary = await jvrunner.run_async(finite)
        waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting
        return summary

    assert [(each.target, each.count) for each in asyncio.run(main()).written] == [("done.jsonl", 2)]
    assert not (project / "out.jsonl").exists()


def test_a_terminal_shows_progress(project):
    project.pipeline(chain(probe("Script", FOREVER), "probe:Collect"))
    ours, theirs = pty.openpty()
    project.start("pipeline.ttl", stderr=theirs, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"running for" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"waiting for input" in shown and b"1 message" in shown
