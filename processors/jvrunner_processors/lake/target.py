"""A measure's part in the runner's commits."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from jvrunner import NotCommitted, Receipts, Rejection, Target, Unavailable, Written, shown_path, sync
from jvrunner.formats.sheets import checked
from jvrunner_processors.lake.feed import Feed, layout_of
from jvrunner_processors.lake.store.changes import Draft
from jvrunner_processors.lake.store.compaction import check_expirable
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.receipts import StoredReceipts
from jvrunner_processors.lake.store.snapshot import Snapshot
from jvrunner_processors.lake.store.states import States, StoredStates, state_version
from jvrunner_processors.lake.store.upkeep import Upkeep
from jvrunner_processors.lake.store.writing import Writing

_LEAST_SECONDS = 60
_BYTES_A_SECOND = 10**6


class MeasureTarget(Target):
    """All loaders of a measure share one, so that a transaction is one Delta commit."""

    shared = True
    takes_streams = True
    keeps_receipts = True
    keeps_state = True
    answers_within = _LEAST_SECONDS

    def __init__(self, folder: Path, endless: bool) -> None:
        self._measure, self._endless = Measure(folder), endless
        self._address = folder.as_uri()
        self._feeds: dict[str, Feed] = {}
        self._scratch, self._upkeep = self._measure.scratch(), Upkeep(self._measure)
        self._stored = StoredReceipts(self._measure)
        self._stored_states = StoredStates(self._measure)
        self._states: States = {}
        self._is_refreshed = False
        self._lock = ExitStack()
        self._lock_seconds: float | None = None
        """Set while the lock has yet to be taken, since the measure had no folder."""
        self._locked_snapshot: Snapshot | None = None
        self._writing: Writing | None = None
        self._receipts = Receipts()
        self._draft: Draft | None = None

    def __str__(self) -> str:
        return f'measure "{self._measure.name}" in {shown_path(self._measure.folder.parent)}'

    def identity(self) -> str:
        return self._address

    def on_start(self) -> None:
        self._latest().rules.check_writable()

    def register(self, loader: str, feed: Feed) -> None:
        """A conflict with the measure shows now, and not only when the first rows have been sent."""
        if loader in self._feeds:
            return
        feeds, snapshot = self._feeds | {loader: feed}, self._latest()
        declared = layout_of(feeds)
        if snapshot.layout:
            snapshot.layout.joined_by(declared)
        if retentions := [each.retention_seconds for each in feeds.values() if each.retention_seconds is not None]:
            check_expirable(snapshot)
            self._upkeep.retention_seconds = min(retentions)
        self._feeds, self._declared = feeds, declared
        if self._writing:
            self._writing.declared = declared
        if snapshot.layout and self._endless:
            # Rows grow old while none arrive.
            self._upkeep.nudge()

    def stage(self, loader: str, messages: list[Any]) -> list[Rejection]:
        rejections = []
        for batch in checked(messages, "table"):
            rows, refused = self._feeds[loader].admit(batch)
            rejections += refused
            if rows.num_rows or not refused:
                rejections += self._begun().add(rows, loader)
        return rejections

    def acquire_lock(self, seconds: float) -> None:
        self._lock_seconds = seconds
        with suppress(FileNotFoundError):
            self._take_lock(seconds)

    def stored_receipts(self, keys: Collection[str] | None = None) -> Mapping[str, str]:
        return self._stored.look_up(self._latest(), keys)

    def stored_state(self, name: str) -> Mapping[str, str]:
        # Without a folder there is no lock. `prepare` finds out if another run has stored a state by then.
        return self._stored_states.read(self._latest(), name) if self._lock_seconds is None else {}

    def stage_state(self, states: States) -> None:
        self._states = states

    def stage_refresh(self) -> None:
        self._is_refreshed = True

    def apply_staged(self) -> Iterable[Rejection]:
        return self._writing.catch_up(self._latest()) if self._writing else ()

    def prepare(self, receipts: Receipts) -> None:
        self._receipts = receipts
        if self._endless and not (receipts or self._states or (self._writing and self._writing.rows.total())):
            return
        if self._lock_seconds is not None:
            self._measure.folder.mkdir(parents=True, exist_ok=True)
            self._take_lock(self._lock_seconds)
            if self.stored_receipts(receipts) or (self._states and state_version(self._latest()) is not None):
                raise Unavailable("another run has just stored some of the same")
        self._draft = self._drafted()

    def commit(self) -> Iterable[Written]:
        try:
            while self._draft and not self._draft.publish():
                self._draft.discard()
                self._locked_snapshot = None
                self._draft = self._drafted()
        except Exception as error:
            raise NotCommitted(str(error)) from error
        draft, rows = self._draft, self._writing.rows if self._writing else {}
        if draft:
            sync(self._measure.log.folder)
        self.abort()
        if draft:
            self._upkeep.after_commit(draft.change)
        else:
            self._upkeep.nudge()
        return [Written(feed.title, rows.get(name, 0), name, self.identity()) for name, feed in self._feeds.items()]

    def abort(self) -> None:
        if self._draft:
            self._draft.discard()
        self._writing = self._draft = self._locked_snapshot = None
        self._states, self._is_refreshed = {}, False
        self._lock.close()
        with suppress(OSError):  # What stays goes when the run ends.
            self._scratch.clear()

    def close(self) -> None:
        self._upkeep.close()
        self._scratch.close()

    def _take_lock(self, seconds: float) -> None:
        self._lock.enter_context(self._measure.writing(seconds))
        self._lock_seconds, self._locked_snapshot = None, self._measure.log.latest()

    def _latest(self) -> Snapshot:
        """Under the lock only another tool can commit, which shows when the draft is published."""
        snapshot = self._locked_snapshot or self._measure.log.latest()
        # A key or a wider type may have a commit rewrite the whole measure.
        self.answers_within = _LEAST_SECONDS + snapshot.size // _BYTES_A_SECOND
        return snapshot

    def _begun(self) -> Writing:
        if self._writing is None:
            self._writing = Writing(self._measure, self._declared, self._scratch, endless=self._endless)
        return self._writing

    def _drafted(self) -> Draft | None:
        """None if the measure would stay as it is."""
        writing, snapshot = self._begun(), self._latest()
        if writing.catch_up(snapshot):
            raise Unavailable("another writer changed it meanwhile, so that some rows no longer fit")
        if self._states and state_version(snapshot) is None and not self._is_refreshed:
            writing.refuse_stored_rows()
        change = writing.change(replaces=self._is_refreshed)
        change = replace(change, receipts=self._receipts, stores_state=bool(self._states))
        if change.layout == snapshot.layout and not (change.added or change.receipts or self._states):
            return None
        if self._states:
            self._stored_states.write(snapshot, self._states, self._scratch, afresh=self._is_refreshed)
        return Draft(self._measure, snapshot, change, self._scratch)
