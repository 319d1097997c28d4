"""Runs a pipeline with doubles at its ends, and commits nothing."""

import asyncio
import csv
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jvrunner.diagnostics import did_you_mean, quoted
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.settings import Settings
from jvrunner.pipeline import Channel, Pipeline, Placement, Step
from jvrunner.planning import make_plan
from jvrunner.testing.doubles import feeder, rows_of, tap, tapped

Given = Iterable[Any] | str | bytes
"""Messages, of which dicts become rows where a table is read; or else the content of a file."""


@dataclass(frozen=True)
class Outcome:
    outputs: Mapping[str, list[Any]]
    """Messages, with each row of a table as a dict."""
    rejected: list[dict[str, str]]
    """The rows of the rejects file."""

    @property
    def output(self) -> list[Any]:
        """The only one, or else the one named "output"."""
        return self.outputs[pick("", self.outputs, "output")]


def pick(name: str, known: Iterable[str], usual: str) -> str:
    """`name` if it is known. No name means the only one there is, or the `usual` one. Raises ValueError."""
    names = list(known)
    if not name:
        name = names[0] if len(names) == 1 else usual
    if name not in names:
        hint = did_you_mean(name, names, '"') or f"; there are {quoted(names) or 'none'}"
        raise ValueError(f'there is no "{name}" to test at{hint}')
    return name


def run_with_doubles(
    pipeline: Pipeline, given: Mapping[str, Given], *, whole: bool = True, writers: Iterable[str] = ()
) -> Outcome:
    """A `whole` pipeline has its sources and loaders replaced. Else its open readers and writers get doubles.

    A writer of any name then stands for each of `writers`.
    """
    with tempfile.TemporaryDirectory(prefix="jvrunner-") as folder:
        pipeline = replace(
            pipeline,
            steps={name: replace(step, placement=Placement()) for name, step in pipeline.steps.items()},
            channels=tuple(replace(channel, transport=None, port=None) for channel in pipeline.channels),
        )
        pipeline, kept = (
            _replace_ends(pipeline, given, Path(folder)) if whole else _close_ends(pipeline, given, writers)
        )
        if endless := [step.title for step in pipeline.steps.values() if step.traits.endless]:
            raise ValueError(f"{endless[0]} never ends, so the test must give what it sends")
        summary = asyncio.run(Coordinator(make_plan(pipeline), Settings(Path(folder), dry_run=True)).run())
        rejected: list[dict[str, str]] = []
        for path in summary.rejects_files:
            with path.open(newline="", encoding="utf-8") as file:
                rejected += csv.DictReader(file)
    return Outcome({name: rows_of(messages) for name, messages in kept.items()}, rejected)


def _replace_ends(
    pipeline: Pipeline, given: Mapping[str, Given], folder: Path
) -> tuple[Pipeline, dict[str, list[Any]]]:
    steps = dict(pipeline.steps)
    kept: dict[str, list[Any]] = {name: [] for name in steps if pipeline.inputs[name] and not pipeline.outputs[name]}
    steps |= {name: tap(name, messages) for name, messages in kept.items()}
    sources = [name for name in steps if pipeline.outputs[name] and not pipeline.inputs[name]]
    for number, (wanted, content) in enumerate(given.items()):
        step = steps[name := pick(wanted, sources, "")]
        carries = next((c.carries for c in pipeline.outputs[name] if c.writer == "output"), None)
        if isinstance(content, str | bytes) and carries != "File":
            steps[name] = _reading(step, content, folder / f"given-{number}")
        else:
            steps[name] = replace(feeder(name, _messages(content, carries)), writers=step.writers)
    channels = tuple(replace(c, reader="input") if c.consumer in kept else c for c in pipeline.channels)
    return replace(pipeline, steps=steps, channels=channels), kept


def _close_ends(
    pipeline: Pipeline, given: Mapping[str, Given], writers: Iterable[str]
) -> tuple[Pipeline, dict[str, list[Any]]]:
    """The steps are one processor, or those of one composite in order."""
    first, last = pipeline.steps[pipeline.order[0]], pipeline.steps[pipeline.order[-1]]
    steps, channels = dict(pipeline.steps), list(pipeline.channels)
    for wanted, content in given.items():
        if content == () and not first.readers:
            continue
        reader = wanted or "input" if "*" in first.carries else pick(wanted, first.readers, "input")
        steps[f"<{reader}>"] = feeder(
            f"<{reader}>", _messages(content, first.carries.get(reader) or first.carries.get("*"))
        )
        steps[first.name] = first = replace(first, readers=tuple(dict.fromkeys([*first.readers, reader])))
        channels.append(Channel(f"<{reader}>", first.name, first.location, reader=reader))
    if last.has_any_writer:
        names = dict.fromkeys([*last.writers, *filter(None, writers)]) or ["output"]
        steps[last.name] = last = replace(steps[last.name], writers=tuple(names))
    kept: dict[str, list[Any]] = {writer: [] for writer in last.writers if writer != "rejected"}
    closed = replace(pipeline, steps=steps, channels=tuple(channels))
    return tapped(closed, {(last.name, writer): messages for writer, messages in kept.items()}), kept


def _reading(step: Step, content: str | bytes, path: Path) -> Step:
    """The source itself, with its types and checks, but reading `content`."""
    places = [name for name, value in step.arguments.items() if isinstance(value, Path) or "://" in str(value)[:8]]
    if len(places) != 1:
        raise ValueError(f"{step.title} reads no file, so give it messages rather than content")
    path.write_bytes(
        content if isinstance(content, bytes) else content.encode(str(step.arguments.get("encoding", "utf-8")))
    )
    return replace(step, arguments={**step.arguments, places[0]: path})


def _messages(content: Given, carries: str | None) -> list[Any]:
    if isinstance(content, str) and carries == "TextFile":
        return [{"name": "given", "line": 1, "text": content}]
    if isinstance(content, str | bytes):
        return [{"name": "given", "offset": 0, "data": content if isinstance(content, bytes) else content.encode()}]
    messages = list(content)
    if carries == "Table" and messages and all(isinstance(each, dict) for each in messages):
        import pyarrow as pa

        return [pa.RecordBatch.from_struct_array(pa.array(messages))]
    return messages
