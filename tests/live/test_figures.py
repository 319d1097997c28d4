"""What a watched run measures: what each processor has taken, how long it works, and which one holds the run up."""

import asyncio
import time
from contextlib import ExitStack
from pathlib import Path

import aiohttp
import pyarrow as pa
import pytest

from metrics import samples, status, watched
from probes import emit, endless, file_appears, script
from project import chain, eventually


async def blocking(seconds):
    time.sleep(seconds)  # noqa: ASYNC251


async def in_a_task(seconds):
    await asyncio.create_task(blocking(seconds))


async def in_a_thread(seconds):
    await asyncio.to_thread(time.sleep, seconds)


def slowed(pause, seconds, more=""):
    async def run(self):
        async for message in self.get_reader():
            await pause(seconds)
            await self.get_writer().send(message)

    return script(run, more)


@pytest.mark.parametrize(
    ("count", "fast", "slow", "order"),
    [
        (20_000, asyncio.sleep, asyncio.sleep, ("<fast>", "<slow>")),
        (100, asyncio.sleep, in_a_thread, ("<fast>", "<slow>")),
        (20_000, asyncio.sleep, blocking, ("<fast>", "<slow>")),
        (20_000, blocking, asyncio.sleep, ("<fast>", "<slow>")),
        (1_000_000, in_a_thread, in_a_task, ("<slow>", "<fast>")),
    ],
)
def test_the_run_waits_for_the_slow_one_however_the_two_work(project, count, fast, slow, order):
    steps = f"<fast> a {slowed(fast, 0.004)} . <slow> a {slowed(slow, 0.2)} ."
    with watched(project, steps + chain(f"jvm:Range ; jvm:end {count}", *order, "probe:Collect")) as url:
        while (run := status(url))["tallies"]["slow"]["read"] < 5:
            time.sleep(0.1)
    assert run["bottlenecks"] == ["slow"]
    assert run["tallies"]["slow"]["busySeconds"] > 0.5


def test_a_list_that_is_taken_but_not_worked_through_is_work_ahead(project):
    async def stall_in_a_list(self):
        async for messages in self.get_reader().batches():
            if messages[-1] > 0:
                await asyncio.Event().wait()
            Path("go").touch()

    async def send_one_and_then_many(self):
        await self.get_writer().send(0)
        await file_appears("go")
        await self.get_writer().send_many(range(1, 5000))

    steps = f"<slow> a {script(stall_in_a_list)} . <other> a {slowed(asyncio.sleep, 60)} ."
    steps += chain(script(send_one_and_then_many), "<slow>") + chain(emit([1] * 20), "<other>")
    with watched(project, steps) as url:
        eventually(lambda: status(url)["tallies"]["slow"]["busySeconds"] > 0.5)
        assert status(url)["bottlenecks"] == ["slow"]


def test_a_page_that_is_still_connecting_as_the_view_closes_is_answered(project):
    async def follow_late(url, end):
        async with aiohttp.ClientSession(url) as session, session.ws_connect("/api/updates") as early:
            await session.get("/api/run?following")
            ending = asyncio.create_task(asyncio.to_thread(end))
            async for _ in early:
                pass
            async with session.ws_connect("/api/updates") as late:
                assert await late.receive_json()
        await ending

    with ExitStack() as run:
        url = run.enter_context(watched(project, chain(emit([1]), slowed(asyncio.sleep, 60))))
        asyncio.run(follow_late(url, run.close))


@pytest.mark.parametrize(("message", "rows"), [(1, 1), (pa.record_batch({"n": [1, 2]}), 2)])
def test_only_what_a_processor_has_taken_counts_as_read(project, message, rows):
    async def stall(self):
        taken = 0
        async for _ in self.get_reader():
            if (taken := taken + 1) == 300:
                await self.get_writer().send("stalled")
                await file_appears("go")

    with watched(project, f"<stuck> a {script(stall)} ." + chain(emit([message] * 500), "<stuck>")) as url:
        eventually(
            lambda: status(url)["tallies"]["stuck"]["sent"] and status(url)["tallies"]["Emit"]["state"] == "done"
        )
        assert samples(url)["jvrunner_read_total", "stuck", "main"] == 300 * rows
        assert samples(url)["jvrunner_queued", "stuck", "main"] == 200 * rows


def test_an_endless_source_that_has_nothing_to_send_holds_nothing_up(project):
    async def send_once(self):
        async with self.transaction():
            await self.get_writer().send(1)
        await self.get_stop().wait()

    with watched(project, chain(endless(send_once), "jvm:Reporter")) as url:
        eventually(lambda: status(url)["tallies"]["Endless"]["sent"])
        eventually(lambda: status(url)["tallies"]["Endless"]["state"] == "waiting for input")
        assert len({samples(url)["jvrunner_busy_seconds_total", "Endless", "main"] for _ in range(2)}) == 1
