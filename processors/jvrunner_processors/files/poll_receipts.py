"""Tells from the destinations' receipts whether a polled answer is new.

A receipt is "poll SOURCE NUMBER DIGEST". The number grows with each answer, so one that comes back later is new again.
"""

import hashlib
from collections.abc import Collection, Sequence


class PollReceipts:
    def __init__(self, identity: str, url: str) -> None:
        self._prefix = _prefix(identity)
        self._url_prefix = _prefix(url)
        """Version 0.1 named a source by its URL alone. Such receipts count where there is no other."""
        self._last_sent = ""
        self._is_in_doubt = False

    def for_answer(self, digest: str, stored: Sequence[Collection[str]]) -> str | None:
        """The receipt to send the answer with, or None if every destination has it as its newest."""
        newest = [self._newest(receipts) for receipts in stored] or [self._last_sent]
        if not self._is_in_doubt and all(receipt.endswith(digest) for receipt in newest):
            return None
        latest = max([*newest, self._last_sent], key=lambda receipt: (_number(receipt), receipt.endswith(digest)))
        # Those that have it already skip it by this receipt.
        if latest.endswith(digest):
            return latest
        return f"{self._prefix}{_number(latest) + 1:020} {digest}"

    def note_stored(self, receipt: str) -> None:
        self._last_sent, self._is_in_doubt = receipt, False

    def note_doubt(self, receipt: str) -> None:
        """A destination may hold that answer though it has no receipt for it."""
        self._last_sent, self._is_in_doubt = receipt, True

    def _newest(self, receipts: Collection[str]) -> str:
        own = [receipt for receipt in receipts if receipt.startswith(self._prefix)]
        return max(own or (receipt for receipt in receipts if receipt.startswith(self._url_prefix)), default="")


def _prefix(name: str) -> str:
    return f"poll {hashlib.sha256(name.encode()).hexdigest()[:16]} "


def _number(receipt: str) -> int:
    return int(receipt.split()[2]) if receipt else 0
