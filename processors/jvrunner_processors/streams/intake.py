"""Takes a request from its first byte to its answer."""

import asyncio
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from aiohttp import web

from jvrunner import Rejection
from jvrunner.formats.reading import TableReading
from jvrunner.web import Refusal
from jvrunner_processors.streams.backlog import Backlog
from jvrunner_processors.streams.bodies import format_of, is_quick_to_read, read_body
from jvrunner_processors.streams.delivery import RETRY, Delivery
from jvrunner_processors.streams.receipts import Receipt

BODIES_IN_MEMORY = 4
MOST_REQUESTS = 10_000
SILENCE_SECONDS = 60


class Intake:
    def __init__(self, reading: TableReading, backlog: Backlog, most_bytes: int) -> None:
        self._reading, self._backlog, self._most_bytes = reading, backlog, most_bytes
        self._bodies: dict[asyncio.Task[Any], _Body] = {}
        self._held_bytes = 0
        self._numbers = count(1)

    async def receive(self, request: web.Request) -> web.Response:
        kind = format_of(request.content_type)
        self._check_size(request.content_length or 0, request.content_length or 0)
        if len(self._bodies) >= MOST_REQUESTS:
            raise Refusal(429, f"{MOST_REQUESTS:,} requests are waiting already; nothing was stored", RETRY)
        task = asyncio.create_task(self._answer(request, kind, body := _Body()))
        self._bodies[task] = body
        task.add_done_callback(self._release)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            # A whole body is committed even if its sender hangs up, and counts against the limits until then.
            if not body.whole:
                task.cancel()
            raise

    async def _answer(self, request: web.Request, kind: str | None, body: "_Body") -> web.Response:
        key, content = request.headers.get("Idempotency-Key"), await self._read(request, body)
        name = f"request {next(self._numbers)}"
        parse = partial(self._parse, name, content, kind, request.charset, key)
        delivery = parse() if is_quick_to_read(content, kind) else await asyncio.to_thread(parse)
        return web.json_response(await self._backlog.deliver(delivery))

    async def _read(self, request: web.Request, body: "_Body") -> bytes:
        chunks = []
        try:
            while not request.content.at_eof():
                async with asyncio.timeout(SILENCE_SECONDS):
                    chunks.append(chunk := await request.content.readany())
                self._check_size(body.size + len(chunk), len(chunk))
                body.size += len(chunk)
                self._held_bytes += len(chunk)
        except TimeoutError:
            raise Refusal(408, f"the body stopped for {SILENCE_SECONDS} seconds; nothing was stored") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Refusal(400, "the body breaks off, or is not in its Content-Encoding") from None
        body.whole = True
        return b"".join(chunks)

    def _check_size(self, size: int, more: int) -> None:
        if size > self._most_bytes:
            raise Refusal(413, f"a body may have at most {self._most_bytes >> 20} MB; send fewer rows at once")
        if self._held_bytes + more > BODIES_IN_MEMORY * self._most_bytes:
            raise Refusal(429, "rows arrive faster than they are stored; nothing of this request was", RETRY)

    def _release(self, task: asyncio.Task[Any]) -> None:
        self._held_bytes -= self._bodies.pop(task).size
        if not task.cancelled():
            task.exception()  # If the sender has gone, there is nobody to tell.

    def _parse(self, name: str, body: bytes, kind: str | None, charset: str | None, key: str | None) -> Delivery:
        receipt = Receipt.of(key, body) if key else None
        try:
            items = read_body(self._reading, name, body, kind, charset, self._most_bytes)
        except Refusal as refusal:
            if receipt is None:
                raise
            return Delivery(name, receipt, unreadable=refusal)
        batches = [item for item in items if not isinstance(item, Rejection) and item.num_rows]
        return Delivery(name, receipt, batches, [item for item in items if isinstance(item, Rejection)])


@dataclass
class _Body:
    size: int = 0
    whole: bool = False
