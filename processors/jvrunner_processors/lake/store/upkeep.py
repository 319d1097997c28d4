"""Keeps a measure small and quick while it is written to: retention, compaction, checkpoints and sweeping."""

import logging
import threading
import time
from bisect import bisect
from collections import defaultdict
from contextlib import closing, suppress
from itertools import accumulate

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner_processors.lake.store import receipts
from jvrunner_processors.lake.store.columns import TIME
from jvrunner_processors.lake.store.disk import Scratch, locked
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.measure import Change, Measure
from jvrunner_processors.lake.store.parts import PART_BYTES, Part, make_part
from jvrunner_processors.lake.store.snapshot import Snapshot
from jvrunner_processors.lake.store.times import now
from jvrunner_processors.lake.store.writing import concatenated

FAN_IN = 32
"""Parts are merged once there are this many of about one size, so a row is rewritten only a few times."""
CHECKPOINT_COMMITS = 100
KEPT_COMMITS = 500
GRACE_SECONDS = 300
"""How long other tools may go on reading files that were replaced."""
_TIERS = [PART_BYTES // 8 // FAN_IN**power for power in (2, 1, 0)]
_IDLE_SECONDS = 30


class Upkeep:
    """Works on a thread of its own, so that no commit waits for it. Of several writers, one does it at a time."""

    def __init__(self, measure: Measure, retention_seconds: float | None) -> None:
        self._measure = measure
        self._retention = None if retention_seconds is None else int(retention_seconds * 1e6)
        self._slack = 0
        self._nudges = self._checkpointed = 0
        self._next_sweep = 0.0
        self._due, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name=f"upkeep of {measure.name}", daemon=True)

    def nudge(self) -> None:
        """Call it after each commit. The first call starts the work, which then goes on without any."""
        if not self._nudges:
            self._thread.start()
        if self._nudges % (FAN_IN // 4) == 0:
            self._due.set()
        self._nudges += 1

    def close(self) -> None:
        """Returns after a last round, which is all the upkeep that a short run gives."""
        if self._nudges:
            self._closing = True
            self._due.set()
            self._thread.join()

    def _work(self) -> None:
        last = False
        while not last:
            self._due.wait(_IDLE_SECONDS)
            self._due.clear()
            last = self._closing
            try:
                with locked(self._measure.private):
                    self._round()
            except Exception as error:  # The rows are safe, and the next round tries again.
                logging.getLogger("jvrunner").warning('could not tidy the measure "%s": %s', self._measure.name, error)

    def _round(self) -> None:
        measure = self._measure
        with closing(measure.scratch()) as scratch:
            if self._retention is not None:
                self._expire(now() - self._retention, scratch)
                # From now on old rows go in steps, or the oldest part would be rewritten in every round.
                self._slack = self._retention // 20
            while True:
                self._checkpoint(snapshot := measure.log.latest(), scratch)
                if not (snapshot.layout and (small := _worth_merging(snapshot))):
                    break
                table = concatenated([part.read(snapshot.layout.schema) for part in small])
                self._replace("OPTIMIZE", small, table, snapshot.layout, scratch)
        if time.monotonic() >= self._next_sweep:
            with suppress(BlockingIOError):
                measure.sweep(GRACE_SECONDS)
                self._next_sweep = time.monotonic() + _IDLE_SECONDS

    def _expire(self, cutoff: int, scratch: Scratch) -> None:
        snapshot = self._measure.log.latest()
        if layout := snapshot.layout:
            parts = snapshot.parts.values()
            if expired := [part for part in parts if part.span[1] < cutoff]:
                self._replace("DELETE", expired, pa.table({}), layout, scratch)
            for part in parts:
                if part.span[0] < cutoff - self._slack and part not in expired:
                    table = part.read(layout.schema)
                    young = table.filter(pc.greater_equal(table[layout.time], pa.scalar(cutoff, TIME)))
                    self._replace("DELETE", [part], young, layout, scratch)

    def _replace(self, operation: str, parts: list[Part], table: pa.Table, layout: Layout, scratch: Scratch) -> None:
        """Nothing happens if a writer has got to one of the parts first."""
        change = Change(operation, layout, [make_part(table, layout, scratch)] if table.num_rows else [], parts)

        def if_still_right(latest: Snapshot) -> Change | None:
            untouched = latest.layout == layout and all(part.action["path"] in latest.parts for part in parts)
            return change if untouched else None

        self._measure.commit(if_still_right, scratch)
        scratch.clear()

    def _checkpoint(self, snapshot: Snapshot, scratch: Scratch) -> None:
        log = self._measure.log
        if snapshot.version >= self._checkpointed + CHECKPOINT_COMMITS:
            self._checkpointed = max(log.entries()[1], default=0)
        if snapshot.version >= self._checkpointed + CHECKPOINT_COMMITS:
            receipts.gather(self._measure, snapshot.version, scratch)
            log.write_checkpoint(snapshot, scratch)
            log.forget_before(snapshot.version - KEPT_COMMITS)
            self._checkpointed = snapshot.version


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
