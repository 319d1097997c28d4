"""The contract of channels, over each transport."""

import asyncio
from pathlib import Path

import pyarrow as pa
import pytest

from probes import apply, emit, file_appears, script
from project import channel

COLLECT = "probe:Collect"


@pytest.fixture(params=["jvm:MemoryChannel", "jvm:HttpChannel"])
def kind(request):
    return request.param


@pytest.fixture
def across(project, kind):
    """Runs one script into another, and returns what the second sends."""

    def run(producer, consumer):
        scripts = f"<a> a {script(producer)} . <b> a {script(consumer)} . <c> a {COLLECT} ."
        project.run(scripts + channel("a", "b", kind) + channel("b", "c"))
        return project.collected()

    return run


def test_order_is_kept_whatever_calls_are_mixed(across):
    async def producer(self):
        for start in range(0, 200_000, 50_000):
            await self.get_writer().send(start)
            await self.get_writer().send_many(range(start + 1, start + 50_000))

    async def consumer(self):
        reader = self.get_reader()
        seen = [await anext(reader)]
        async for number in reader:
            seen.append(number)
            if number == 70_000:
                break
        async for numbers in reader.batches():
            seen += numbers
        await self.get_writer().send(seen)

    assert across(producer, consumer) == [list(range(200_000))]


def test_values_arrive_the_same(across):
    values = [None, True, 0, -(2**63), 2**200, 1.0, float("inf"), "", "ü\ud800", b"\0", [], {1: [b"", {"a": None}]}]

    async def producer(self):
        for value in values:
            await self.get_writer().send(value)
        await self.get_writer().send_many([*values, (1, 2)])

    async def consumer(self):
        await self.get_writer().send(repr([x async for x in self.get_reader()]))

    assert across(producer, consumer) == [repr([*values, *values, [1, 2]])]


def test_record_batches_arrive_the_same(across):
    batch = pa.record_batch({"a": [1, None], "b": pa.array(["x", "y"]).dictionary_encode()}, metadata={"k": "v"})

    async def producer(self):
        await self.get_writer().send_many([batch, batch[:0], 1, {"inside": batch}])

    async def consumer(self):
        whole, empty, one, outer = [x async for x in self.get_reader()]
        is_same = whole.equals(batch, check_metadata=True)
        await self.get_writer().send([is_same, empty.schema == batch.schema, one, outer["inside"] == batch])

    assert across(producer, consumer) == [[True, True, 1, True]]


def test_a_message_is_what_it_was_when_sent(across):
    async def producer(self):
        message = []
        for number in range(3):
            message.append(number)
            await self.get_writer().send(message)

    async def consumer(self):
        await self.get_writer().send([x async for x in self.get_reader()])

    assert across(producer, consumer) == [[[0], [0, 1], [0, 1, 2]]]


@pytest.mark.parametrize(("method", "value"), [("send", {1}), ("send", [object()]), ("send_many", [1, range(2)])])
def test_other_values_are_refused(project, kind, method, value):
    async def producer(self):
        await getattr(self.get_writer(), method)(value)

    turtle = f"<a> a {script(producer)} . <b> a {COLLECT} ."
    assert "a message cannot hold a" in project.failure(turtle + channel("a", "b", kind))


def test_a_lone_message_is_not_held_back(across):
    async def producer(self):
        await self.get_writer().send("ping")
        await file_appears("seen")

    async def consumer(self):
        async for messages in self.get_reader().batches():
            Path("seen").touch()
            await self.get_writer().send(messages)

    assert across(producer, consumer) == [["ping"]]


@pytest.mark.parametrize(("message", "most"), [(0, 150_000), (b"x" * 2**20, 40)])
def test_a_producer_gets_only_so_far_ahead(across, message, most):
    async def producer(self):
        sent, before = 0, None

        async def flood():
            nonlocal sent
            while sent < most:
                await self.get_writer().send(message)
                sent += 1

        flooding = asyncio.create_task(flood())
        # Both ends share this event loop, so a channel that is still for so many of its turns is full.
        while sent != before:
            before = sent
            for _ in range(5000):
                await asyncio.sleep(0)
        flooding.cancel()
        Path("sent").write_text(str(sent))

    async def consumer(self):
        await file_appears("sent")
        await self.get_writer().send(int(Path("sent").read_text()))

    assert 0 < across(producer, consumer)[0] < most


def test_a_reader_that_stops_early_ends_an_endless_producer(across):
    async def producer(self):
        while True:
            await self.get_writer().send(7)

    async def consumer(self):
        await self.get_writer().send(await anext(self.get_reader()))

    assert across(producer, consumer) == [7]


def test_a_broken_upstream_never_looks_like_an_end(project, kind):
    async def consumer(self):
        async for _ in self.get_reader():
            pass
        Path("ended").touch()

    turtle = f"<a> a {emit(lambda: (1 // (3 - n) for n in range(9)))} . <b> a {script(consumer)} ."
    assert project.failure(turtle + channel("a", "b", kind)).startswith("a (probe:Emit) failed: ZeroDivisionError")
    assert not (project / "ended").exists()


def test_each_channel_of_a_fan_out_gets_its_own_copy_of_all(project, kind):
    turtle = f"""<a> a {emit([[0], [1], [2]])} . <b> a {apply(lambda x: x.append(9) or x)} .
        <c> a {COLLECT} . <d> a {COLLECT} ; probe:file "d.jsonl" ."""
    project.run(turtle + channel("a", "b", kind) + channel("b", "c") + channel("a", "d", kind))
    assert project.collected() == [[0, 9], [1, 9], [2, 9]]
    assert project.collected("d.jsonl") == [[0], [1], [2]]


def test_a_merge_keeps_the_order_of_each_channel(project, kind):
    turtle = f"<a> a jvm:Range ; jvm:end 50000 . <b> a jvm:Range ; jvm:start -50000 ; jvm:end 0 . <c> a {COLLECT} ."
    project.run(turtle + channel("a", "c", kind) + channel("b", "c", kind))
    assert sorted(project.collected(), key=lambda number: number >= 0) == list(range(-50_000, 50_000))


def test_a_fan_out_that_rejoins_does_not_deadlock(project, kind):
    async def one_after_the_other(self):
        for name in ("other", "input"):
            await self.get_writer().send([x async for x in self.get_reader(name)] == list(range(300_000)))

    turtle = f"""<a> a jvm:Range ; jvm:end 300000 . <b> a {apply(lambda x: x)} .
        <c> a {script(one_after_the_other)} . <d> a {COLLECT} ."""
    wiring = channel("a", "c", kind) + channel("a", "b") + channel("b", "c", kind, reader="other") + channel("c", "d")
    project.run(turtle + wiring)
    assert project.collected() == [True, True]


def test_a_message_of_200_megabytes(across):
    async def producer(self):
        await self.get_writer().send(b"ab" * 100_000_000)

    async def consumer(self):
        await self.get_writer().send((await anext(self.get_reader())).count(b"ab"))

    assert across(producer, consumer) == [100_000_000]


def test_a_writer_can_be_closed_before_its_processor_ends(across):
    async def producer(self):
        await self.get_writer().send(1)
        self.get_writer().close()
        await file_appears("ended")

    async def consumer(self):
        await self.get_writer().send([message async for message in self.get_reader()])
        Path("ended").touch()

    assert across(producer, consumer) == [[1]]
