"""A commit holds its own receipts. Before the log forgets it, they are gathered in a file.

Each line of that file is JSON. A number is a version up to which the file has all receipts. An object has some of one
source's receipts, with their notes, or else the size that the file had when it was last pruned. A string is a key
that has neither a source nor a note.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from jvrunner import KEPT_RECEIPTS, Receipts, sync
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.snapshot import Snapshot

_KEYS, _NOTES, _SOURCE = "jvrunner.receipts", "jvrunner.receiptNotes", "jvrunner.receiptSource"
_TAIL_BYTES = 32


def as_commit_info(receipts: Receipts) -> dict[str, Any]:
    if not receipts:
        return {}
    notes = {key: note for key, note in receipts.items() if note}
    return {_KEYS: list(receipts), _NOTES: notes, _SOURCE: receipts.source}


class Index:
    """Receipts by key, oldest first. Each source has its newest `KEPT_RECEIPTS`, and up to half as many more."""

    def __init__(self, receipts: Iterable[Receipts] = ()) -> None:
        self.notes: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        self._counts = Counter[str]()
        for each in receipts:
            self.add(each)

    def add(self, receipts: Receipts) -> None:
        for key, note in receipts.items():
            if key in self.notes:
                self._remove(key)
            self.notes[key], self._sources[key] = note, receipts.source
        self._counts[receipts.source] += len(receipts)
        if self._counts[receipts.source] > 1.5 * KEPT_RECEIPTS:
            keys = [key for key, source in self._sources.items() if source == receipts.source]
            for key in keys[:-KEPT_RECEIPTS]:
                self._remove(key)

    def by_source(self) -> list[Receipts]:
        notes: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for key, source in self._sources.items():
            notes[source][key] = self.notes[key]
        return [Receipts(each, source) for source, each in notes.items()]

    def _remove(self, key: str) -> None:
        del self.notes[key]
        self._counts[self._sources.pop(key)] -= 1


class StoredReceipts:
    """Reads a measure's receipts once, and from then on only those of new commits, whoever made them."""

    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._index, self._version = Index(), -1
        self._table_id: str | None = None

    def look_up(self, snapshot: Snapshot, keys: Collection[str] | None) -> dict[str, str]:
        """Those among `keys`, or else all."""
        if snapshot.layout is None:
            return {}
        if not self._catch_up(snapshot):
            self._index = Index(_all_receipts(self._measure, snapshot.version))
        self._table_id, self._version = snapshot.table_id, snapshot.version
        notes = self._index.notes
        found = dict(notes) if keys is None else {key: notes[key] for key in keys if key in notes}
        if found:
            # The writer of the last commit may have been killed before it synced that commit to disk.
            sync(self._measure.log.folder)
        return found

    def _catch_up(self, snapshot: Snapshot) -> bool:
        if snapshot.table_id != self._table_id or snapshot.version < self._version:
            return False
        try:
            for version in range(self._version + 1, snapshot.version + 1):
                for receipts in _of_commit(self._measure, version):
                    self._index.add(receipts)
        except FileNotFoundError:
            return False
        return True


def gather(measure: Measure, version: int, scratch: Scratch) -> None:
    """Have the file hold the receipts up to `version`. The caller holds the lock of the measure's private folder."""
    file = measure.receipts_file
    gathered, pruned_size, size = _ends_of(measure)
    if gathered is None or size > 2 * pruned_size + KEPT_RECEIPTS:
        receipts = Index(_all_receipts(measure, version)).by_source()
        content = _lines(receipts, version)
        scratch.replace(file, json.dumps({"prunedSize": len(content)}).encode() + b"\n" + content)
    elif gathered < version:
        with file.open("ab") as stream:
            stream.write(_lines(_of_commits(measure, gathered, version), version))
            stream.flush()
            os.fsync(stream.fileno())


def _ends_of(measure: Measure) -> tuple[int | None, int, int]:
    """The version that ends the file, if one does, the size that it had when it was last pruned, and its size."""
    with suppress(FileNotFoundError, ValueError), measure.receipts_file.open("rb") as stream:
        head, size = json.loads(stream.readline()), stream.seek(0, os.SEEK_END)
        stream.seek(max(0, size - _TAIL_BYTES))
        *_, last, rest = stream.read().split(b"\n")
        if isinstance(head, dict) and not rest:
            return int(last), head["prunedSize"], size
    return None, 0, 0


def _lines(receipts: Iterable[Receipts], version: int) -> bytes:
    entries = [*({"source": each.source, "notes": dict(each)} for each in receipts), version]
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def _all_receipts(measure: Measure, version: int) -> list[Receipts]:
    """Oldest first. The log is read before the file, which by then has whatever the log has forgotten meanwhile."""
    gathered, _, _ = _ends_of(measure)
    recent = list(_of_commits(measure, -1 if gathered is None else gathered, version))
    bare_keys, earlier = [], []
    with suppress(FileNotFoundError), measure.receipts_file.open("rb") as stream:
        for line in stream:
            with suppress(ValueError):  # A crash can cut a line short.
                match json.loads(line):
                    case str(key):
                        bare_keys.append(key)
                    case {"source": source, "notes": notes}:
                        earlier.append(Receipts(notes, source))
    return [Receipts(dict.fromkeys(bare_keys, "")), *earlier, *recent]


def _of_commits(measure: Measure, after: int, last: int) -> Iterator[Receipts]:
    for version in measure.log.entries().commits:
        if after < version <= last:
            with suppress(FileNotFoundError):
                yield from _of_commit(measure, version)


def _of_commit(measure: Measure, version: int) -> Iterator[Receipts]:
    for action in measure.log.actions(version):
        info = action.get("commitInfo") or {}
        if _KEYS in info:
            yield Receipts(dict.fromkeys(info[_KEYS], "") | info.get(_NOTES, {}), info.get(_SOURCE, ""))
