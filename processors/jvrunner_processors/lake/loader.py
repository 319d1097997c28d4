"""jvm:DataLakeLoader."""

from dataclasses import dataclass
from pathlib import Path

from jvrunner import Processor, shown_path
from jvrunner_processors.lake.feed import Feed
from jvrunner_processors.lake.store.layout import Layout
from jvrunner_processors.lake.store.measure import folder_of
from jvrunner_processors.lake.target import MeasureTarget


@dataclass
class DataLakeLoader(Processor):
    lake: Path
    measure: str
    time: str
    dimensions: list[str] | None
    key: list[str] | None
    retention: float | None

    async def run(self) -> None:
        name, title = self.get_name(), f'measure "{self.measure}" in {shown_path(self.lake)}'
        layout = Layout.declared(self.time, self.dimensions or (), self.key or ())
        folder = folder_of(self.lake, self.measure)
        target = self.enlist(MeasureTarget, folder, self.is_endless())
        await target.call(target.register, name, Feed(title, layout, self.retention, endless=self.is_endless()))
        async for messages in self.get_reader().batches():
            for each in await target.call(target.stage, name, messages):
                await self.reject(each.rows, each.reason, column=each.column, value=each.value)
