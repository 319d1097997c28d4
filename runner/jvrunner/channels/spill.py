"""Keeps on disk what a processor will not read until it has read from another of its readers."""

import asyncio
import os
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

from jvrunner.channels.messages import Packet, decode, encode


@dataclass(frozen=True)
class Spilled:
    place: Future[tuple[str, int, int]]
    """The media type, offset and length, once written."""
    count: int


class Spill:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._file: IO[bytes] | None = None
        self._last: Spilled | None = None

    def store(self, packet: Packet) -> Spilled:
        self._last = Spilled(self._thread.submit(self._write, packet), packet.count)
        return self._last

    async def written(self) -> None:
        if self._last:
            await asyncio.shield(asyncio.wrap_future(self._last.place))

    async def load(self, spilled: Spilled) -> Packet:
        return await asyncio.wrap_future(self._thread.submit(self._read, spilled))

    def close(self) -> None:
        if self._last:
            self._last = None
            self._thread.submit(lambda: self._file and self._file.close())
        self._thread.shutdown(wait=False)

    def _write(self, packet: Packet) -> tuple[str, int, int]:
        self._file = self._file or tempfile.TemporaryFile(prefix="jvrunner-")  # noqa: SIM115 (`close` does)
        media_type, body = encode(packet)
        place = media_type, self._file.tell(), self._file.write(body)
        self._file.flush()
        return place

    def _read(self, spilled: Spilled) -> Packet:
        media_type, offset, length = spilled.place.result()
        assert self._file
        return decode(media_type, os.pread(self._file.fileno(), length, offset))
