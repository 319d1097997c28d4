"""What a watched run measures: what each processor has taken, how long it works, and which one holds the run up."""

import asyncio
import time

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
        assert status(url)["tallies"]["stuck"]["backlog"] == 200 * rows


def test_an_endless_source_that_has_nothing_to_send_holds_nothing_up(project):
    async def send_once(self):
        async with self.transaction():
            await self.get_writer().send(1)
        await self.get_stop().wait()

    with watched(project, chain(endless(send_once), "jvm:Reporter")) as url:
        eventually(lambda: status(url)["tallies"]["Endless"]["sent"])
        eventually(lambda: status(url)["tallies"]["Endless"]["state"] == "waiting for input")
        assert len({samples(url)["jvrunner_busy_seconds_total", "Endless", "main"] for _ in range(2)}) == 1
