"""What the targets remember of a request that has an Idempotency-Key: digests of key and body, and its answer."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from jvrunner import KEPT_RECEIPTS
from jvrunner_processors.streams.outcome import Outcome


@dataclass(frozen=True)
class Receipt:
    """The body counts too, so that a key that is used for other rows cannot make them vanish."""

    key: str
    body: str

    @classmethod
    def of(cls, key: str, body: bytes) -> Self:
        key_digest = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
        return cls(key_digest[:32], hashlib.sha256(body).hexdigest()[:16])

    def note(self, outcome: Outcome) -> str:
        return f"{self.body} {outcome.packed()}"


@dataclass(frozen=True)
class Earlier:
    """The request that a target has a receipt of."""

    body: str
    outcome: Outcome | None
    """None in the first format, which did not keep it."""

    @classmethod
    def of(cls, name: str, note: str) -> Self:
        if not note:
            return cls(name.partition(".")[2], None)
        body, _, outcome = note.partition(" ")
        return cls(body, Outcome.unpacked(outcome))


class Names:
    """A receipt is stored under its key. The first format had "key.body", and one that is stored so keeps that name."""

    def __init__(self, recalled: Iterable[Mapping[str, str]]) -> None:
        self._first_format = {name.partition(".")[0]: name for notes in recalled for name in notes if "." in name}

    def of(self, receipt: Receipt) -> str:
        return self._first_format.get(receipt.key, receipt.key)


class Memory:
    """Stands in for the targets where a pipeline has none."""

    def __init__(self) -> None:
        self._older: dict[str, str] = {}
        self._newer: dict[str, str] = {}

    def recall(self, names: Collection[str]) -> dict[str, str]:
        return {name: notes[name] for notes in (self._older, self._newer) for name in names if name in notes}

    def add(self, notes: Mapping[str, str]) -> None:
        if len(self._newer) >= KEPT_RECEIPTS:
            self._older, self._newer = self._newer, {}
        self._newer.update(notes)
