"""The files and URLs that a processor has read, for provenance."""

import asyncio
import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from jvrunner.engine.summary import Source
from jvrunner.secrets import Secrets

_MOST_SOURCES = 10_000


class SourcesRead:
    def __init__(self, secrets: Secrets, *, checksums: bool) -> None:
        self._secrets, self._checksums = secrets, checksums
        self.sources: list[Source] = []
        self._files: list[tuple[Source, Path]] = []

    def add(self, place: Path | str) -> Callable[[bytes], None]:
        """Returns what to give the bytes of a URL to."""
        source = Source(place.as_uri() if isinstance(place, Path) else self._secrets.redact(place))
        if len(self.sources) < _MOST_SOURCES:
            self.sources.append(source)
            if self._checksums and isinstance(place, Path):
                self._files.append((source, place))
            elif self._checksums:
                return partial(self._update, source, hashlib.sha256())
        return lambda _: None

    def _update(self, source: Source, digest: Any, data: bytes) -> None:
        digest.update(data)
        source.sha256 = digest.hexdigest()

    async def finish(self) -> None:
        for source, path in self._files:
            source.sha256 = await asyncio.to_thread(_hash_file, path)


def _hash_file(path: Path) -> str | None:
    """A pipe cannot be read again."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
