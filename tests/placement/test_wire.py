"""The HTTP channel, from outside and through a network that fails."""

import asyncio
import random
import shutil
from contextlib import closing, suppress
from pathlib import Path

import aiohttp
import msgpack
import pytest
from yarl import URL

from jvrunner import BrokenChannel
from jvrunner.channels import http
from jvrunner.channels.inbox import Inbox
from jvrunner.channels.readers import Readers
from jvrunner.channels.writer import Outbox
from project import free_port, require


@pytest.fixture
def readers():
    async def nothing(*_):
        pass

    return Readers(("input",), nothing, nothing, spill=False)


@pytest.fixture
def reader(readers):
    return readers.by_name["input"]


@pytest.fixture
async def url(readers):
    """The address of a channel into `reader`."""
    listener = http.Listener("127.0.0.1", "token")
    yield await listener.add(1, readers.inboxes["input"].feed())
    await listener.close()


@pytest.fixture
def small_bodies(monkeypatch):
    monkeypatch.setattr(http, "MAX_BODY_BYTES", 1000)


class Saboteur:
    """A proxy that cuts connections before, within and after a body, or swallows the answer."""

    def __init__(self, port):
        self.port, self.chance, self.cuts = port, random.Random(5), []

    async def serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await self.pass_one(reader, writer, far_reader, far_writer):
                pass
        writer.transport.abort()
        far_writer.close()

    async def pass_one(self, reader, writer, far_reader, far_writer):
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.lower().split(b"content-length: ")[1].split()[0]))
        fault = self.chance.choices(["", "before", "within", "after", "answer", "silence"], [24, 5, 5, 5, 5, 0.5])[0]
        if fault:
            self.cuts.append(fault)
        far_writer.write({"before": head, "within": head + body[: len(body) // 2]}.get(fault, head + body))
        await far_writer.drain()
        if fault in ("", "answer", "silence"):
            answer = await far_reader.readuntil(b"\r\n\r\n")
            writer.write(b"" if fault else answer)
        if fault == "silence":
            await reader.read()
        return not fault


async def test_a_million_messages_arrive_once_each_and_in_order_over_a_hundred_cuts(monkeypatch, url, reader):
    monkeypatch.setattr(http, "SILENCE_SECONDS", 0.3)
    saboteur, outbox, unsent = Saboteur(URL(url).port), Outbox(), Inbox()
    outbox.connect(unsent.feed(), None)

    async def produce():
        for start in range(0, 1_000_000, 5000):
            await outbox.send_many(range(start, start + 5000))
        outbox.end()

    with closing(await asyncio.start_server(saboteur.serve, "127.0.0.1", 0)) as proxy:
        detour = str(URL(url).with_port(proxy.sockets[0].getsockname()[1]))
        async with asyncio.TaskGroup() as group:
            group.create_task(produce())
            group.create_task(http.Sender(unsent, detour, "token").run())
            numbers = [number async for numbers in reader.batches() for number in numbers]

    assert numbers == list(range(1_000_000))
    assert len(saboteur.cuts) >= 100
    assert set(saboteur.cuts) == {"before", "within", "after", "answer", "silence"}


@pytest.mark.parametrize(
    ("change", "body", "status"),
    [
        ({"Authorization": "Bearer another-runs-token"}, b"\x91\x07", 401),
        ({"Authorization": ""}, b"\x91\x07", 401),
        ({"Jvrunner-Sequence": "5"}, b"\x91\x07", 409),
        ({"Jvrunner-Sequence": "x"}, b"\x91\x07", 400),
        ({"Jvrunner-Kind": "other"}, b"\x91\x07", 400),
        ({}, b"\x07", 400),
        ({}, b"\xc1", 400),
        ({"Content-Type": "application/vnd.apache.arrow.stream"}, b"nonsense", 400),
        ({}, msgpack.packb([b"x" * 2000]), 413),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_what_does_not_belong_is_refused_and_does_no_harm(small_bodies, url, reader, change, body, status):
    headers = {"Authorization": "Bearer token", "Jvrunner-Sequence": "0"}
    async with aiohttp.ClientSession() as session:
        refused = await session.post(url, data=body, headers=headers | change)
        await session.post(url, data=b"\x91\x01", headers=headers)
    assert (refused.status, await anext(reader.batches())) == (status, [1])


async def test_an_abort_breaks_the_reader(url, reader):
    headers = {"Authorization": "Bearer token", "Jvrunner-Sequence": "0", "Jvrunner-Kind": "abort"}
    async with aiohttp.ClientSession() as session:
        await session.post(url, data=b"it broke", headers=headers)
    with pytest.raises(BrokenChannel, match="it broke"):
        await anext(reader)


async def test_a_sender_gives_up_on_a_host_that_cannot_be_reached(monkeypatch):
    monkeypatch.setattr(http, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(BrokenChannel, match="cannot reach"):
        await http.Sender(Inbox(), f"http://127.0.0.1:{free_port()}/channels/1", "token").run()


async def test_a_client_in_node_follows_the_manual(url, reader):
    command = [require(shutil.which("node"), "Node.js"), Path(__file__).with_name("client.mjs"), url, "token"]
    client = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
    statuses, _ = await client.communicate()
    assert statuses.split() == [b"204"] * 4
    assert [message async for message in reader] == [1, "zwölf", {"a": [None, True]}]
