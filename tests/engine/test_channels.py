"""The contract of channels, over each transport."""

import pytest

from project import channel, probe

COLLECT = "probe:Collect"


@pytest.fixture(params=["jvm:MemoryChannel", "jvm:HttpChannel"])
def kind(request):
    return request.param


@pytest.fixture
def across(project, kind):
    """Runs one script into another, and returns what the second sends."""

    def run(producer, consumer):
        scripts = f"<a> a {probe('Script', producer)} . <b> a {probe('Script', consumer)} . <c> a {COLLECT} ."
        project.run(scripts + channel("a", "b", kind) + channel("b", "c"))
        return project.collected()

    return run


def test_order_is_kept_whatever_calls_are_mixed(across):
    producer = """
        for start in range(0, 200_000, 50_000):
            await self.get_writer().send(start)
            await self.get_writer().send_many(range(start + 1, start + 50_000))"""
    consumer = """
        reader = self.get_reader()
        seen = [await anext(reader)]
        async for number in reader:
            seen.append(number)
            if number == 70_000:
                break
        async for numbers in reader.batches():
            seen += numbers
        await self.get_writer().send(seen == list(range(200_000)))"""
    assert across(producer, consumer) == [True]


def test_values_arrive_the_same(across):
    values = "[None, True, 0, -2**63, 2**200, 1.0, float('inf'), '', 'ü\\ud800', b'\\0', [], {1: [b'', {'a': None}]}]"
    producer = f"""
        for value in {values}:
            await self.get_writer().send(value)
        await self.get_writer().send_many([*{values}, (1, 2)])"""
    consumer = (
        f"await self.get_writer().send(repr([x async for x in self.get_reader()]) == repr([*{values} * 2, [1, 2]]))"
    )
    assert across(producer, consumer) == [True]


def test_record_batches_arrive_the_same(across):
    batch = "pa.record_batch({'a': [1, None], 'b': pa.array(['x', 'y']).dictionary_encode()}, metadata={'k': 'v'})"
    producer = f"await self.get_writer().send_many([b := {batch}, b[:0], 1, {{'inside': b}}])"
    consumer = f"""
        b, (whole, empty, one, outer) = {batch}, [x async for x in self.get_reader()]
        await self.get_writer().send([whole.equals(b, True), empty.schema == b.schema, one, outer['inside'] == b])"""
    assert across(producer, consumer) == [[True, True, 1, True]]


def test_a_message_is_what_it_was_when_sent(across):
    producer = """
        message = []
        for number in range(3):
            message.append(number)
            await self.get_writer().send(message)"""
    assert across(producer, "await self.get_writer().send([x async for x in self.get_reader()])") == [
        [[0], [0, 1], [0, 1, 2]]
    ]


@pytest.mark.parametrize("call", ["send({1})", "send([object()])", "send_many([1, range(2)])"])
def test_other_values_are_refused(project, kind, call):
    turtle = f"<a> a {probe('Script', f'await self.get_writer().{call}')} . <b> a {COLLECT} ."
    assert "a message cannot hold a" in project.failure(turtle + channel("a", "b", kind))


def test_a_lone_message_is_not_held_back(across):
    producer = """
        await self.get_writer().send('ping')
        while not Path('seen').exists():
            await asyncio.sleep(0.001)"""
    consumer = """
        async for messages in self.get_reader().batches():
            Path('seen').touch()
            await self.get_writer().send(messages)"""
    assert across(producer, consumer) == [["ping"]]


@pytest.mark.parametrize(("message", "most"), [("0", 150_000), ("b'x' * 2**20", 40)])
def test_a_producer_gets_only_so_far_ahead(across, message, most):
    producer = f"""
        jvrunner.writer, jvrunner.sent = self.get_writer(), 0
        while True:
            await self.get_writer().send({message})
            jvrunner.sent += 1"""
    consumer = """
        seen = None
        while seen != (seen := jvrunner.sent) or not jvrunner.writer._outbox.blocked:
            await asyncio.sleep(0.05)
        await self.get_writer().send(seen)"""
    assert 0 < across(producer, consumer)[0] < most


def test_a_reader_that_stops_early_ends_an_endless_producer(across):
    producer = "while True: await self.get_writer().send(7)"
    assert across(producer, "await self.get_writer().send(await anext(self.get_reader()))") == [7]


def test_a_broken_upstream_never_looks_like_an_end(project, kind):
    consumer = "async for _ in self.get_reader(): pass\nPath('ended').touch()"
    turtle = f"<a> a {probe('Emit', '(1 // (3 - n) for n in range(9))')} . <b> a {probe('Script', consumer)} ."
    assert project.failure(turtle + channel("a", "b", kind)).startswith("a (probe:Emit) failed: ZeroDivisionError")
    assert not (project / "ended").exists()


def test_each_channel_of_a_fan_out_gets_its_own_copy_of_all(project, kind):
    turtle = f"""<a> a {probe("Emit", "([n] for n in range(3))")} . <b> a {probe("Map", "x.append(9) or x")} .
        <c> a {COLLECT} . <d> a {COLLECT} ; probe:file "d.jsonl" ."""
    project.run(turtle + channel("a", "b", kind) + channel("b", "c") + channel("a", "d", kind))
    assert project.collected() == [[0, 9], [1, 9], [2, 9]]
    assert project.collected("d.jsonl") == [[0], [1], [2]]


def test_a_merge_keeps_the_order_of_each_channel(project, kind):
    turtle = f"<a> a jvm:Range ; jvm:end 50000 . <b> a jvm:Range ; jvm:start -50000 ; jvm:end 0 . <c> a {COLLECT} ."
    project.run(turtle + channel("a", "c", kind) + channel("b", "c", kind))
    assert sorted(project.collected(), key=lambda number: number >= 0) == list(range(-50_000, 50_000))


def test_a_fan_out_that_rejoins_does_not_deadlock(project, kind):
    one_after_the_other = """
        for name in ('other', 'input'):
            await self.get_writer().send([x async for x in self.get_reader(name)] == list(range(300_000)))"""
    turtle = f"""<a> a jvm:Range ; jvm:end 300000 . <b> a {probe("Map", "x")} .
        <c> a {probe("Script", one_after_the_other)} . <d> a {COLLECT} ."""
    wiring = channel("a", "c", kind) + channel("a", "b") + channel("b", "c", kind, reader="other") + channel("c", "d")
    project.run(turtle + wiring)
    assert project.collected() == [True, True]


def test_a_message_of_200_megabytes(across):
    consumer = "await self.get_writer().send((await anext(self.get_reader())).count(b'ab'))"
    assert across("await self.get_writer().send(b'ab' * 100_000_000)", consumer) == [100_000_000]
