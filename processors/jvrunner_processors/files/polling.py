"""Polls a URL, and makes a transaction of each answer that differs from the one before."""

import asyncio
import hashlib
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import IO

from jvrunner import Processor, TransactionFailed
from jvrunner.web import Client, Download, HttpError
from jvrunner_processors.files.poll_receipts import PollReceipts

Send = Callable[[Download, IO[bytes]], Awaitable[None]]

_MAX_REST_SECONDS = 3600
_OUTAGE_PAUSE_SECONDS = 5


@dataclass
class _Saved:
    """The newest answer. It is kept, since the server may not send it again."""

    download: Download
    body: IO[bytes]
    digest: str


class Poller:
    def __init__(self, source: Processor, client: Client, interval: float, receipts: PollReceipts, send: Send) -> None:
        self._source, self._client, self._interval, self._send = source, client, interval, send
        self._receipts = receipts
        self._stop = source.get_stop()
        self._saved: _Saved | None = None
        self._refused_digest = ""

    async def run(self) -> None:
        try:
            while not self._stop.is_set():
                due = time.monotonic() + self._interval
                try:
                    await self._fetch_unless_stopped()
                except HttpError as error:
                    self._source.skip_input(f"{error}; it will try again")
                    due = max(due, time.monotonic() + min(error.retry_after, _MAX_REST_SECONDS))
                else:
                    await self._store_once_targets_are_there()
                await self._rest(due - time.monotonic())
        finally:
            self._keep(None)

    async def _fetch_unless_stopped(self) -> None:
        fetching, stopping = asyncio.create_task(self._fetch()), asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([fetching, stopping], return_when=asyncio.FIRST_COMPLETED)
            if fetching.done():
                fetching.result()
        finally:
            fetching.cancel()
            stopping.cancel()
            await asyncio.wait([fetching, stopping])

    async def _fetch(self) -> None:
        download = Download(self._client, earlier=self._saved.download if self._saved else None)
        body, digest = tempfile.TemporaryFile(prefix="jvrunner-"), hashlib.sha256()  # noqa: SIM115 (it may be kept)
        try:
            async with aclosing(download.chunks()) as chunks:
                async for data in chunks:
                    digest.update(data)
                    await asyncio.to_thread(body.write, data)
            if not download.unchanged:
                await asyncio.to_thread(body.flush)
                self._keep(_Saved(download, body, digest.hexdigest()))
        except OSError as error:
            raise HttpError(f"cannot keep the answer of {download.name}: {error.strerror}") from None
        finally:
            if not (self._saved and self._saved.body is body):
                with suppress(OSError):  # On a full disk, closing fails as the write did.
                    body.close()

    async def _store_once_targets_are_there(self) -> None:
        """No newer answer is fetched meanwhile, since a target that appends needs this one too."""
        while self._saved and self._saved.digest != self._refused_digest and not self._stop.is_set():
            try:
                await self._store(self._saved)
                return
            except TransactionFailed as failure:
                # The runner has reported it. After any other failure, the next poll tries again.
                if not failure.unavailable:
                    return
            await self._rest(min(self._interval, _OUTAGE_PAUSE_SECONDS))

    async def _store(self, saved: _Saved) -> None:
        receipt = self._receipts.for_answer(saved.digest, await self._source.recall_receipts())
        if receipt is None:
            return
        try:
            async with self._source.transaction([receipt]) as transaction:
                await self._send(saved.download, saved.body)
                review = await transaction.review()
        except TransactionFailed as failure:
            if failure.maybe_stored:
                self._receipts.note_unknown_outcome(receipt)
            raise
        if review.is_skipped:
            self._refused_digest = saved.digest
        else:
            self._receipts.note_stored(receipt)

    def _keep(self, saved: _Saved | None) -> None:
        if self._saved:
            self._saved.body.close()
        if saved and saved.digest != self._refused_digest:
            self._refused_digest = ""
        self._saved = saved

    async def _rest(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop.wait(), seconds)
