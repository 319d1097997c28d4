"""Joins the ports of one host's processors to each other, and by HTTP to those on other hosts."""

from collections import defaultdict
from collections.abc import Coroutine, Mapping
from typing import TYPE_CHECKING, Any

from jvrunner.channels.inbox import BrokenChannel, Feed, Inbox
from jvrunner.channels.partitioner import Partitioner
from jvrunner.diagnostics import Failure
from jvrunner.engine.context import Context
from jvrunner.engine.failures import failure_of
from jvrunner.engine.settings import Settings
from jvrunner.engine.summary import RunFailed
from jvrunner.pipeline import Channel
from jvrunner.planning import Plan, Route

if TYPE_CHECKING:
    from jvrunner.channels.http import Listener


class Wiring:
    def __init__(self, plan: Plan, settings: Settings, contexts: Mapping[str, Context]) -> None:
        self._plan, self._settings, self._contexts = plan, settings, contexts
        self._outbound: list[tuple[Route, Inbox]] = []
        self._listener: Listener | None = None
        self.failure: RunFailed | None = None

    async def connect(self) -> dict[int, str]:
        """Returns the URL of each HTTP route that ends here."""
        pipeline = self._plan.pipeline
        urls: dict[int, str] = {}
        outlets: defaultdict[tuple[str, Channel], list[Feed]] = defaultdict(list)
        for route in self._plan.routes:
            channel = route.channel
            streams = pipeline.streams[channel.producer]
            if consumer := self._contexts.get(route.consumer):
                feed = consumer.readers.inboxes[channel.reader].feed(streams)
                if route.transport == "http":
                    urls[route.number] = await self._listen(route, feed)
            if route.producer in self._contexts:
                if route.transport == "http":
                    inbox = Inbox()
                    self._outbound.append((route, inbox))
                    feed = inbox.feed(streams)
                outlets[route.producer, channel].append(feed)
        for (producer, channel), feeds in outlets.items():
            keys = pipeline.steps[channel.consumer].placement.partition_by
            outlet = feeds[0] if len(feeds) == 1 else Partitioner(feeds, keys)
            self._contexts[producer].outboxes[channel.writer].connect(outlet, channel.carries)
        for context in self._contexts.values():
            if context.readers.streams:
                for inbox in context.readers.finite:
                    inbox.record()
        return urls

    def senders(self, urls: Mapping[int, str]) -> list[Coroutine[Any, Any, None]]:
        return [self._send(route, inbox, urls[route.number]) for route, inbox in self._outbound]

    async def close(self) -> None:
        if self._listener:
            await self._listener.close()

    async def _listen(self, route: Route, feed: Feed) -> str:
        from jvrunner.channels.http import Listener

        self._listener = self._listener or Listener(self._settings.address, self._settings.token)
        try:
            return await self._listener.add(route.number, feed, route.channel.port or 0)
        except Failure as error:
            raise RunFailed(f"{route.channel.location}: the channel into {route.consumer} {error}") from None

    async def _send(self, route: Route, inbox: Inbox, url: str) -> None:
        from jvrunner.channels.http import Sender

        def worded(error: Exception) -> RunFailed:
            subject = f"the channel from {route.producer} to {route.consumer} broke"
            return failure_of(error, subject, route.producer, self._plan.pipeline.secrets, in_plugin=False)

        def record(error: Exception) -> None:
            self.failure = self.failure or worded(error)

        try:
            await Sender(inbox, url, self._settings.token).run(on_error=record)
        except (BrokenChannel, Failure) as error:
            raise worded(error) from None
