"""For RDF-Connect's runner. actors.mjs has much the same acts."""

import asyncio
import hashlib
import json
import logging
import os
import signal
import sys
import threading
from pathlib import Path

from rdfc_runner import Processor


class Producers:
    async def count(self):
        for n in range(self.count):
            await self.output.string(str(n))

    async def countAtOnce(self):
        await asyncio.gather(*(self.output.string(str(n)) for n in range(self.count)))

    async def say(self):
        for message in json.loads(self.text):
            await self.output.string(message)

    async def allBytes(self):
        await self.output.buffer(bytes(range(256)))
        await self.output.string("\ufeffé\r\n")
        await self.output.string("")

    async def stream(self):
        async def chunks():
            for _ in range(self.count):
                yield self.text.encode() * 2**16

        await self.output.string(self.text)
        await self.output.stream(chunks())
        await self.output.string(self.text)

    async def showArguments(self):
        values = [self.count, self.settings.count, self.settings.flag]
        await self.output.string(json.dumps(values, separators=(",", ":")))

    async def talk(self):
        logging.getLogger("rdfc.Actor").info("informs of %s", self.text)
        logging.getLogger("rdfc.Actor").error("has handled %s", self.text)
        print("prints", self.text)
        print("complains of", self.text, file=sys.stderr)

    async def linger(self):
        child = await asyncio.create_subprocess_exec("sleep", "600")
        Path("more-pids").write_text(f"{os.getpid()} {child.pid}")
        await child.wait()

    async def throwInProduce(self):
        await self.output.string("first")
        await self.output.close()
        raise ValueError("boom")


class Transformers:
    async def echo(self):
        async for message in self.input.anys():
            await self.output.any(message)

    async def echoLate(self):
        await asyncio.sleep(0.05)
        async for message in self.input.strings():
            await self.output.string(message)

    async def bracket(self):
        async for message in self.input.strings():
            await self.output.string(f"[{message}]")

    async def digest(self):
        async for chunks in self.input.streams():
            await asyncio.sleep(0.02)
            digest = hashlib.md5()
            async for chunk in chunks:
                digest.update(chunk)
            await self.output.string(digest.hexdigest())

    async def measure(self):
        async for data in self.input.buffers():
            await self.output.string(str(len(data)))

    async def head(self):
        async for message in self.input.strings():
            await self.output.string(message)
            break

    async def behead(self):
        async for _ in self.input.strings():
            break
        async for message in self.input.strings():
            await self.output.string(message)

    async def twice(self):
        await asyncio.gather(Transformers.echo(self), Transformers.bracket(self))

    async def throwAtOnce(self):
        raise ValueError("boom")

    async def throwAtMessage(self):
        async for _ in self.input.strings():
            raise ValueError("boom")

    async def throwAtBoom(self):
        try:
            async for message in self.input.strings():
                if "boom" in message:
                    raise ValueError("boom")
                await self.output.string(message)
        except ValueError:
            await asyncio.sleep(0.3)  # Time enough for a commit that should not be.
            raise

    async def throwAtEnd(self):
        await Transformers.echo(self)
        await self.output.close()
        raise ValueError("boom")

    async def throwInKeptTask(self):
        self.task = asyncio.create_task(Transformers.throwAtOnce(self))
        await Transformers.echo(self)

    async def throwInThread(self):
        thread = threading.Thread(target=int, args=["boom"])
        thread.start()
        thread.join()
        await Transformers.echo(self)

    async def exit(self):
        async for _ in self.input.strings():
            os._exit(0)

    async def die(self):
        async for _ in self.input.strings():
            os.kill(os.getpid(), signal.SIGKILL)


class Actor(Processor):
    async def init(self):
        if self.act == "throwInInit":
            raise ValueError("boom")
        if self.act == "closeInInit":
            await self.output.close()

    async def transform(self):
        if self.act == "inBackground":
            self.task = asyncio.create_task(self.perform(Transformers.echoLate))
        elif self.act == "throwInBackground":
            self.task = asyncio.create_task(self.perform(Transformers.throwAtMessage))
        elif self.act == "leaveOpen":
            await Transformers.echo(self.args)
        else:
            await self.perform(getattr(Transformers, self.act, None))

    async def produce(self):
        await self.perform(getattr(Producers, self.act, None))

    async def perform(self, act):
        if act:
            await act(self.args)
            if self.args.output:
                await self.args.output.close()
