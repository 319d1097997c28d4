"""Serves the live view from a thread of its own, so that it answers while a processor blocks the run's event loop."""

import asyncio
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Self

from aiohttp import web

from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.repeating import rest
from jvrunner.live.metrics import metrics_route
from jvrunner.live.status import Status
from jvrunner.web import page_routes, serving

_UPDATE_SECONDS = 0.5
_NEXT_PAGE_SECONDS = 3
_CONNECT_SECONDS = 1


class LiveView:
    """Comes from `open`. Call `end` after the run, and then `close`."""

    def __init__(self, coordinator: Coordinator, status: Status) -> None:
        self._coordinator, self._status = coordinator, status
        self._opened = time.monotonic()
        self._last_visit: float | None = None
        self._connects_by = 0.0
        """When a page that has had its first answer will have opened its socket."""
        self._url: Future[str] = Future()
        self._closed: Future[None] = Future()
        self._closing = asyncio.Event()

    @classmethod
    async def open(cls, coordinator: Coordinator, port: int, *, is_preview: bool) -> Self:
        """Raises `Failure` if the port is taken."""
        view = cls(coordinator, Status(coordinator, is_preview=is_preview))
        threading.Thread(target=lambda: asyncio.run(view._serve(port)), name="live view", daemon=True).start()
        await asyncio.wrap_future(view._url)
        return view

    @property
    def url(self) -> str:
        return self._url.result()

    @property
    def is_visited(self) -> bool:
        return self._last_visit is not None

    def end(self, error: str | None) -> None:
        self._status.end(error)

    def seconds_to_stay(self, patience: float) -> float:
        """A first page has `patience` seconds from the start to open in. After each page, another has a moment."""
        until = self._opened + patience
        if self._last_visit is not None:
            until = min(until, self._last_visit + _NEXT_PAGE_SECONDS)
        return until - time.monotonic()

    async def close(self) -> None:
        """Each page that is open is sent the outcome first."""
        self._loop.call_soon_threadsafe(self._closing.set)
        await asyncio.wrap_future(self._closed)

    async def _serve(self, port: int) -> None:
        self._loop = asyncio.get_running_loop()
        routes = [web.get("/api/run", self._answer), web.get("/api/updates", self._push)]
        routes += [*page_routes(Path(__file__).with_name("page")), metrics_route(self._coordinator)]
        try:
            async with serving(routes, port) as url:
                self._url.set_result(url)
                while not self._closing.is_set():
                    self._status.sample()
                    await rest(_UPDATE_SECONDS, self._closing)
                await asyncio.sleep(self._connects_by - time.monotonic())
        except Exception as error:
            if self._url.done():
                raise
            self._url.set_exception(error)
        finally:
            self._closed.set_result(None)

    async def _answer(self, request: web.Request) -> web.Response:
        if "following" in request.query and not self._status.has_ended:
            self._connects_by = time.monotonic() + _CONNECT_SECONDS
        return web.json_response(self._status.as_json())

    async def _push(self, request: web.Request) -> web.WebSocketResponse:
        """A browser slows the timers of a hidden tab, and allows a site six requests at once. Sockets are exempt."""
        socket = web.WebSocketResponse(timeout=0.1, compress=False)
        await socket.prepare(request)
        self._last_visit = time.monotonic()
        with suppress(ConnectionError):
            while not self._closing.is_set():
                await socket.send_json(self._status.as_json())
                await rest(_UPDATE_SECONDS, self._closing)
            await socket.send_json(self._status.as_json())
        return socket
