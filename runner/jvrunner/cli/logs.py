"""What a program sees of a run: a JSON object a line, on stderr."""

import asyncio
import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime

from jvrunner.cli.terminal import Terminal
from jvrunner.diagnostics import Diagnostic, InvalidPipeline
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.summary import RunFailed, Summary

_PROGRESS_SECONDS = 10


class JsonLog(Terminal):
    def note(self, text: str) -> None:
        _log("info", "note", message=text)

    def serving(self, url: str) -> None:
        _log("info", "note", message=f"watch the run at {url}", url=url)

    def trouble(self, text: str) -> None:
        _log("warning", "note", message=text)

    def warn(self, warnings: Iterable[Diagnostic]) -> None:
        for found in warnings:
            _log(found.severity, "diagnostic", **found.as_json())

    def invalid(self, invalid: InvalidPipeline) -> None:
        self.warn(invalid.diagnostics)

    def finished(self, summary: Summary) -> None:
        _log("info", "finished", **_fields(summary))

    def failed(self, failure: RunFailed) -> None:
        trace = {"traceback": failure.traceback} if failure.traceback and (self.debug or failure.own_code) else {}
        _log("error", "failed", message=str(failure), processor=failure.processor, **trace, **_fields(failure.summary))

    async def progress(self, coordinator: Coordinator) -> None:
        while not self.quiet:
            await asyncio.sleep(_PROGRESS_SECONDS)
            _log("info", "progress", **_fields(coordinator.summary()))


def _fields(summary: Summary) -> dict[str, object]:
    processors = {name: asdict(tally) for name, tally in summary.processors.items()}
    return {
        "seconds": round(summary.seconds, 3),
        "processors": processors,
        "written": list(map(asdict, summary.written)),
        "unknown": summary.unknown,
    }


def _log(level: str, event: str, **fields: object) -> None:
    record = {"time": datetime.now(UTC).isoformat(timespec="milliseconds"), "level": level, "event": event, **fields}
    print(json.dumps(record, default=str), file=sys.stderr, flush=True)
