"""Fetches what a pipeline imports by URL."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing

from jvrunner.diagnostics import Failure
from jvrunner.graph.imports import MAX_SOURCE_BYTES
from jvrunner.web.client import Client
from jvrunner.web.download import Download


def fetch(url: str) -> tuple[str, bytes]:
    """A `Fetch`. It takes a thread, since the caller's may be running an event loop."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _fetch(url)).result()


async def _fetch(url: str) -> tuple[str, bytes]:
    try:
        download = Download(Client(url), headers=lambda _: {"Accept": "text/turtle, */*;q=0.5"})
    except ValueError:
        raise Failure("an import is not a valid URL") from None
    body = bytearray()
    async with aclosing(download.chunks()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > MAX_SOURCE_BYTES:
                raise Failure(f"cannot download {download.name}: it is larger than {MAX_SOURCE_BYTES >> 20} MB")
    return download.url, bytes(body)
