"""How a run ends when it is stopped from outside."""

import signal

import pytest

from probes import script, send_one_and_wait
from project import chain


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("workers", [1, 2])
def test_a_signal_aborts_cleanly(project, stop, workers):
    project.pipeline(chain(script(send_one_and_wait), "probe:Collect"))
    run = project.start("pipeline.ttl", "--workers", workers)
    assert run.stdout.readline() == "ready\n"
    run.send_signal(stop)
    error = run.communicate()[1]
    assert run.returncode == 1
    assert "stopped by" in error and "Traceback" not in error
    assert [path.name for path in project.folder.iterdir()] == ["pipeline.ttl"]


async def print_each(self):
    async for message in self.get_reader():
        print(message)


@pytest.mark.parametrize(
    "last",
    ["jvm:Reporter", script(print_each), 'jvm:Reporter ; jvm:host "other"'],
)
def test_a_closed_pipe_is_quiet(project, last):
    project.pipeline(chain("jvm:Range ; jvm:end 1000000000000", last))
    run = project.start("pipeline.ttl")
    assert run.stdout.readline() == "0\n"
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == ("", 0)
