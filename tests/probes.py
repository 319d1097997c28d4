"""Steps of a pipeline that do what a test's own Python says.

Each function returns Turtle for `chain`, or for `<name> a ... .`, with `more` as further properties:

    async def first(self):
        await self.get_writer().send(await anext(self.get_reader()))

    chain(emit([1, 2]), apply(lambda n: n * 2, 'jvm:host "far"'), script(first), "probe:Collect")

The code travels inside the Turtle, pickled by value with all that it refers to. So lambdas and closures work, in child
processes and on Ray too. A probe has copies of those things: it tells its test what it saw by a message or a file.
"""

import asyncio
import base64
import sys
from pathlib import Path

import cloudpickle

_TESTS = str(Path(__file__).parent)


def emit(messages, more=""):
    """A source of a list of messages, or of those that a function returns or yields."""
    return _step("Emit", messages, more)


def apply(function, more=""):
    """Sends `function(message)` for each message."""
    return _step("Map", function, more)


def script(code, more=""):
    """A subclass of `jvrunner.Processor`, or just its `async def run(self)`.

    It has the readers "input" and "other" and the writers "output" and "other", all optional.
    """
    return _step("Script", code, more)


def endless(code, more=""):
    """Like `script`, but an endless source."""
    return _step("Endless", code, more)


async def send_one_and_wait(self):
    """A script that sends a message, prints "ready", and never ends."""
    await self.get_writer().send(1)
    print("ready", flush=True)
    await asyncio.Event().wait()


async def file_appears(name):
    """For a probe: wait until the test or another probe, in any process, has made a file."""
    while not Path(name).exists():
        await asyncio.sleep(0.005)


def pickled(code):
    """A value for probe:pickled, as a Turtle literal."""
    # No other process can import the modules of the tests.
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", "")).startswith(_TESTS) and name == module.__name__:
            cloudpickle.register_pickle_by_value(module)
    return f'"{base64.b64encode(cloudpickle.dumps(code)).decode()}"'


def _step(kind, code, more):
    step = f"probe:{kind} ; probe:pickled {pickled(code)}"
    return f"{step} ; {more}" if more else step
