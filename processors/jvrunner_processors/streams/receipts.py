"""Remembers which requests are stored, by their Idempotency-Key."""

import hashlib
from dataclasses import dataclass
from typing import Self

REMEMBERED = 100_000


@dataclass(frozen=True)
class Receipt:
    """Digests of a request's key and of its body, so that a key used for other rows cannot make them vanish."""

    key: str
    body: str

    @classmethod
    def of(cls, key: str, body: bytes) -> Self:
        digests = (hashlib.sha256(each).hexdigest() for each in (key.encode(errors="surrogateescape"), body))
        return cls(next(digests)[:32], next(digests)[:16])

    def __str__(self) -> str:
        return f"{self.key}.{self.body}"


class Receipts:
    """At least the newest `REMEMBERED`, and at most twice as many beyond what the targets had."""

    def __init__(self, of_targets: list[frozenset[str]]) -> None:
        anywhere = frozenset[str]().union(*of_targets)
        self._older = dict(each.partition(".")[::2] for each in anywhere)
        self._newer: dict[str, str] = {}
        self._partial = set(anywhere - anywhere.intersection(*of_targets))

    def body_of(self, key: str) -> str | None:
        return self._newer.get(key) or self._older.get(key)

    def is_partial(self, receipt: Receipt) -> bool:
        """Whether only some targets have it, as a run was killed between their commits."""
        return str(receipt) in self._partial

    def add(self, receipt: Receipt) -> None:
        if len(self._newer) >= REMEMBERED:
            self._older, self._newer = self._newer, {}
        self._newer[receipt.key] = receipt.body
        self._partial.discard(str(receipt))
