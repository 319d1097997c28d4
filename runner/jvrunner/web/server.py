"""Serves routes behind the guard."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from jvrunner.channels.http import listening_socket, url_of
from jvrunner.diagnostics import Failure
from jvrunner.web.addresses import is_loopback
from jvrunner.web.guard import HEADERS, Refusal, admit

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

LOOPBACK = "127.0.0.1"
_SHARED = [Path(__file__).with_name(name) for name in ("jvrunner.css", "jvrunner.svg")]
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SHUTDOWN_SECONDS = 2

_log = logging.getLogger(__name__)
# A malformed request is its sender's fault, and the sender is told.
_log.addFilter(
    lambda record: (
        not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))
    )
)


@asynccontextmanager
async def serving(
    routes: Iterable[web.AbstractRouteDef], port: int, address: str = LOOPBACK, token: str | None = None
) -> AsyncIterator[str]:
    """Answer `routes` within the block, which gets the server's URL. Port 0 is any free one.

    Raises `Failure` if the port is taken, or if the address is beyond loopback and there is no token.
    A handler is cancelled when its client hangs up.
    """
    if not token and not is_loopback(address):
        raise Failure(f"other machines can reach {address}, so listening there needs a token")

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            admit(request, token)
            return await handler(request)
        except Refusal as refusal:
            return refusal.response()
        except web.HTTPNotFound:
            return Refusal(404, f"there is nothing at {request.path}").response()
        except web.HTTPMethodNotAllowed as error:
            allowed = error.headers["Allow"]
            return Refusal(405, f"{request.path} takes only {allowed}", {"Allow": allowed}).response()

    app = web.Application(middlewares=[guard])
    app.add_routes(routes)
    app.on_response_prepare.append(_add_headers)
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        access_log=None,
        logger=_log,
        shutdown_timeout=_SHUTDOWN_SECONDS,
        read_bufsize=2**20,
        max_line_size=2**16,
    )
    with listening_socket(address, port) as bound:
        await runner.setup()
        try:
            await web.SockSite(runner, bound, backlog=1024).start()
            yield url_of(address, bound.getsockname()[1])
        finally:
            await runner.cleanup()


def page_routes(folder: Path) -> list[web.RouteDef]:
    """The folder's index.html at /, and beside it the folder's other files, jvrunner.css and jvrunner.svg."""
    files = [file for file in (*_SHARED, *folder.iterdir()) if file.suffix in _TYPES]
    return [file_route("/" + file.name.removesuffix("index.html"), file) for file in files]


def file_route(path: str, file: Path) -> web.RouteDef:
    async def send(_: web.Request) -> web.FileResponse:
        headers = {"Content-Type": f"{_TYPES[file.suffix]}; charset=utf-8", "Cache-Control": "no-cache"}
        return web.FileResponse(file, headers=headers)

    return web.get(path, send)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.popall("Server", None)
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
