import asyncio
import hashlib
import logging
import tempfile
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import IO

from jvrunner import Failure, Processor
from jvrunner.formats.pieces import chunks_of, pieces, recorded
from jvrunner_processors.files.download import Download


@dataclass
class HttpExtractor(Processor):
    url: str
    headers: list[dict[str, str]]
    retries: int
    backoff_milliseconds: int
    backoff_strategy: str
    follow_redirects: bool
    timeout: float
    every: float | None

    async def run(self) -> None:
        headers = {header["name"]: header["value"] for header in self.headers}
        backoff = self.backoff_milliseconds / 1000, self.backoff_strategy
        download = Download(self.url, headers, self.retries, *backoff, self.follow_redirects, self.timeout)
        await (self._poll(download, self.every) if self.every else self._stream(download))

    async def _stream(self, download: Download) -> None:
        record, offset = self.cite(self.url), 0
        async with aclosing(download.chunks()) as chunks:
            async for data in chunks:
                record(data)
                await self.get_writer().send({"name": download.name, "offset": offset, "data": data})
                offset += len(data)

    async def _poll(self, download: Download, interval: float) -> None:
        """Each new answer is a transaction. Its receipt holds its hash, so a restart knows it again."""
        prefix = f"poll {hashlib.sha256(self.url.encode()).hexdigest()[:16]} "
        newest = {max((r for r in kept if r.startswith(prefix)), default="") for kept in await self.recall_receipts()}
        last = newest.pop().rpartition(" ")[2] if len(newest) == 1 else ""
        conditions: dict[str, str] | None = None
        while not self.get_stop().is_set():
            due = time.monotonic() + interval
            with tempfile.TemporaryFile(prefix="jvrunner-") as body:
                try:
                    digest = await self._fetch(download, conditions, body)
                    conditions = download.validators
                except Failure as failure:
                    # A first failure is likely the pipeline's, and a later one the server's.
                    if conditions is None:
                        raise
                    logging.getLogger("jvrunner").warning("%s: %s; it will try again", self.get_name(), failure)
                    digest = None
                if digest not in (None, last):
                    async with self.transaction([f"{prefix}{time.time_ns():020} {digest}"]):
                        await self.pump(lambda _: pieces(download.name, recorded(chunks_of(body), self.cite(self.url))))
                    last = digest or last
            with suppress(TimeoutError):
                await asyncio.wait_for(self.get_stop().wait(), due - time.monotonic())

    async def _fetch(self, download: Download, conditions: dict[str, str] | None, body: IO[bytes]) -> str | None:
        """The hash of the whole answer, which is then in `body`. None if there is no news, or no more need."""
        digest = hashlib.sha256()

        async def save() -> None:
            async for data in download.chunks(conditions):
                digest.update(data)
                await asyncio.to_thread(body.write, data)
            body.seek(0)

        saving, stopping = asyncio.create_task(save()), asyncio.create_task(self.get_stop().wait())
        try:
            await asyncio.wait([saving, stopping], return_when=asyncio.FIRST_COMPLETED)
            if not saving.done():
                return None
            saving.result()
            return None if download.unchanged else digest.hexdigest()
        finally:
            saving.cancel()
            stopping.cancel()
