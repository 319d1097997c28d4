"""Commits what an endless source of RDF-Connect's writes. It knows no transactions, so they are cut by time."""

import asyncio
from collections.abc import Mapping
from itertools import groupby

from jvrunner import Fatal, Processor, TransactionFailed, counted, rest
from jvrunner_processors.rdf_connect.outputs import Output, as_text, whole
from jvrunner_processors.rdf_connect.ports import Outlet
from jvrunner_processors.rdf_connect.waiting import Waiting

_GATHERING_SECONDS = 0.2
_RETRY_SECONDS = 1

Messages = list[tuple[Output, bytes]]


class Committing(Waiting):
    """Messages are kept until they are stored, since the source will not write them again."""

    def __init__(self, source: Processor, outputs: Mapping[Outlet, Output]) -> None:
        super().__init__()
        self._source, self._outputs = source, outputs
        self._gathered: Messages = []
        self._has_ended = False

    async def run(self) -> None:
        """Returns once the source has closed its writers, or the run is asked to stop."""
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._gather_all()), group.create_task(self._end_at_stop())]
            is_last = False
            while not is_last:
                for outlet in self._outputs:
                    outlet.resume()
                await self.until(lambda: self._gathered or self._has_ended)
                await rest(_GATHERING_SECONDS, self._source.get_stop())
                is_last = self._has_ended
                for outlet in self._outputs:
                    await outlet.pause()
                messages, self._gathered = self._gathered, []
                if messages:
                    await self._store(messages)
            for task in tasks:
                task.cancel()

    async def _gather_all(self) -> None:
        async with asyncio.TaskGroup() as group:
            for outlet, output in self._outputs.items():
                group.create_task(self._gather(outlet, output))
        self._end()

    async def _gather(self, outlet: Outlet, output: Output) -> None:
        async for arrival in outlet:
            messages = arrival if isinstance(arrival, list) else [await whole(arrival)]
            self._gathered += [(output, data) for data in messages]
            self.notify()

    async def _end_at_stop(self) -> None:
        await self._source.get_stop().wait()
        self._end()

    def _end(self) -> None:
        self._has_ended = True
        self.notify()

    async def _store(self, messages: Messages) -> None:
        """Waits for a target that is away. A transaction that is refused is halved until the bad message is found."""
        source = self._source
        while failure := await self._try(messages):
            if failure.maybe_stored:
                raise Fatal(f"only some targets may have its last {counted(len(messages), 'message')}: {failure}")
            if failure.unavailable and not source.get_stop().is_set():
                await rest(_RETRY_SECONDS, source.get_stop())
            elif not failure.unavailable and len(messages) > 1:
                await self._store(messages[: len(messages) // 2])
                await self._store(messages[len(messages) // 2 :])
                return
            elif failure.bad_input:
                async with source.transaction():
                    await source.reject(as_text(messages[0][1]), str(failure))
                return
            else:
                raise Fatal(f"what it has written since the last commit could not be stored: {failure}")

    async def _try(self, messages: Messages) -> TransactionFailed | None:
        try:
            async with self._source.transaction(combined=len(messages) > 1):
                for output, group in groupby(messages, lambda each: each[0]):
                    await output.send([data for _, data in group])
        except TransactionFailed as failure:
            return failure
        return None
