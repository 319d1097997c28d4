"""Keeps a processor that remembers a failed transaction from losing it when it is tried again.

Ours forget such a transaction. RDF-Connect's cannot be told to, so one that drops repeats would drop it.
"""

import hashlib
import re
from collections import deque
from collections.abc import Collection
from typing import Any

from jvrunner import Fatal
from jvrunner_processors.rdf_connect.ports import Inlet, Outlet

_BLANK_NODE = re.compile(rb"_:\w+")
"""It gets a new label each time that its document is read."""


class CheckedInlet:
    """An inlet that notes for which messages the processor writes something.

    What it writes between two acknowledgements is for the later one. That holds for messages that are sent ahead only
    if its runner `keeps_order`, by acknowledging each before the processor gets the next.
    """

    def __init__(self, inlet: Inlet, outlets: Collection[Outlet], *, keeps_order: bool) -> None:
        self._inlet, self._outlets, self._keeps_order = inlet, outlets, keeps_order
        inlet.after_processed = self._on_processed
        self._hash: Any = None
        """That of the message that is being written."""
        self._under_way: deque[Any] = deque()
        self._written = 0
        self._has_dropped = False
        # The digests of the messages for which it has written something, by the state of their transaction.
        self._open: set[bytes] = set()
        self._committing: set[bytes] = set()
        self._failed: set[bytes] = set()

    async def send(self, data: bytes) -> None:
        await self.write(data)
        await self.end_message()

    async def write(self, data: bytes) -> None:
        if self._hash is None:
            self._hash = hashlib.sha256()
            self._under_way.append(self._hash)
        self._hash.update(_BLANK_NODE.sub(b"_:", data))
        await self._inlet.write(data)

    async def end_message(self) -> None:
        self._hash = None
        await self._inlet.end_message()
        if not self._keeps_order:
            await self._inlet.all_processed()

    def before_commit(self) -> None:
        if self._has_dropped:
            raise Fatal(
                "it has dropped a message that came again because its transaction had failed\n"
                "  if it drops repeats, leave that to the loader, with a jvm:key"
            )
        self._committing, self._open = self._open, set()

    def on_abort(self) -> None:
        self._failed |= self._committing | self._open

    def _on_processed(self) -> None:
        digest = self._under_way.popleft().digest()
        before, self._written = self._written, sum(outlet.received for outlet in self._outlets)
        if self._written > before:
            self._failed.discard(digest)
            self._open.add(digest)
        elif digest in self._failed:
            self._has_dropped = True
