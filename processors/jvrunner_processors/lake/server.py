"""The lake's HTTP API, and the explorer."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from aiohttp import web

from jvrunner import Failure
from jvrunner.web import Refusal, file_route, page_routes
from jvrunner_processors.lake.lake import Lake, UnknownMeasure
from jvrunner_processors.lake.openapi import INTERVAL_HEADER, PARTIAL_HEADER, description
from jvrunner_processors.lake.query.files import MEDIA_TYPES, file_of, in_chunks
from jvrunner_processors.lake.query.parameters import BadParameter, Download, Query, Tags
from jvrunner_processors.lake.query.result import Result

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

T = TypeVar("T")

MOST_RUNNING = 4
MOST_WAITING = 1000


class LakeServer:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._threads = ThreadPoolExecutor(MOST_RUNNING, thread_name_prefix="query")
        self._waiting = 0
        # The first connection loads DuckDB, which must not happen on the event loop.
        lake.connect().close()

    def routes(self) -> list[web.RouteDef]:
        return [
            *page_routes(Path(__file__).with_name("explorer")),
            file_route("/plotly.js", _plotly_script()),
            _constant("/health", {"status": "ok"}),
            _constant("/api/openapi.json", description()),
            web.get("/api/lake", self._folder),
            web.get("/api/measurements", self._measures),
            web.get("/api/measurements/{name}", self._query),
            web.get("/api/measurements/{name}/tags", self._tags),
            web.get("/api/measurements/{name}/download", self._download),
        ]

    async def _folder(self, _: web.Request) -> web.Response:
        folder = self._lake.folder
        return web.json_response({"name": folder.name, "exists": await self._run(lambda _: folder.is_dir())})

    async def _measures(self, _: web.Request) -> web.Response:
        return web.json_response(text=await self._run(lambda _: json.dumps(self._lake.measures())))

    async def _tags(self, request: web.Request) -> web.Response:
        def work(connection: "DuckDBPyConnection") -> str:
            tags = Tags.parse(request.query.items())
            return self._lake.distinct(request.match_info["name"], tags, connection)

        return web.json_response(text=await self._run(work))

    async def _query(self, request: web.Request) -> web.StreamResponse:
        def work(connection: "DuckDBPyConnection") -> _Body:
            result = self._lake.answer(request.match_info["name"], Query.parse(request.query.items()), connection)
            return _Body(in_chunks(result.json()), _headers(result, "json"))

        return await (await self._run(work)).send(request)

    async def _download(self, request: web.Request) -> web.StreamResponse:
        def work(connection: "DuckDBPyConnection") -> _Body:
            name, download = request.match_info["name"], Download.parse(request.query.items())
            result = self._lake.answer(name, download, connection)
            attachment = f"attachment; filename*=UTF-8''{quote(name)}.{download.format}"
            headers = {**_headers(result, download.format), "Content-Disposition": attachment}
            return _Body(file_of(result, download), headers)

        return await (await self._run(work)).send(request)

    async def _run(self, work: Callable[["DuckDBPyConnection"], T]) -> T:
        """Do it on a thread, and stop it if the client hangs up."""
        if self._waiting >= MOST_WAITING:
            raise Refusal(429, f"{MOST_WAITING:,} queries are waiting already", {"Retry-After": "1"})
        connection = self._lake.connect()

        def use_connection() -> T:
            with closing(connection):
                return work(connection)

        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(use_connection))
        except asyncio.CancelledError:
            with suppress(Exception):  # It may have been closed this instant.
                connection.interrupt()
            raise
        except BadParameter as error:
            raise Refusal(400, str(error), None, parameter=error.parameter, **error.details) from None
        except (Failure, OSError) as error:
            raise Refusal(404 if isinstance(error, UnknownMeasure) else 500, str(error)) from None
        finally:
            self._waiting -= 1


class _Body:
    """Its start is made at once, so that a short answer needs no second trip to a thread."""

    def __init__(self, chunks: Iterator[bytes], headers: Mapping[str, str]) -> None:
        self._chunks, self._headers = chunks, headers
        self._start = list(islice(chunks, 2))

    async def send(self, request: web.Request) -> web.StreamResponse:
        """If it fails midway, the connection breaks without the last chunk, which every client reports."""
        if len(self._start) == 1 or request.method == "HEAD":
            return web.Response(body=self._start[0] if len(self._start) == 1 else None, headers=self._headers)
        response = web.StreamResponse(headers=self._headers)
        with suppress(ConnectionResetError):
            await response.prepare(request)
            chunk: bytes | None = b"".join(self._start)
            while chunk is not None:
                await response.write(chunk)
                chunk = await asyncio.to_thread(next, self._chunks, None)
        return response


def _headers(result: Result, form: str) -> dict[str, str]:
    headers = {
        "Content-Type": MEDIA_TYPES[form],
        INTERVAL_HEADER: result.interval,
        PARTIAL_HEADER: ", ".join(map(str, result.partial)),
    }
    return {name: value for name, value in headers.items() if value}


def _constant(path: str, content: object) -> web.RouteDef:
    async def send(_: web.Request) -> web.Response:
        return web.json_response(content)

    return web.get(path, send)


def _plotly_script() -> Path:
    """Found without importing plotly, of which nothing else is used."""
    if not (spec := find_spec("plotly")) or not spec.origin:
        raise Failure("the explorer needs the package plotly")
    return Path(spec.origin).parent / "package_data/plotly.min.js"
