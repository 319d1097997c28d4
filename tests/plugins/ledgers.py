"""Processors for tests of commits. A message is a number, or a word that makes one of them misbehave."""

import asyncio
import json
import threading
from dataclasses import dataclass
from pathlib import Path

import jvrunner


@dataclass
class Source(jvrunner.Processor):
    """Sends each list in `sends` as a transaction, and writes down how each has ended."""

    sends: str
    holds_until: Path | None

    async def run(self):
        for messages in json.loads(self.sends):
            outcome = await self._send(messages)
            with Path(f"{self.get_name()}.answers").open("a") as answers:
                print(outcome, file=answers)

    async def _send(self, messages):
        try:
            async with self.transaction() as transaction:
                await self.get_writer().send_many(messages)
                while self.holds_until and not self.holds_until.exists():
                    await asyncio.sleep(0.01)
                review = await transaction.review()
        except jvrunner.TransactionFailed as failure:
            flags = [flag for flag in ("unavailable", "bad_input", "maybe_stored") if getattr(failure, flag)]
            if failure.unavailable:
                await self._wait_for_targets()
            return " ".join(["failed", *flags])
        if review.is_skipped:
            return "skipped"
        rejected = sum(map(len, review.rejections))
        return f"stored but {rejected}" if rejected else "stored"

    async def _wait_for_targets(self):
        while True:
            try:
                return await self.recall_receipts()
            except jvrunner.TransactionFailed:
                await asyncio.sleep(0.01)


class Picky(jvrunner.Processor):
    """Rejects negative numbers."""

    async def run(self):
        async for message in self.get_reader():
            if message == "refuse":
                raise jvrunner.Failure("it is refused")
            if message == "crash":
                raise KeyError(message)
            if message == "give up":
                raise jvrunner.Fatal("it has given up")
            if isinstance(message, int) and message < 0:
                await self.reject(message, "is negative")
            else:
                await self.get_writer().send(message)


class Distinct(jvrunner.Processor):
    async def run(self):
        self.committed, self.pending, self.last = set(), set(), set()
        async for message in self.get_reader():
            if message not in self.committed | self.pending:
                self.pending.add(message)
                await self.get_writer().send(message)

    async def flush(self):
        self.committed |= self.pending
        self.last, self.pending = self.pending, set()

    async def on_abort(self):
        self.committed -= self.last


class Summing(jvrunner.Processor):
    """Holds back all of a transaction, and fails only as that ends."""

    async def run(self):
        self.held = []
        async for message in self.get_reader():
            self.held.append(message)

    async def flush(self):
        if self.held:
            await self.get_writer().send(sum(self.held))
            self.held = []


class Offset(jvrunner.Processor):
    async def run(self):
        offset = sum([number async for number in self.get_reader("offset")])
        async for number in self.get_reader():
            await self.get_writer().send(number + offset)


class Prefixing(Picky):
    async def run(self):
        async for message in self.get_reader("first"):
            await self.get_writer().send(message)
        await super().run()


class Book(jvrunner.Target):
    """A file with a line for each message."""

    takes_streams = True
    answers_within = 0.5

    def __init__(self, path, replaces):
        self.path, self.replaces_rows = path, replaces
        self.lines = []
        self._thread, self._staging = "a name of its own", "and another"
        self.thawed = threading.Event()

    def __str__(self):
        return self.path.name

    def identity(self):
        return str(self.path.resolve())

    def on_start(self):
        if self.path.is_dir():
            raise jvrunner.Failure("it is a folder")

    def acquire_lock(self, seconds):
        with Path("locks").open("a") as locks:
            print(self, file=locks)

    def apply_staged(self):
        yield from (jvrunner.Rejection(line, "does not fit") for line in self.lines if line == "misfit")
        self.lines = [line for line in self.lines if line != "misfit"]

    def prepare(self, receipts):
        if f"{self} away" in self.lines:
            raise jvrunner.Unavailable("it is away")
        if "freeze" in self.lines:
            self.thawed.wait()

    def on_timeout(self):
        self.thawed.set()

    def commit(self):
        if f"{self} rolls back" in self.lines:
            raise jvrunner.NotCommitted("it has rolled back")
        if "hang up" in self.lines:
            raise ConnectionError("it has hung up")
        lines, self.lines = self.lines, []
        if lines:
            with self.path.open("w" if self.replaces_rows else "a") as file:
                file.writelines(f"{line}\n" for line in lines)
        return [jvrunner.Written(str(self), len(lines))]

    def abort(self):
        self.lines = []


@dataclass
class Loader(jvrunner.Processor):
    file: Path
    replaces: bool

    async def run(self):
        book = self.enlist(Book, self.file, self.replaces)
        async for messages in self.get_reader().batches():
            await book.call(lambda messages=messages: book.lines.extend(messages))
