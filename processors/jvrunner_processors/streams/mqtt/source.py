"""Stores what a broker sends, and acknowledges each message once it is committed."""

import asyncio
import hashlib
import json
import logging
import ssl
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jvrunner import Failure, Processor, Rejection, TransactionFailed, Unavailable, quoted, rest
from jvrunner_processors.streams.bodies import BodyProperties
from jvrunner_processors.streams.mqtt.checks import Broker
from jvrunner_processors.streams.mqtt.connection import Connection, Session
from jvrunner_processors.streams.mqtt.inbox import Inbox, Message
from jvrunner_processors.streams.mqtt.payloads import Payloads, rejection

PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 30
_LEAVING_SECONDS = 5
_log = logging.getLogger("jvrunner")


class _Stopped(Exception):
    """The run is to end while a target is away, so the broker keeps the messages."""


@dataclass
class MqttSource(BodyProperties, Processor):
    broker: Broker
    topics: list[str]
    topic_column: str | None
    client_id: str | None
    username: str | None
    password: str | None
    ca_file: Path | None
    certificate_file: Path | None
    key_file: Path | None

    async def run(self) -> None:
        self._inbox = Inbox()
        self._payloads = Payloads(self.reading(), self.topic_column)
        self._connection: Connection | None = None
        self._has_subscribed, self._problem = False, ""
        session = await self._session()
        self.cite(self.broker.url)
        listening = asyncio.create_task(self._listen(session))
        stopping = asyncio.create_task(self.get_stop().wait())
        try:
            for task in (listening, stopping):
                task.add_done_callback(lambda _: self._inbox.wakes_source.set())
            with suppress(_Stopped):
                while not (listening.done() or stopping.done()):
                    await self._inbox.wakes_source.wait()
                    await self._store_waiting()
                await self._store_waiting()
            if self._connection and self._connection.is_open:
                self._connection.leave()
                await asyncio.wait([listening], timeout=_LEAVING_SECONDS)
            if listening.done():
                listening.result()
        finally:
            listening.cancel()
            stopping.cancel()
            await asyncio.wait([listening, stopping])

    async def _session(self) -> Session:
        """Two clients of one session take each other's messages, so no preview or copy of the file gets ours."""
        identity = f"{self.get_pipeline_file().parent.resolve()} {self.get_identity('topics')}"
        if self.is_dry_run():
            self.client_id, identity = None, uuid.uuid4().hex
        self._client_id = self.client_id or f"jvrunner{hashlib.sha256(ascii(identity).encode()).hexdigest()[:15]}"
        former = await self._former_topics() if self.client_id else []
        tls = await asyncio.to_thread(self._tls) if self.broker.has_tls else None
        is_kept = not self.is_dry_run()
        return Session(self.broker, self._client_id, is_kept, self.topics, former, tls, self.username, self.password)

    async def _former_topics(self) -> list[str]:
        """A broker does not tell what a session is subscribed to, so each receipt notes that."""
        try:
            recalled = await self.recall_receipts()
        except TransactionFailed:
            return []
        ours = self._receipt_prefix()
        notes = {note for receipts in recalled for key, note in receipts.items() if key.startswith(ours)}
        return sorted({topic for note in notes for topic in json.loads(note)}.difference(self.topics))

    def _receipt_prefix(self) -> str:
        return f"mqtt {hashlib.sha256(self._client_id.encode()).hexdigest()[:16]} "

    async def _listen(self, session: Session) -> None:
        """Only a broker that turns us away from the start ends the run."""
        while not self.get_stop().is_set():
            self._connection = Connection(session, self._inbox, self._subscribed)
            try:
                await self._connection.serve()
            except Failure as failure:
                if not (self._has_subscribed or isinstance(failure, Unavailable)):
                    raise Failure(f"{self.broker.url}: {failure}") from None
                if str(failure) != self._problem:
                    self._problem = str(failure)
                    _log.warning("%s: %s: %s; it will try again", self.get_name(), self.broker.url, failure)
            self._connection = None
            await rest(PAUSE_SECONDS, self.get_stop())

    def _subscribed(self, is_resumed: bool) -> None:
        if self._has_subscribed and not is_resumed:
            _log.warning("%s: the broker has lost its session, and any messages that waited in it", self.get_name())
        session = f"{'its' if is_resumed else 'the new'} session {self._client_id}"
        _log.info("%s is subscribed to %s at %s, in %s", self.get_name(), quoted(self.topics), self.broker.url, session)
        self._has_subscribed, self._problem = True, ""

    async def _store_waiting(self) -> None:
        messages = self._inbox.take()
        if new := [message for message in messages if not message.is_repeat]:
            await self._store(new)
        self._inbox.note_stored(messages)

    async def _store(self, messages: list[Message]) -> None:
        """Where a processor fails on them, their halves are tried, so that a bad message costs only itself."""
        items = await asyncio.to_thread(self._payloads.read, messages)
        failure = await self._commit(items, combined=len(messages) > 1)
        if failure and len(messages) > 1:
            await self._store(messages[: len(messages) // 2])
            await self._store(messages[len(messages) // 2 :])
        elif failure:
            await self._commit([rejection(messages[0], str(failure))], combined=False)

    async def _commit(self, items: list[Any], *, combined: bool) -> TransactionFailed | None:
        """Waits for as long as a target fails. The receipt keeps one that has the rows from taking them again."""
        receipt, pause = self._receipt_prefix() + uuid.uuid4().hex, PAUSE_SECONDS
        while True:
            try:
                async with self.transaction([receipt], combined=combined) as transaction:
                    await self._send(items)
                    transaction.receipts[receipt] = json.dumps(self.topics)
                return None
            except TransactionFailed as failure:
                if not (failure.unavailable or failure.in_target or failure.maybe_stored):
                    return failure
                pause = PAUSE_SECONDS if failure.unavailable else min(2 * pause, _LONGEST_PAUSE_SECONDS)
            if not self.get_writer("rejected").wired:
                # The file of rejects has these already.
                items = [item for item in items if not isinstance(item, Rejection)]
            await rest(pause, self.get_stop())
            if self.get_stop().is_set():
                raise _Stopped

    async def _send(self, items: list[Any]) -> None:
        for item in items:
            if isinstance(item, Rejection):
                await self.reject(item.rows, item.reason, column=item.column, value=item.value)
            else:
                await self.get_writer().send(item)

    def _tls(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.certificate_file:
                context.load_cert_chain(self.certificate_file, self.key_file, password="")
        except OSError as error:
            raise Failure(f"cannot use its jvm:caFile, jvm:certificateFile or jvm:keyFile: {error}") from None
        return context
