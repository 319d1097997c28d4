"""Processors that stand in for sources and loaders, and how they are put into a pipeline."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from jvrunner.channels.messages import is_batch
from jvrunner.diagnostics import Location
from jvrunner.engine.processor import Processor
from jvrunner.pipeline import Channel, Implementation, Pipeline, Placement, Step
from jvrunner.planning import MAIN

_NOWHERE = Location("")


@dataclass
class Feeder(Processor):
    messages: list[Any]

    async def run(self) -> None:
        await self.get_writer().send_many(self.messages)


@dataclass
class Tap(Processor):
    kept: list[Any]
    limit: int

    async def run(self) -> None:
        count = 0
        async for message in self.get_reader():
            self.kept.append(message)
            count += message.num_rows if is_batch(message) else 1
            if count >= self.limit:
                return


def feeder(name: str, messages: list[Any]) -> Step:
    code = Implementation(__name__, "Feeder", _NOWHERE)
    return Step(name, "feeder", _NOWHERE, code, {"messages": messages}, writers=("output",))


def tap(name: str, kept: list[Any], limit: int = sys.maxsize) -> Step:
    """It fills `kept`, so it runs in the caller's process."""
    code, arguments = Implementation(__name__, "Tap", _NOWHERE), {"kept": kept, "limit": limit}
    return Step(name, "tap", _NOWHERE, code, arguments, readers=("input",), placement=Placement(MAIN))


def tapped(pipeline: Pipeline, kept: Mapping[tuple[str, str], list[Any]], limit: int = sys.maxsize) -> Pipeline:
    """`pipeline` with a tap on each writer, named by its step and itself, in `kept`."""
    steps, channels = dict(pipeline.steps), list(pipeline.channels)
    for (producer, writer), messages in kept.items():
        name = f"<{producer} {writer}>"
        steps[name] = tap(name, messages, limit)
        channels.append(Channel(producer, name, _NOWHERE, writer))
    return replace(pipeline, steps=steps, channels=tuple(channels))


def rows_of(messages: list[Any]) -> list[Any]:
    """The messages, with each row of a table as a dict."""
    return [row for message in messages for row in (message.to_pylist() if is_batch(message) else [message])]
