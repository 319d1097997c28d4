"""Our side of the conversation with one runner."""

import asyncio
import json
from collections.abc import Iterator
from itertools import count
from typing import Any

from jvrunner import quoted
from jvrunner_processors.rdf_connect.console import Console
from jvrunner_processors.rdf_connect.grpc import Call
from jvrunner_processors.rdf_connect.launching import is_wrapped
from jvrunner_processors.rdf_connect.model import Instance, Runner
from jvrunner_processors.rdf_connect.ports import Inlet, Outlet
from jvrunner_processors.rdf_connect.protocol import Empty, FromRunner, Log, StreamControl, StreamPart, ToRunner
from jvrunner_processors.rdf_connect.waiting import Waiting

_REPORT = b"\0jvrunner "
"""Begins a line of the log that is a wrapper's report to us."""
_WRAPPED_WINDOW = 256
_READ_ON = "if it has no use for the rest, let its loop run to the end all the same"


class Member(Waiting):
    """A processor in a runner."""

    def __init__(self, name: str, instance: Instance, introduction: dict[str, str]) -> None:
        super().__init__()
        self.name, self.instance, self.introduction = name, instance, introduction
        self.inlets: dict[str, Inlet] = {}
        self.outlets: dict[str, Outlet] = {}
        self.is_initialized = self.is_finished = self.has_left = False
        self.is_abandoned = False
        """Whether we have stopped listening before it was finished."""
        self.failure = ""

    async def initialized(self) -> None:
        await self.until(lambda: self.is_initialized)

    async def finished(self) -> None:
        await self.until(lambda: self.is_finished)

    def loose_ends(self) -> Iterator[str]:
        if not self.is_initialized:
            yield "it was initialized"
        if unread := [port for port, inlet in self.inlets.items() if not (inlet.is_closed or inlet.is_cancelled)]:
            yield f"it had read all of {quoted(unread)}"
        if unclosed := [port for port, outlet in self.outlets.items() if not outlet.is_closed]:
            yield f"it had closed {quoted(unclosed)}"


class Session(Waiting):
    def __init__(self, runner: Runner, console: Console) -> None:
        super().__init__()
        self._runner, self._console = runner, console
        self.members: dict[str, Member] = {}
        self.call: Call | None = None
        self.has_started = self.has_ended = False
        self.failure = ""
        """One that no processor is left to raise."""
        self._readers: dict[str, tuple[Member, Inlet]] = {}
        self._writers: dict[str, tuple[Member, Outlet]] = {}
        self._numbers = count()

    def add(self, member: Member) -> None:
        self.members[member.instance.iri] = member
        for port, channel in member.instance.readers.items():
            member.inlets[port] = inlet = Inlet(channel, self._tell, self._numbers)
            self._readers[channel] = member, inlet
        for port, channel in member.instance.writers.items():
            member.outlets[port] = outlet = Outlet(channel, self._tell)
            self._writers[channel] = member, outlet

    def fail(self, member: Member, reason: str) -> None:
        if member.is_abandoned:
            return
        if member.has_left:
            self.fail_all(f"{member.name} had ended, and then {reason}")
        member.failure = member.failure or reason
        member.notify()

    def fail_all(self, reason: str) -> None:
        self.failure = self.failure or reason
        for member in self.members.values():
            if not member.has_left:
                self.fail(member, reason)

    async def serve(self, call: Call) -> None:
        if call.method == "connect":
            await self._converse(call)
        elif call.method == "logStream":
            async for data in call:
                self._on_log(Log.FromString(data))
            call.send(Empty())
            call.finish()
        elif (first := await anext(call, None)) is None:
            return
        elif call.method == "sendStreamMessage":
            stream = StreamPart.FromString(first).id
            self._on_message(stream.channel, stream.number, call)
        elif call.method == "receiveStreamMessage":
            for _, inlet in self._readers.values():
                inlet.offer_stream(StreamControl.FromString(first).number, call)

    async def _converse(self, call: Call) -> None:
        await anext(call, None)  # It says who it is, but only one runner has this socket.
        self.call = call
        self.notify()
        starting = asyncio.create_task(self._start())
        try:
            async for data in call:
                self._on_news(FromRunner.FromString(data))
        finally:
            starting.cancel()
        call.finish()
        self.has_ended = True
        self.notify()

    async def _start(self) -> None:
        self._tell(ToRunner(pipeline=self._runner.pipeline))
        # One by one, so that it is known which of them a runner dies of.
        for member in self.members.values():
            self._tell(ToRunner(processor=member.introduction))
            await member.initialized()
        self._tell(ToRunner(start={}))
        self.has_started = True
        self.notify()

    def _tell(self, message: Any) -> None:
        if self.call and not self.has_ended:
            self.call.send(message)

    def _on_news(self, news: Any) -> None:
        if news.HasField("message"):
            self._on_message(news.message.channel, news.message.number, news.message.data)
        elif news.HasField("processed") and news.processed.channel in self._readers:
            member, inlet = self._readers[news.processed.channel]
            if news.processed.error:
                self.fail(member, f"it could not handle a message: {news.processed.error}")
            else:
                inlet.on_processed(news.processed.number)
        elif news.HasField("close"):
            self._on_close(news.close.channel)
        elif news.HasField("initialized") and news.initialized.uri in self.members:
            member = self.members[news.initialized.uri]
            if news.initialized.HasField("error"):
                self.fail(member, f"in init: {news.initialized.error.cause}")
            else:
                member.is_initialized = True
                member.notify()

    def _on_message(self, channel: str, number: int, content: bytes | Call) -> None:
        if channel not in self._writers:
            self.fail_all(f"{self._runner.name} wrote to <{channel}>, which is no writer of its processors")
            return
        member, outlet = self._writers[channel]
        if outlet.is_closed:
            self.fail(member, "it wrote to a writer that was closed")
        else:
            outlet.on_message(number, content)

    def _on_close(self, channel: str) -> None:
        """A writer is done or, in newer runners, a reader wants no more."""
        if channel in self._writers:
            self._writers[channel][1].on_close()
        elif channel in self._readers:
            self._readers[channel][1].on_cancelled()

    def _on_log(self, line: Any) -> None:
        if is_wrapped(self._runner) and line.text.startswith(_REPORT):
            self._on_report(json.loads(line.text.removeprefix(_REPORT)))
            return
        # JavaScript names the processor first. Python names the runner, and then the parts of the logger's name.
        first, *rest = line.entities or [""]
        source = self.members[first].name if first in self.members else ".".join(rest)
        self._console.log(None if source in ("", "cli") else source, line.level, line.text.decode(errors="replace"))

    def _on_report(self, report: dict[str, str]) -> None:
        member = self.members[report["iri"]]
        if report["event"] == "loaded":
            for inlet in member.inlets.values():
                inlet.largest_window = _WRAPPED_WINDOW
        elif report["event"] == "warning":
            self._console.log(member.name, "warn", report["text"])
        elif report["event"] == "cancelled":
            self._readers[report["text"]][1].on_cancelled()
        elif report["event"] == "unread":
            ports = [port for port, channel in member.instance.readers.items() if channel == report["text"]]
            self.fail(member, f"it has ended without reading all of {quoted(ports)}\n  {_READ_ON}")
        elif report["event"] == "failed":
            self.fail(member, report["text"])
        elif report["event"] == "finished":
            member.is_finished = True
            member.notify()
