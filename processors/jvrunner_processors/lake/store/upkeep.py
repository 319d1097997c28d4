"""Keeps a measure small and quick while it is written to: retention, compaction, checkpoints and sweeping."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import locked
from jvrunner_processors.lake.store import receipts
from jvrunner_processors.lake.store.changes import Change
from jvrunner_processors.lake.store.compaction import FAN_IN, compact, expire
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.snapshot import Snapshot
from jvrunner_processors.lake.store.sweeping import allowance, on_disk, sweep_replaced, sweep_strays
from jvrunner_processors.lake.store.times import now

CHECKPOINT_COMMITS = 100
KEPT_COMMITS = 500
_IDLE_SECONDS = 30


class Upkeep:
    """Works on a thread of its own, so that no commit waits for it. Of several writers, one does it at a time."""

    def __init__(self, measure: Measure) -> None:
        self.retention_seconds: float | None = None
        self._measure = measure
        self._has_expired = False
        self._nudges = self._rewritten_bytes = 0
        self._checkpointed: dict[str | None, int] = {}
        """The version of the last checkpoint, by the table's id."""
        self._swept = pa.array([], pa.string())
        self._next_sweep = 0.0
        self._last_problem = ""
        self._due, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name=f"upkeep of {measure.name}", daemon=True)

    def nudge(self) -> None:
        """The first call starts the thread, which then goes on without further calls."""
        if not self._nudges:
            self._thread.start()
        if self._nudges % (FAN_IN // 4) == 0:
            self._due.set()
        self._nudges += 1

    def after_commit(self, change: Change) -> None:
        """Rewritten files are swept here and now, since loads could make them faster than the thread deletes them."""
        self._rewritten_bytes += sum(on_disk(part.size) for part in change.removed)
        with self._warning():
            if change.removed and self._rewritten_bytes > allowance(self._measure.log.latest()) // 4:
                self._swept, self._rewritten_bytes = sweep_replaced(self._measure), 0
        self.nudge()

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
            with self._warning():
                self._round(is_last=last)

    @contextmanager
    def _warning(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The rows are safe, and the next round tries again.
            if str(error) != self._last_problem:
                logging.getLogger("jvrunner").warning('could not tidy the measure "%s": %s', self._measure.name, error)
            self._last_problem = str(error)

    def _round(self, *, is_last: bool) -> None:
        measure = self._measure
        snapshot = measure.log.latest()
        if snapshot.layout is None:
            return
        snapshot.rules.check_writable()
        measure.private.mkdir(exist_ok=True)
        with locked(measure.private), closing(measure.scratch()) as scratch:
            if self.retention_seconds is not None:
                with self._warning():
                    self._expire(int(self.retention_seconds * 1e6), scratch)
            while compact(measure, scratch):
                self._checkpoint(measure.log.latest(), scratch)
            if is_last or time.monotonic() >= self._next_sweep:
                self._swept = sweep_replaced(measure)
                sweep_strays(measure)
                # Other tools clean the log too, and know nothing of the receipts in it.
                receipts.gather(measure, measure.log.latest().version, scratch)
                self._next_sweep = time.monotonic() + _IDLE_SECONDS
            self._checkpoint(measure.log.latest(), scratch)

    def _expire(self, retention: int, scratch: Scratch) -> None:
        # After the first round old rows go in steps, or the oldest part would be rewritten in every round.
        expire(self._measure, now() - retention, retention // 20 if self._has_expired else 0, scratch)
        self._has_expired = True

    def _checkpoint(self, snapshot: Snapshot, scratch: Scratch) -> None:
        measure, log = self._measure, self._measure.log
        if snapshot.version < self._checkpointed.get(snapshot.table_id, 0) + CHECKPOINT_COMMITS:
            return
        self._checkpointed[snapshot.table_id] = newest = max(log.entries().checkpoints, default=0)
        if snapshot.version < newest + CHECKPOINT_COMMITS:
            return
        receipts.gather(measure, snapshot.version, scratch)
        tombstones = log.tombstones(snapshot)
        tombstones = tombstones.filter(pc.invert(pc.is_in(tombstones.field("path"), self._swept)))
        log.write_checkpoint(snapshot, tombstones, scratch)
        oldest = snapshot.version - KEPT_COMMITS
        oldest = min(measure.versions_being_read(before=oldest), default=oldest)
        log.forget_before(oldest, snapshot.rules.log_seconds or 0)
        self._checkpointed[snapshot.table_id] = snapshot.version
