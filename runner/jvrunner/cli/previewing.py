"""Shows what comes out of each processor, for `--preview` and the debugging flags."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from jvrunner.channels.text import as_json
from jvrunner.cli.options import INVALID, ROWS_SHOWN, leave
from jvrunner.cli.terminal import aligned, printable
from jvrunner.diagnostics import did_you_mean
from jvrunner.engine.summary import Summary
from jvrunner.pipeline import Pipeline

_CELL_WIDTH = 40


@dataclass
class Taps:
    """A pipeline with extra readers, and what each of them has kept."""

    pipeline: Pipeline
    limit: int = 0
    dry_run: bool = False
    held_back: list[str] = field(default_factory=list)
    kept: dict[tuple[str, str], list[Any]] = field(default_factory=dict)

    @classmethod
    def for_preview(cls, pipeline: Pipeline, rows: int) -> Self:
        writers = {(channel.producer, channel.writer) for channel in pipeline.channels}
        producers = [name for name in pipeline.steps if pipeline.outputs[name]]
        part = pipeline.only(pipeline.upstream(name for name in producers if not pipeline.steps[name].traits.may_store))
        taps = cls(part, rows, dry_run=True, held_back=[name for name in producers if name not in part.steps])
        taps._tap([(name, w) for name, step in part.steps.items() for w in step.writers if (name, w) in writers])
        return taps

    @classmethod
    def for_debugging(cls, pipeline: Pipeline, granularity: str | None, targets: str | None) -> Self:
        if granularity == "minimal" or not (granularity or targets):
            return cls(pipeline)
        # A step of a composite, or of one of several pipelines, answers to each part of its name.
        names = {name: {name, *re.split("[./]", name)} for name in pipeline.steps}
        known = set().union(*names.values())
        wanted = {each.strip() for each in (targets or "").split(",")} - {""}
        for unknown in sorted(wanted - known):
            leave(f'-dt names "{unknown}", which is no processor' + did_you_mean(unknown, known, '"'), INVALID)
        taps = cls(pipeline, ROWS_SHOWN[granularity or "peek"])
        writers = dict.fromkeys((c.producer, c.writer) for name in pipeline.steps for c in pipeline.outputs[name])
        taps._tap([writer for writer in writers if not wanted or wanted & names[writer[0]]])
        return taps

    def show(self, summary: Summary) -> Summary:
        """Print what was kept. Returns the summary without the taps."""
        stream = sys.stdout if self.dry_run else sys.stderr
        for (name, writer), messages in self.kept.items():
            title = self.pipeline.steps[name].title
            if writer != "output":
                title += f', writer "{writer}"'
            for line in (title, *(f"  {line}" for line in _shown(messages, self.limit)), ""):
                print(printable(self.pipeline.secrets.redact(line)), file=stream)
        for name in self.held_back:
            print(printable(f"{name} did not run, since it may store what it reads"), end="\n\n", file=stream)
        stream.flush()
        return replace(summary, processors={name: t for name, t in summary.processors.items() if t.kind != "tap"})

    def _tap(self, writers: list[tuple[str, str]]) -> None:
        from jvrunner.testing.doubles import tapped

        self.kept = {writer: [] for writer in writers}
        self.pipeline = tapped(self.pipeline, self.kept, self.limit)


def _shown(messages: list[Any], limit: int) -> Iterator[str]:
    from jvrunner.testing.doubles import rows_of

    first = messages[0] if messages else None
    if not messages:
        yield "(nothing)"
    elif hasattr(first, "schema") and all(hasattr(each, "schema") for each in messages):
        from jvrunner.schema import is_number
        from jvrunner.values.arrays import base_of

        types = {field.name: base_of(field.type) or str(field.type) for each in messages for field in each.schema}
        rows = [[_cell(row.get(name)) for name in types] for row in rows_of(messages)[:limit]]
        numbers = [index for index, kind in enumerate(types.values()) if is_number(kind)]
        yield from aligned([list(types), list(map(str, types.values())), *rows], right=numbers)
    elif isinstance(first, dict) and first.keys() in ({"name", "line", "text"}, {"name", "offset", "data"}):
        text = "".join(each.get("text") or each.get("data", b"").decode(errors="replace") for each in messages)
        yield from (line[: 4 * _CELL_WIDTH] for line in text.splitlines()[:limit])
    else:
        yield from (as_json(each) for each in rows_of(messages)[:limit])


def _cell(value: object) -> str:
    if value is None:
        return "∅"
    if isinstance(value, bool):
        return str(value).lower()
    text = printable(str(value))
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"
