"""Sources that send the record batches which a test has made."""

import asyncio
import os
import pickle
import signal
from dataclasses import dataclass
from multiprocessing.connection import Client
from pathlib import Path

import jvrunner


@dataclass
class Script(jvrunner.Processor):
    """Sends the pickled messages in a file. An exception is raised, a signal sent to itself, and a path awaited."""

    file: Path

    async def run(self):
        for each in pickle.loads(self.file.read_bytes()):
            if isinstance(each, Exception):
                raise each
            if isinstance(each, signal.Signals):
                os.kill(os.getpid(), each)
            elif isinstance(each, Path):
                self.file.with_suffix(".arrived").touch()
                while not each.exists():
                    await asyncio.sleep(0.001)
            else:
                await self.get_writer().send(each)


@dataclass
class Remote(jvrunner.Processor):
    """Makes a transaction of each request from the test, and answers with its review or its failure."""

    port: int

    async def run(self):
        with Client(("127.0.0.1", self.port)) as test:
            while request := await asyncio.to_thread(test.recv):
                try:
                    test.send(await (self.recall_receipts() if request == "recall" else self._transact(*request)))
                except jvrunner.TransactionFailed as failure:
                    test.send(failure)

    async def _transact(self, batches, notes):
        async with self.transaction(notes) as transaction:
            for batch in batches:
                await self.get_writer().send(batch)
            review = await transaction.review()
            transaction.receipts.update(notes)
        return review
