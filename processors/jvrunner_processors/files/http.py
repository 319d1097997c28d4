"""Downloads a file, once or again and again."""

from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import IO, Any

from jvrunner import Processor
from jvrunner.formats.pieces import chunks_of, recorded
from jvrunner.web import Client, Download, HttpProperties
from jvrunner_processors.files.poll_receipts import PollReceipts
from jvrunner_processors.files.polling import Poller

_SHORT_BYTES = 4096
"""A shorter answer could be a notice in place of the data, which its media type helps to tell."""


@dataclass
class HttpExtractor(HttpProperties, Processor):
    url: str
    follow_redirects: bool
    every: float | None

    async def run(self) -> None:
        client = Client(self.url, self.http_options(follow_redirects=self.follow_redirects))
        if self.every:
            identity = self.get_identity("url", "headers", "username")
            receipts = PollReceipts(identity, self.get_identity("url", in_any_file=True), self.url)
            await Poller(self, client, self.every, receipts, self._send_saved).run()
        else:
            await self._stream(Download(client))

    async def _stream(self, download: Download) -> None:
        record, offset = self.cite(self.url), 0
        async with aclosing(download.chunks()) as chunks:
            async for data in chunks:
                record(data)
                await self.get_writer().send(self._piece(download, offset, data))
                offset += len(data)

    async def _send_saved(self, download: Download, body: IO[bytes]) -> None:
        def read(_: object) -> Iterator[dict[str, Any]]:
            offset = body.seek(0)
            for data in recorded(chunks_of(body), self.cite(self.url)):
                yield self._piece(download, offset, data)
                offset += len(data)

        await self.pump(read)

    def _piece(self, download: Download, offset: int, data: bytes) -> dict[str, Any]:
        piece = {"name": download.name, "offset": offset, "data": data}
        if offset == 0:
            if len(data) < _SHORT_BYTES and download.media_type != "text/csv":
                piece["media_type"] = download.media_type
            if download.charset not in (None, "utf-8"):
                piece["charset"] = download.charset
            # It may become the base of IRIs, and so be published.
            if download.url != download.name and self.mask_secrets(download.url) == download.url:
                piece["url"] = download.url
        return piece
