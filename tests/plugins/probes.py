"""Processors that do what a test writes into the pipeline, as Python."""

import importlib
import textwrap
from dataclasses import dataclass
from pathlib import Path

import jvrunner
from jvrunner.formats.lines import as_lines

MODULES = {"pa": "pyarrow", **{name: name for name in ("asyncio", "datetime", "jvrunner", "os", "signal", "time")}}


def names(code):
    return {"Path": Path} | {name: importlib.import_module(m) for name, m in MODULES.items() if f"{name}." in code}


@dataclass
class Emit(jvrunner.Processor):
    """Sends what an expression yields."""

    code: str

    async def run(self):
        for message in eval(self.code, names(self.code)):
            await self.get_writer().send(message)


@dataclass
class Map(jvrunner.Processor):
    """Sends the value of an expression over each message `x`."""

    code: str

    async def run(self):
        function = eval(f"lambda x: {self.code}", names(self.code))
        async for message in self.get_reader():
            await self.get_writer().send(function(message))


@dataclass
class Script(jvrunner.Processor):
    """Has the code as its `run`."""

    code: str

    async def run(self):
        scope = names(self.code)
        exec(f"async def run(self):\n{textwrap.indent(textwrap.dedent(self.code), ' ')}", scope)
        await scope["run"](self)


@dataclass
class Collect(jvrunner.Processor):
    """A loader of JSON Lines."""

    file: Path

    async def run(self):
        target = self.enlist(jvrunner.StagedFile, self.file)
        async for messages in self.get_reader().batches():
            await target.call(lambda m=messages: target.stream.write(as_lines(m, bare_text=False)))
            target.count += len(messages)
