"""jvm:DataLakeLoader."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from jvrunner import Processor, Rejection, Target, Written, shown_path
from jvrunner.formats.sheets import checked
from jvrunner_processors.lake.admission import Admission
from jvrunner_processors.lake.store import receipts
from jvrunner_processors.lake.store.columns import TIME, storable
from jvrunner_processors.lake.store.disk import Scratch
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.measure import Measure
from jvrunner_processors.lake.store.upkeep import Upkeep
from jvrunner_processors.lake.store.writing import Writing


@dataclass
class DataLakeLoader(Processor):
    lake: Path
    measure: str
    time: str
    dimensions: list[str] | None
    key: list[str] | None
    retention: float | None

    async def run(self) -> None:
        dimensions, key = (tuple(dict.fromkeys(names or ())) for names in (self.dimensions, self.key))
        layout = Layout(pa.schema({self.time: TIME}), self.time, dimensions, key)
        target = self.enlist(MeasureTarget, self.lake, self.measure, layout, self.retention)
        admission = Admission(layout, self.retention, endless=self.is_endless())

        def stage(messages: list[Any]) -> list[Rejection]:
            rejections = []
            for batch in checked(messages, "table"):
                *refused, rows = admission.split(batch)
                rejections += refused
                target.add(rows)
            return rejections

        await target.call(target.open, self.is_endless())
        async for messages in self.get_reader().batches():
            for each in await target.call(stage, messages):
                await self.reject(each.rows, each.reason, column=each.column, value=each.value)


class MeasureTarget(Target):
    """No lock is held from `prepare` to `commit`, so any number of runs may load any measures in any order."""

    takes_streams = True
    keeps_receipts = True

    def __init__(self, lake: Path, name: str, layout: Layout, retention_seconds: float | None) -> None:
        self._measure, self._layout = Measure(lake, name), layout
        self._upkeep = Upkeep(self._measure, retention_seconds)
        self._scratch: Scratch | None = None
        self._writing: Writing | None = None
        self._receipts: Collection[str] = ()

    def __str__(self) -> str:
        return f'measure "{self._measure.name}" in {shown_path(self._measure.folder.parent)}'

    def open(self, endless: bool) -> None:
        """A conflict with the measure as it is shows now, and not only when the first rows have been sent."""
        if stored := self._measure.log.latest().layout:
            stored.joined_by(self._layout)
            if endless:
                # Rows grow old while none arrive.
                self._begun()
                self._upkeep.nudge()

    def add(self, batch: pa.RecordBatch) -> None:
        self._begun().add(storable(batch))

    def prepare(self, receipts: Collection[str]) -> None:
        self._receipts, writing = receipts, self._begun()
        writing.stage()
        with self._measure.reading() as snapshot:
            writing.change_to(snapshot, receipts)

    def commit(self) -> Iterable[Written]:
        writing = self._begun()
        self._measure.commit(lambda latest: writing.change_to(latest, self._receipts), writing.scratch)
        self._upkeep.nudge()
        self.abort()
        return [Written(str(self), writing.rows, address=self._measure.folder.as_uri())]

    def abort(self) -> None:
        self._writing = None
        if self._scratch:
            self._scratch.clear()

    def stored_receipts(self, keys: Collection[str] | None = None) -> Mapping[str, str]:
        return {key: "" for key in receipts.recall(self._measure) if keys is None or key in keys}

    def close(self) -> None:
        self._upkeep.close()
        if self._scratch:
            self._scratch.close()

    def _begun(self) -> Writing:
        self._scratch = self._scratch or self._measure.scratch()
        self._writing = self._writing or Writing(self._layout, self._scratch)
        return self._writing
