"""Validates quads against SHACL shapes."""

import asyncio
import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure, Processor, counted
from jvrunner_processors.rdf.quads import Budget, document_of, labelled
from jvrunner_processors.rdf.shapes import SH, Shapes
from jvrunner_processors.rdf.stack import call_on_stack

_SEVERITIES = ["info", "warning", "violation"]
_MOST_SHOWN = 5
_HALF_OF_MEMORY = os.sysconf("SC_PHYS_PAGES") // 2 * os.sysconf("SC_PAGE_SIZE")

Batches = list[pa.RecordBatch]


@dataclass
class ShaclValidator(Processor):
    shapes: list[Path]
    scope: str
    on_violation: str
    severity: str
    max_quads: int

    async def run(self) -> None:
        for path in self.shapes:
            self.cite(path)
        shapes = await asyncio.to_thread(Shapes, self.shapes)
        async for segment in self.get_reader().segments():
            budget = Budget(self.max_quads)
            held = [budget.admit(message) async for message in segment]
            for name, quads in await asyncio.to_thread(_units, held, self.scope):
                await self._judge(shapes, name, quads)

    async def _judge(self, shapes: Shapes, name: str, quads: Batches) -> None:
        conforms, report = await _validate(shapes, quads, self.severity)
        if self.get_writer("report").wanted:
            await self.get_writer("report").send_many(labelled(part, name, shapes.prefixes) for part in report)
        if conforms or self.on_violation == "pass":
            await self.get_writer().send_many(quads)
            return
        count, shown = await asyncio.to_thread(_findings, report, self.severity, shapes.prefixes)
        verdict = f"{name or 'its input'} does not conform ({counted(count, 'result')})"
        if self.on_violation == "fail":
            lines = [verdict, *shown]
            if count > len(shown):
                lines.append('for all results, load its writer "report" and set jvm:onViolation "reject"')
            raise Failure("\n  ".join(lines))
        for part in quads:
            await self.reject(part, f"{verdict}: {shown[0]}")


async def _validate(shapes: Shapes, quads: Batches, severity: str) -> tuple[bool, Batches]:
    """In a thread that a stopped run does not wait for, with a stack for recursive shapes to follow long chains."""
    verdict: Future[tuple[bool, Batches]] = Future()
    verdict.set_running_or_notify_cancel()

    def work() -> None:
        try:
            verdict.set_result(shapes.validate(quads, severity))
        except BaseException as error:  # A panic of the engine is no Exception.
            verdict.set_exception(error)

    def work_on_large_stack() -> None:
        try:
            call_on_stack(min(_HALF_OF_MEMORY, 2**24 + 2**14 * sum(map(len, quads))), work)
        except OSError as error:
            verdict.set_exception(error)

    threading.Thread(target=work_on_large_stack, daemon=True).start()
    return await asyncio.wrap_future(verdict)


def _units(quads: Batches, scope: str) -> list[tuple[str, Batches]]:
    """What is validated as one, with its name, in the order of first arrival."""
    units: defaultdict[str, Batches] = defaultdict(list)
    for batch in quads:
        if scope == "graph" and batch.num_rows:
            for name, part in _by_graph(batch):
                units[name].append(part)
        elif scope != "graph":
            units[document_of(batch) if scope == "document" else ""].append(batch)
    return list(units.items()) or [("", quads)]


def _by_graph(quads: pa.RecordBatch) -> Iterator[tuple[str, pa.RecordBatch]]:
    graphs = quads["graph"].fill_null("the default graph").dictionary_encode()
    order = pc.sort_indices(graphs.indices)
    ordered, ends = quads.take(order), pc.run_end_encode(graphs.indices.take(order)).run_ends.to_pylist()
    for name, (start, end) in zip(graphs.dictionary.to_pylist(), pairwise([0, *ends]), strict=True):
        yield name, ordered[start:end]


def _findings(report: Batches, severity: str, prefixes: dict[str, str]) -> tuple[int, list[str]]:
    """How many results count, and the first of them in words."""
    table = pa.Table.from_batches(report)
    milder = pa.array([f"<{SH}{name.title()}>" for name in _SEVERITIES[: _SEVERITIES.index(severity)]], pa.string())
    severities = table.filter(pc.equal(table["predicate"], f"<{SH}resultSeverity>"))
    results = severities.filter(pc.invert(pc.is_in(severities["object"], milder)))["subject"]
    shown = []
    for result in results[:_MOST_SHOWN]:
        about = table.filter(pc.equal(table["subject"], result)).to_pylist()
        said = {row["predicate"][len(SH) + 1 : -1]: row["object"] for row in about}
        path = said.get("resultPath", "")
        terms = [said["focusNode"]]
        # Any other path is a blank node, whose label would tell nothing.
        if path.startswith("<"):
            terms.append(path)
        if path and "value" in said:
            terms.append(said["value"][:100])
        message = said.get("resultMessage", "").rpartition('"')[0][1:].replace('\\"', '"')
        place = " ".join(terms)
        shown.append(_abbreviated(f"{place}: {message or said['sourceConstraintComponent']}", prefixes))
    return len(results), shown


def _abbreviated(text: str, prefixes: dict[str, str]) -> str:
    for name, namespace in prefixes.items():
        text = re.sub(f"<{re.escape(namespace)}([\\w-]+)>", rf"{name}:\1", text)
    return text
