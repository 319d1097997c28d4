"""jvm:HttpSource."""

import asyncio
import logging
from dataclasses import dataclass

from aiohttp import web

from jvrunner import Processor
from jvrunner.formats.reading import TableReading
from jvrunner.schema import RowType
from jvrunner.web import serving
from jvrunner_processors.streams.backlog import Backlog, Delivery
from jvrunner_processors.streams.intake import Intake
from jvrunner_processors.streams.receipts import Receipts


@dataclass
class HttpSource(Processor):
    port: int
    address: str
    token: str | None
    columns: RowType | None
    most_megabytes: int
    delimiter: str | None
    null_values: list[str] | None
    decimal_mark: str | None
    date_format: str | None

    async def run(self) -> None:
        reading = TableReading(
            self.columns if self.columns and self.columns.columns else None,
            delimiter=self.delimiter,
            null_values=self.null_values,
            decimal_mark=self.decimal_mark,
            date_format=self.date_format,
            events=True,
        )
        backlog = Backlog(await asyncio.to_thread(Receipts, list(map(frozenset, await self.recall_receipts()))))
        intake = Intake(reading, backlog, self.most_megabytes * 2**20)
        routes = [web.post("/", intake.receive), web.get("/health", _health)]
        async with serving(routes, self.port, self.address, self.token) as url:
            logging.getLogger("jvrunner").info("%s takes rows by POST to %s", self.get_name(), url)
            self.cite(url)
            stopping = asyncio.create_task(self.get_stop().wait())
            stopping.add_done_callback(lambda _: backlog.close())
            try:
                while deliveries := await backlog.take():
                    await self._commit(deliveries)
                    backlog.confirm()
            finally:
                stopping.cancel()
                backlog.abandon()

    async def _commit(self, deliveries: list[Delivery]) -> None:
        async with self.transaction([str(each.receipt) for each in deliveries if each.receipt]):
            for rejection in (rejection for each in deliveries for rejection in each.rejections):
                await self.reject(rejection.rows, rejection.reason, column=rejection.column, value=rejection.value)
            await self.get_writer().send_many([batch for each in deliveries for batch in each.batches])


async def _health(_: web.Request) -> web.Response:
    return web.json_response({"status": "ok"})
