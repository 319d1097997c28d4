"""Both ends of an HTTP channel. docs/wire.md describes what passes between them."""

import asyncio
import hmac
import json
import os
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from time import monotonic
from typing import Any, TypeVar

import aiohttp
from aiohttp import web

from jvrunner.channels.inbox import BrokenChannel, Feed, Inbox
from jvrunner.channels.messages import ARROW, Mark, decode, encode
from jvrunner.diagnostics import Failure

T = TypeVar("T")

MAX_BODY_BYTES = 512 * 2**20
PATIENCE_SECONDS = 30.0
"""How long a sender goes on trying while every connection fails."""
SILENCE_SECONDS = 10.0
"""How long it first waits for an answer. Then it asks again, since a lost answer looks like a held one."""
_LARGE = 2**20


def listening_socket(address: str, port: int) -> socket.socket:
    try:
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Failure(f"cannot listen on port {port} of {address}: {reason}; choose another port") from None


def url_of(address: str, port: int) -> str:
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


async def _compute(size: int, is_arrow: bool, function: Callable[..., T], *arguments: Any) -> T:
    """In a thread if it would take over a millisecond or so. Arrow is only copied, which is quick."""
    is_slow = size > (16 * _LARGE if is_arrow else _LARGE)
    return await asyncio.to_thread(function, *arguments) if is_slow else function(*arguments)


class Listener:
    """Receives all the channels that lead into one host."""

    def __init__(self, address: str, token: str) -> None:
        self._address, self._authorization = address, f"Bearer {token}".encode()
        self._feeds: dict[str, Feed] = {}
        self._expected: dict[str, int] = {}
        self._ports: dict[int, int] = {}
        server = web.Server(self._receive, handler_cancellation=True, access_log=None, read_bufsize=_LARGE)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)

    async def add(self, channel: int, feed: Feed, port: int = 0) -> str:
        """The URL to send the channel's messages to."""
        if not self._ports:
            await self._runner.setup()
        if port not in self._ports:
            bound = listening_socket(self._address, port)
            self._ports[port] = bound.getsockname()[1]
            await web.SockSite(self._runner, bound).start()
        path = f"/channels/{channel}"
        self._feeds[path], self._expected[path] = feed, 0
        return url_of(self._address, self._ports[port]) + path

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _receive(self, request: web.BaseRequest) -> web.Response:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, self._authorization):
            return web.Response(status=401, text="this is not the token of this run")
        path, size = request.path, request.content_length
        if path not in self._feeds or request.method != "POST":
            return web.Response(status=404, text="there is no such channel to post to")
        if size is None or size > MAX_BODY_BYTES:
            text = f"a body needs a Content-Length of at most {MAX_BODY_BYTES >> 20} MB"
            return web.Response(status=411 if size is None else 413, text=text)
        feed = self._feeds[path]
        try:
            number = int(request.headers["Jvrunner-Sequence"])
            if number < self._expected[path]:
                await request.release()
            elif number > self._expected[path] or feed.ended:
                return web.Response(status=409, text=f"the channel has ended or expects {self._expected[path]}")
            else:
                deliver = await self._read(request, feed)
                # A repeat may have overtaken this request while its body came in.
                if number == self._expected[path]:
                    self._expected[path] += 1
                    deliver()
        except (
            KeyError,
            ValueError,
            TypeError,
            IndexError,
            OSError,
            aiohttp.http.HttpProcessingError,
        ) as error:
            return web.Response(status=400, text=f"the request is malformed: {error!r}")
        if not feed.ended and request.headers.get("Jvrunner-Kind") != "abort":
            await feed.room()
        return web.Response(status=410 if feed.closed else 204)

    async def _read(self, request: web.BaseRequest, feed: Feed) -> Callable[[], None]:
        body = await request.content.read()
        match request.headers.get("Jvrunner-Kind", "data"):
            case "data":
                packet = await _compute(len(body), request.content_type == ARROW, decode, request.content_type, body)
                return lambda: feed.put(packet)
            case "mark":
                mark = Mark(**json.loads(body))
                return lambda: feed.mark(mark)
            case "end":
                return feed.end
            case "abort":
                return lambda: feed.abort(body.decode(errors="replace") or "its producer failed")
        raise ValueError("Jvrunner-Kind is data, mark, end or abort")


class Sender:
    """Posts what gathers in an inbox, one numbered request at a time."""

    def __init__(self, inbox: Inbox, url: str, token: str) -> None:
        self._inbox, self._url = inbox, url
        self._headers = {"Authorization": f"Bearer {token}"}
        self._number = 0

    async def run(self, on_error: Callable[[Exception], None] = lambda _: None) -> None:
        """Returns once the other end has all. Raises `BrokenChannel` if it cannot be reached.

        `on_error` hears of an error before the other end does.
        """
        async with aiohttp.ClientSession(headers=self._headers, cookie_jar=aiohttp.DummyCookieJar()) as session:
            try:
                await self._send_all(session)
            except BaseException as error:
                if isinstance(error, Exception):
                    on_error(error)
                with suppress(Exception):
                    async with asyncio.timeout(0.5):
                        await self._post(session, "abort", (self._inbox.broken or "the run stopped").encode())
                raise

    async def _send_all(self, session: aiohttp.ClientSession) -> None:
        inbox = self._inbox
        while not inbox.ended:
            if packet := await inbox.take():
                media_type, body = await _compute(packet.weight, packet.batches == len(packet.messages), encode, packet)
                if len(body) > MAX_BODY_BYTES:
                    raise Failure(f"a message is larger than the {MAX_BODY_BYTES >> 20} MB that HTTP channels take")
                await self._post(session, "data", body, media_type)
            elif mark := inbox.mark:
                inbox.entries.popleft()
                await self._post(session, "mark", json.dumps(vars(mark)).encode(), "application/json")
            else:
                inbox.arrived.clear()
                await inbox.arrived.wait()
        await self._post(session, "end", b"")

    async def _post(
        self,
        session: aiohttp.ClientSession,
        kind: str,
        body: bytes | memoryview,
        media_type: str = "text/plain",
    ) -> None:
        headers = {"Jvrunner-Sequence": str(self._number), "Jvrunner-Kind": kind, "Content-Type": media_type}
        headers["Content-Length"] = str(len(body))
        silence, pause, failing_since = SILENCE_SECONDS + len(body) / 1e7, 0.0, None
        while True:
            try:
                async with (
                    asyncio.timeout(silence),
                    session.post(self._url, data=_slices(body), headers=headers, timeout=_CONNECTING) as answer,
                ):
                    status, text = answer.status, await answer.text()
                break
            except (aiohttp.ClientError, ConnectionError) as error:
                failing_since = failing_since or monotonic()
                if monotonic() - failing_since > PATIENCE_SECONDS or kind == "abort":
                    raise BrokenChannel(f"cannot reach {self._url}: {error}") from None
                await asyncio.sleep(pause)
                pause = min(2 * pause + 0.005, 1)
            except TimeoutError:
                # The coordinator decides whether the other host is slow or dead.
                silence, failing_since = min(2 * silence, 300), None
        self._number += 1
        if status == 410:
            self._inbox.close()
        elif status != 204:
            raise BrokenChannel(f"{self._url} answered {status}: {text}")


_CONNECTING = aiohttp.ClientTimeout(sock_connect=5)


async def _slices(body: bytes | memoryview) -> AsyncIterator[memoryview]:
    """Written in slices, so that the socket's buffer never holds a second copy of a large message."""
    view = memoryview(body)
    for start in range(0, len(view), _LARGE):
        yield view[start : start + _LARGE]
