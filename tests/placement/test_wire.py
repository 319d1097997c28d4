"""The HTTP channel, from outside and through a network that fails."""

import asyncio
import random
import shutil
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import msgpack
import pytest
from yarl import URL

from jvrunner import BrokenChannel
from jvrunner.channels import http
from jvrunner.channels.inbox import Inbox
from jvrunner.channels.reader import Readers
from jvrunner.channels.writer import Outbox
from project import free_port, require


@asynccontextmanager
async def receiving():
    """A channel's URL, and its reader."""
    readers, listener = (
        Readers(("input",), lambda _: asyncio.sleep(0), lambda: asyncio.sleep(0), spill=False),
        http.Listener("127.0.0.1", "token"),
    )
    try:
        yield await listener.add(1, readers.inboxes["input"].feed()), readers.by_name["input"]
    finally:
        await listener.close()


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
        self.cuts += [fault] * bool(fault)
        far_writer.write({"before": head, "within": head + body[: len(body) // 2]}.get(fault, head + body))
        await far_writer.drain()
        if fault in ("", "answer", "silence"):
            answer = await far_reader.readuntil(b"\r\n\r\n")
            writer.write(b"" if fault else answer)
        if fault == "silence":
            await reader.read()
        return not fault


def test_a_million_messages_arrive_once_each_and_in_order_over_a_hundred_cuts(monkeypatch):
    monkeypatch.setattr(http, "SILENCE_SECONDS", 0.3)

    async def main():
        async with receiving() as (url, reader), asyncio.TaskGroup() as group:
            saboteur, outbox, writer = Saboteur(URL(url).port), Inbox(), Outbox()
            proxy = await asyncio.start_server(saboteur.serve, "127.0.0.1", 0)
            writer.outlets.append(outbox.feed())

            async def produce():
                for start in range(0, 1_000_000, 5000):
                    await writer.send_many(range(start, start + 5000))
                writer.end()

            group.create_task(produce())
            group.create_task(
                http.Sender(outbox, str(URL(url).with_port(proxy.sockets[0].getsockname()[1])), "token").run()
            )
            return [number async for numbers in reader.batches() for number in numbers], saboteur.cuts

    numbers, cuts = asyncio.run(main())
    assert numbers == list(range(1_000_000))
    assert len(cuts) >= 100 and set(cuts) == {"before", "within", "after", "answer", "silence"}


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
def test_what_does_not_belong_is_refused_and_does_no_harm(monkeypatch, change, body, status):
    monkeypatch.setattr(http, "MAX_BODY_BYTES", 1000)
    headers = {"Authorization": "Bearer token", "Jvrunner-Sequence": "0"}

    async def main():
        async with receiving() as (url, reader), aiohttp.ClientSession() as session:
            refused = await session.post(url, data=body, headers=headers | change)
            await session.post(url, data=b"\x91\x01", headers=headers)
            return refused.status, await anext(reader.batches())

    assert asyncio.run(main()) == (status, [1])


def test_an_abort_breaks_the_reader():
    async def main():
        async with receiving() as (url, reader), aiohttp.ClientSession() as session:
            headers = {"Authorization": "Bearer token", "Jvrunner-Sequence": "0", "Jvrunner-Kind": "abort"}
            await session.post(url, data=b"it broke", headers=headers)
            await anext(reader)

    with pytest.raises(BrokenChannel, match="it broke"):
        asyncio.run(main())


def test_a_sender_gives_up_on_a_host_that_cannot_be_reached(monkeypatch):
    monkeypatch.setattr(http, "PATIENCE_SECONDS", 0.1)
    with pytest.raises(BrokenChannel, match="cannot reach"):
        asyncio.run(http.Sender(Inbox(), f"http://127.0.0.1:{free_port()}/channels/1", "token").run())


def test_a_client_in_node_follows_the_manual():
    node = require(shutil.which("node"), "Node.js")

    async def main():
        async with receiving() as (url, reader):
            client = await asyncio.create_subprocess_exec(
                node, Path(__file__).with_name("client.mjs"), url, "token", stdout=-1
            )
            return (await client.communicate())[0].split(), [message async for message in reader]

    assert asyncio.run(main()) == ([b"204"] * 4, [1, "zwölf", {"a": [None, True]}])
