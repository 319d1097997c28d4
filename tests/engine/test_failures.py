"""How a run ends when a processor fails."""

import asyncio
from contextlib import suppress
from pathlib import Path

import pytest

from probes import file_appears, script
from project import chain


@pytest.mark.parametrize("error", [ZeroDivisionError(), SystemExit(0), asyncio.CancelledError()], ids=repr)
def test_a_processor_that_raises_stops_the_run_with_its_name(project, error):
    async def fail(self):
        raise error

    turtle = chain("jvm:Range ; jvm:end 1000000000000", "<bad>", "probe:Collect") + f"<bad> a {script(fail)} ."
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
    async def stubborn(self):
        Path("began").touch()
        while True:
            with suppress(BaseException):
                await asyncio.Event().wait()

    async def fail(self):
        await file_appears("began")
        raise ValueError("out of cheese")

    project.pipeline(f"[] a {script(stubborn)} . [] a {script(fail)} .")
    done = project.cli("pipeline.ttl")
    assert done.returncode == 1 and "out of cheese" in done.stderr
