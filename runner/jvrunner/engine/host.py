"""The processors of one process. The same code runs in the caller, in a child process and in a Ray actor."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING

from jvrunner.channels.dealer import Dealer
from jvrunner.channels.inbox import BrokenChannel, Feed, Inbox
from jvrunner.diagnostics import Failure, InvalidPipeline
from jvrunner.engine.failures import failure_of
from jvrunner.engine.ledger import Ledger, Transaction
from jvrunner.engine.loading import load_class
from jvrunner.engine.processor import Processor
from jvrunner.engine.rejects import RejectsFile
from jvrunner.engine.settings import Settings
from jvrunner.engine.station import Station
from jvrunner.engine.summary import RunFailed, Tally, Written
from jvrunner.pipeline import Channel
from jvrunner.planning import MAIN, Plan, Route

if TYPE_CHECKING:
    from jvrunner.channels.http import Listener


class Host:
    """The coordinator calls `open`, then `run`, meanwhile the steps of each commit, and at last `close`."""

    def __init__(self, name: str, plan: Plan, settings: Settings) -> None:
        self._plan, self._settings, self._secrets = plan, settings, plan.pipeline.secrets
        self._ledger = Ledger(self._secrets)
        suffix = "" if name == MAIN else "-" + re.sub(r"[^\w-]+", "-", name).strip("-")
        rejects = RejectsFile(settings.rejects / f"{plan.pipeline.path.stem}-{settings.name}{suffix}.csv")
        self._stations = {
            copy.name: Station(copy, plan, settings, self._ledger, rejects)
            for copy in plan.copies.values()
            if copy.host == name
        }
        self._classes: dict[str, type[Processor]] = {}
        self._outbound: list[tuple[Route, Inbox]] = []
        self._listener: Listener | None = None
        self._running: asyncio.Task[None] | None = None

    async def open(self) -> dict[int, str]:
        """Load the classes and wire the ports. Returns the URL of each HTTP route that ends here."""
        self._load_classes()
        urls, outlets = {}, defaultdict[tuple[str, Channel], list[Feed]](list)
        for route in self._plan.routes:
            channel, streams = route.channel, self._plan.pipeline.streams[route.channel.producer]
            if consumer := self._stations.get(route.consumer):
                feed = consumer.readers.inboxes[channel.reader].feed(streams)
                if route.transport == "http":
                    urls[route.number] = await self._listen(route, feed)
            if route.producer in self._stations:
                if route.transport == "http":
                    self._outbound.append((route, inbox := Inbox()))
                    feed = inbox.feed(streams)
                outlets[route.producer, channel].append(feed)
        for (producer, channel), feeds in outlets.items():
            keys = self._plan.pipeline.steps[channel.consumer].placement.partition_by
            outlet = feeds[0] if len(feeds) == 1 else Dealer(feeds, keys)
            self._stations[producer].writers[channel.writer].outlets.append(outlet)
        return urls

    async def run(self, urls: Mapping[int, str]) -> None:
        """Returns when every processor has ended cleanly and all that they sent has arrived."""
        self._running = asyncio.current_task()
        try:
            async with asyncio.TaskGroup() as tasks:
                for route, inbox in self._outbound:
                    tasks.create_task(self._send(route, inbox, urls[route.number]))
                for name, station in self._stations.items():
                    tasks.create_task(station.run(self._classes[name]))
        except ExceptionGroup as group:
            raise min(group.exceptions, key=lambda error: getattr(error, "echo", False)) from None
        finally:
            self._running = None

    async def await_turn(self, source: str) -> bool:
        return await self._stations[source].turns.wanted()

    async def grant_turn(self, source: str) -> Transaction:
        return await self._stations[source].turns.grant()

    async def end_turn(self, source: str, recalled: list[frozenset[str]]) -> None:
        self._stations[source].turns.end(recalled)

    async def settle(self, transaction: Transaction) -> None:
        for station in self._stations.values():
            if transaction.covers(station.streams):
                await station.settled(transaction)

    async def final_tallies(self) -> dict[str, Tally]:
        """Unlike those that a remote host has at hand, these are up to date."""
        return self.tallies()

    async def recall(self, transaction: Transaction) -> list[frozenset[str]]:
        return await self._ledger.recall(transaction)

    async def prepare(self, transaction: Transaction) -> None:
        await self._ledger.prepare(transaction)

    async def commit(self, transaction: Transaction) -> list[Written]:
        return await self._ledger.commit(transaction)

    async def drain(self) -> None:
        """Ask the endless sources to end."""
        for station in self._stations.values():
            station.turns.stop.set()

    async def close(self) -> None:
        """Stop whatever still runs, and drop whatever is not committed."""
        if running := self._running:
            running.cancel()
            await asyncio.wait([running])
        for station in self._stations.values():
            for inbox in station.readers.inboxes.values():
                inbox.close()
        await self._ledger.close()
        if self._listener:
            await self._listener.close()

    def tallies(self) -> dict[str, Tally]:
        """Safe to call from any thread."""
        return {name: station.tally() for name, station in self._stations.items()}

    def _load_classes(self) -> None:
        faults = set()
        for name, station in self._stations.items():
            try:
                self._classes[name] = load_class(station.step, self._secrets)
            except InvalidPipeline as invalid:
                faults.update(invalid.diagnostics)
        if faults:
            raise InvalidPipeline(sorted(faults))

    async def _listen(self, route: Route, feed: Feed) -> str:
        from jvrunner.channels.http import Listener

        self._listener = self._listener or Listener(self._settings.address, self._settings.token)
        try:
            return await self._listener.add(route.number, feed, route.channel.port or 0)
        except Failure as error:
            raise RunFailed(f"{route.channel.location}: the channel into {route.consumer} {error}") from None

    async def _send(self, route: Route, inbox: Inbox, url: str) -> None:
        from jvrunner.channels.http import Sender

        try:
            await Sender(inbox, url, self._settings.token).run()
        except (BrokenChannel, Failure) as error:
            subject = f"the channel from {route.producer} to {route.consumer} broke"
            raise failure_of(error, subject, route.producer, Sender, self._secrets) from None
