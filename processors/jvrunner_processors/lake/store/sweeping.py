"""Deletes the files that a measure no longer has, once nobody needs them."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner_processors.lake.store.changes import REWRITTEN
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.parts import PART_NAME
from jvrunner_processors.lake.store.snapshot import Snapshot
from jvrunner_processors.lake.store.times import now

GRACE_SECONDS = 300
"""How long other tools may go on reading files that were replaced."""
LEAST_ALLOWANCE = 4 * 2**20
_BLOCK_BYTES = 4096


def allowance(snapshot: Snapshot) -> int:
    """How many bytes of rewritten files may be kept for the grace period. Beyond that the oldest are deleted early."""
    return max(2 * snapshot.size, LEAST_ALLOWANCE)


def on_disk(size: int) -> int:
    return size + -size % _BLOCK_BYTES


def sweep_replaced(measure: Measure) -> pa.Array:
    """Returns the paths of the tombstones that no longer stand for a file."""
    with measure.reading() as snapshot:
        snapshot.rules.check_writable()
        due = list(_due(measure.log.tombstones(snapshot), snapshot))
        if due:
            needed = _being_read(measure, snapshot)
            due = [path for path in due if path not in needed]
    for path in due:
        if file := _own_file(measure, path):
            file.unlink(missing_ok=True)
    return pa.array(due, pa.string())


def sweep_strays(measure: Measure) -> None:
    """Delete the parts that the log does not know, such as those of a run that was killed before its commit."""
    files = {file.name for file in measure.folder.glob(PART_NAME)}
    snapshot = measure.log.latest()
    unknown = files.difference(snapshot.parts, measure.log.tombstones(snapshot).field("path").to_pylist())
    deadline = now() / 1e6 - _grace_seconds(snapshot)
    strays = []
    for name in unknown:
        with suppress(FileNotFoundError):
            if (measure.folder / name).stat().st_mtime < deadline:
                strays.append(name)
    if not strays:
        return
    # A writer that was about to commit one of them has done so by the time that its lock is free.
    with measure.writing():
        latest = measure.log.latest()
        needed = {*latest.parts, *_being_read(measure, latest)}
    for name in set(strays) - needed:
        (measure.folder / name).unlink(missing_ok=True)


def _grace_seconds(snapshot: Snapshot) -> float:
    return max(GRACE_SECONDS, snapshot.rules.removed_file_seconds or 0)


def _due(tombstones: pa.StructArray, snapshot: Snapshot) -> Iterator[str]:
    deadline = now() / 1000 - 1000 * _grace_seconds(snapshot)
    expired = pc.less_equal(tombstones.field("deletionTimestamp").cast(pa.float64()), deadline).fill_null(False)
    yield from tombstones.filter(expired).field("path").to_pylist()
    if snapshot.rules.removed_file_seconds is not None:
        return
    tagged = pc.map_lookup(tombstones.field("tags"), REWRITTEN, "first").is_valid()
    rewritten = tombstones.filter(pc.and_not(tagged, expired)).sort("ascending", by="deletionTimestamp")
    room = allowance(snapshot)
    for tombstone in reversed(rewritten.to_pylist()):
        room -= on_disk(tombstone["size"] or 0)
        if room < 0:
            yield tombstone["path"]


def _being_read(measure: Measure, snapshot: Snapshot) -> set[str]:
    """The files that `snapshot` lacks, and that an older one has which a query is reading."""
    pinned = set(measure.versions_being_read(before=snapshot.version))
    needed: set[str] = set()
    present: set[str] = set()
    # Undoing the commits one by one gives the files that were present before each.
    for version in range(snapshot.version, min(pinned, default=snapshot.version), -1):
        actions = measure.log.actions(version)
        present -= {each["add"]["path"] for each in actions if each.get("add")}
        present |= {each["remove"]["path"] for each in actions if each.get("remove")}
        if version - 1 in pinned:
            needed |= present
    return needed


def _own_file(measure: Measure, path: str) -> Path | None:
    """A tombstone may name any file, such as one of the table that this one is a shallow clone of."""
    relative = Path(unquote(path))
    if urlsplit(path).scheme or relative.is_absolute() or relative.parts[0].startswith("_"):
        return None
    file = measure.folder / relative
    is_inside = file.parent == measure.folder or file.parent.resolve().is_relative_to(measure.folder.resolve())
    return file if is_inside else None
