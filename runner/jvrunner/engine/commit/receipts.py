"""What a destination remembers of the transactions that it has stored.

A receipt is a key with a note, both chosen by the source. It belongs to a destination, not to a pipeline, so it stops
a repeat however the pipeline is edited. Each source's receipts are pruned apart, so that a busy one evicts no other's.
"""

import hashlib
import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

KEPT_RECEIPTS = 100_000
"""How many of each source's newest receipts a destination keeps, at least."""


class Receipts(Mapping[str, str]):
    """The receipts of one transaction: the note of each key. Most notes are empty."""

    def __init__(self, notes: Mapping[str, str] | None = None, source: str = "") -> None:
        self._notes = dict(notes or {})
        self.source = source
        """Tells the source from others. It serves pruning only: a key counts whichever source stored it."""

    def __getitem__(self, key: str) -> str:
        return self._notes[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._notes)

    def __len__(self) -> int:
        return len(self._notes)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]


class ReceiptsFolder:
    """The receipts of a destination that cannot hold them, in a file for each source.

    They are written after the commit, so a crash between the two lets that transaction be stored again.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_source: dict[str, dict[str, str]] = {}
        for file in folder.glob("*.jsonl"):
            notes = self._by_source[file.stem] = {}
            for line in file.read_bytes().splitlines():
                with suppress(ValueError):  # A crash can cut a line short.
                    key, note = json.loads(line)
                    notes[key] = note

    def stored_receipts(self, keys: Collection[str] | None = None) -> Mapping[str, str]:
        found: dict[str, str] = {}
        for notes in self._by_source.values():
            found |= notes if keys is None else {key: notes[key] for key in keys if key in notes}
        return found

    def clear(self) -> None:
        """The rows that they stood for have been replaced."""
        for source in self._by_source:
            (self._folder / f"{source}.jsonl").unlink(missing_ok=True)
        self._by_source.clear()

    def add(self, receipts: Receipts) -> None:
        notes = self._by_source.setdefault(receipts.source, {})
        notes.update(receipts)
        file = self._folder / f"{receipts.source}.jsonl"
        self._folder.mkdir(parents=True, exist_ok=True)
        if len(notes) <= 2 * KEPT_RECEIPTS:
            _write(file, "a", receipts)
            return
        newest = self._by_source[receipts.source] = dict(list(notes.items())[-KEPT_RECEIPTS:])
        pruned = file.with_suffix(".pruned")
        _write(pruned, "w", newest)
        pruned.replace(file)


def _write(file: Path, mode: str, notes: Mapping[str, str]) -> None:
    with file.open(mode, encoding="ascii") as stream:
        # The break comes first, so that a line which was cut short does not spoil the next.
        stream.writelines("\n" + json.dumps(receipt) for receipt in notes.items())
        stream.flush()
        os.fsync(stream.fileno())
