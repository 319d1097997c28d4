"""Joins what a runner logs and prints to our own output."""

import asyncio
import logging
import re
import sys
from collections.abc import AsyncIterator, Callable

_log = logging.getLogger("jvrunner")
_LEVELS = {
    "critical": logging.ERROR,
    "error": logging.ERROR,
    "warn": logging.WARNING,
    "warning": logging.WARNING,
    "info": logging.INFO,
}
_LONGEST_LINE_BYTES = 2**24
_KEPT_CHARACTERS = 3000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_STRAY_LINE = "Writing processed for streaming message\n"
"""js-runner 3.0.2 prints this among its processors' output."""


class Console:
    def __init__(self, name: str, mask: Callable[[str], str]) -> None:
        self._name, self._mask = name, mask
        self.is_printing = False
        self.last_words = ""
        """The end of the runner's standard error, and the errors that it has logged."""

    def log(self, source: str | None, level: str, text: str) -> None:
        """`source` is None for the runner itself, whose errors are mostly about messages that it has no use for."""
        severity = _LEVELS.get(level, logging.DEBUG)
        if severity == logging.ERROR:
            self._keep(f"{self._mask(text)}\n")
        if source is None:
            severity = logging.DEBUG
        if _log.isEnabledFor(severity):
            _log.log(severity, "%s: %s", source or self._name, self._mask(text))

    async def copy_output(self, stream: asyncio.StreamReader) -> None:
        async for text in self._blocks(stream):
            self.is_printing = True
            # In a thread, because a write to a full pipe waits.
            await asyncio.to_thread(_print, text.replace(_STRAY_LINE, ""))
            self.is_printing = False

    async def copy_errors(self, stream: asyncio.StreamReader, on_text: Callable[[str], None]) -> None:
        async for text in self._blocks(stream):
            text = self._mask(_COLOUR.sub("", text))
            self._keep(text)
            _log.warning("%s: %s", self._name, text.rstrip())
            on_text(text)

    def _keep(self, text: str) -> None:
        self.last_words = (self.last_words + text)[-_KEPT_CHARACTERS:]

    async def _blocks(self, stream: asyncio.StreamReader) -> AsyncIterator[str]:
        """Whole lines, so that no secret is cut in two before it is masked."""
        held = bytearray()
        while data := await stream.read(2**18):
            held += data
            end = len(held) if len(held) > _LONGEST_LINE_BYTES else held.rfind(b"\n", -len(data)) + 1
            if end:
                yield self._mask(held[:end].decode(errors="replace"))
                del held[:end]
        if held:
            yield self._mask(held.decode(errors="replace"))


def _print(text: str) -> None:
    sys.stdout.write(text)
    sys.stdout.flush()
