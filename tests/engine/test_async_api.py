"""`run_async` and `validate_async`."""

import asyncio

import pytest

import jvrunner
from probes import script, send_one_and_wait
from project import chain


async def test_they_share_the_callers_loop_and_a_run_can_be_cancelled(project):
    finite = project.pipeline(chain("jvm:Range ; jvm:end 2", 'probe:Collect ; probe:file "done.jsonl"'), "finite.ttl")
    forever = project.pipeline(chain(script(send_one_and_wait), "probe:Collect"))

    waiting = asyncio.create_task(jvrunner.run_async(forever))
    assert await jvrunner.validate_async(finite) == []
    summary = await jvrunner.run_async(finite)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting

    assert [(each.target, each.count) for each in summary.written] == [("done.jsonl", 2)]
    assert not (project / "out.jsonl").exists()
