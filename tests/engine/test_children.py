"""Programs that the runner starts get what `subprocess` would give them."""

import asyncio
import os
import subprocess

import pytest

from jvrunner import child_process


async def output_of(command, **options):
    async with child_process(command, stdout=asyncio.subprocess.PIPE, **options) as child:
        return (await child.communicate())[0]


@pytest.mark.parametrize(
    "command",
    [
        ["env"],
        ["grep", "SigIgn\\|SigBlk", "/proc/self/status"],
        ["ls", "/proc/self/fd"],
        ["printf", "%s|", "", "-c", b"\xff"],
    ],
    ids=["environment", "signals", "descriptors", "arguments"],
)
async def test_a_program_inherits_nothing_from_its_launcher(command):
    environment = {"PATH": os.environ["PATH"], "ODD": "a=b\nc", "PYTHONHOME": "/nowhere"}
    expected = await asyncio.to_thread(subprocess.check_output, command, env=environment, stdin=subprocess.DEVNULL)
    assert await output_of(command, env=environment) == expected


@pytest.mark.parametrize(("program", "error"), [("no-such-program", FileNotFoundError), ("./text", PermissionError)])
async def test_a_program_that_cannot_start_is_named(project, program, error):
    project.write("text", "")
    with pytest.raises(error) as caught:
        await output_of([program])
    assert caught.value.filename == program
