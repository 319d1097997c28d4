"""Sends and inspects messages that JSON has no type for. A test pickles them, so they reach a host unaltered."""

import pickle
from pathlib import Path

import jvrunner


class Unpickle(jvrunner.Processor):
    async def run(self):
        messages = pickle.loads(Path("messages.pickle").read_bytes())
        await self.get_writer().send(messages[0])
        await self.get_writer().send_many(messages[1:])


class Represent(jvrunner.Processor):
    async def run(self):
        async for message in self.get_reader():
            await self.get_writer().send(repr(message.to_pylist() if jvrunner.is_batch(message) else message))


class Groups(jvrunner.Processor):
    """Sends the "group" of all that this replica got."""

    async def run(self):
        await self.get_writer().send([message["group"] async for message in self.get_reader()])


class Echo(jvrunner.Processor):
    async def run(self):
        async for message in self.get_reader():
            await self.get_writer().send(message)
