"""Rewrites a measure's parts to merge small ones, and to drop the rows that are too old."""

from bisect import bisect
from collections import defaultdict
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, sync
from jvrunner_processors.lake.store.changes import Change, Draft
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.parts import PART_BYTES, SMALL_PART_BYTES, Part, concatenated, make_part
from jvrunner_processors.lake.store.snapshot import Snapshot

FAN_IN = 32
"""Parts are merged once there are this many of about one size, so a row is rewritten only a few times."""
_TIERS = [SMALL_PART_BYTES // FAN_IN**power for power in (2, 1, 0)]


def compact(measure: Measure, scratch: Scratch) -> bool:
    """Merge one set of parts. False if there is none."""
    with measure.reading() as snapshot:
        layout, small = snapshot.layout, _worth_merging(snapshot)
        if not (layout and small):
            return False
        table = concatenated([part.read(layout.schema) for part in small])
    _commit(measure, Change("OPTIMIZE", layout, [make_part(table, layout, scratch)], small), scratch)
    return True


def check_expirable(snapshot: Snapshot) -> None:
    if snapshot.rules.append_only:
        raise Failure("jvm:retention would delete rows, which its property delta.appendOnly forbids")


def expire(measure: Measure, cutoff: int, slack: int, scratch: Scratch) -> None:
    """Delete the rows before `cutoff`. A part is rewritten only for a row that is at least `slack` before it."""
    with measure.reading() as snapshot:
        if not (layout := snapshot.layout):
            return
        check_expirable(snapshot)
        parts = snapshot.parts.values()
        if expired := [part for part in parts if part.span[1] < cutoff]:
            _commit(measure, Change("DELETE", layout, [], expired), scratch)
        for part in parts:
            if part.span[0] < cutoff - slack and part.span[1] >= cutoff:
                table = part.read(layout.schema)
                young = table.filter(pc.greater_equal(table[layout.time], pa.scalar(cutoff, TIME)))
                added = [make_part(young, layout, scratch)] if young.num_rows else []
                _commit(measure, Change("DELETE", layout, added, [part]), scratch)


def _commit(measure: Measure, change: Change, scratch: Scratch) -> None:
    """Nothing happens if a writer has got to one of the parts first."""
    with measure.writing():
        while _still_applies(change, latest := measure.log.latest()):
            draft = Draft(measure, latest, change, scratch)
            try:
                if draft.publish():
                    sync(measure.log.folder)
                    break
            finally:
                draft.discard()
    scratch.clear()


def _still_applies(change: Change, latest: Snapshot) -> bool:
    return latest.layout == change.layout and all(part.action["path"] in latest.parts for part in change.removed)


def _worth_merging(snapshot: Snapshot) -> list[Part]:
    """Parts of about one size and next to each other in time, that together make no more than a full one."""
    tiers = defaultdict(list)
    for part in snapshot.parts.values():
        tiers[bisect(_TIERS, part.weight)].append(part)
    for tier in range(len(_TIERS)):
        if len(tiers[tier]) >= FAN_IN:
            parts = sorted(tiers[tier], key=lambda part: part.span)[: FAN_IN**2]
            return parts[: bisect(list(accumulate(part.weight for part in parts)), PART_BYTES)]
    return []
