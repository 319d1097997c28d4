"""What a person sees of a run, all of it on stderr."""

import asyncio
import sys
from collections.abc import Iterable
from itertools import compress

from jvrunner.diagnostics import Diagnostic, InvalidPipeline, counted, shown_path
from jvrunner.engine.coordinator import Coordinator
from jvrunner.engine.failures import stdout_is_closed
from jvrunner.engine.summary import RunFailed, Summary, Tally

_PROGRESS_SECONDS = 0.4
_MOST_LINES = 40


class Terminal:
    def __init__(self, *, quiet: bool = False, debug: bool = False) -> None:
        self.quiet, self.debug = quiet, debug

    def note(self, text: str) -> None:
        if not self.quiet:
            _say(text)

    def serving(self, url: str) -> None:
        """Also when quiet, since nothing else tells the port."""
        _say(f"watch the run at {url}")

    def trouble(self, text: str) -> None:
        _say(f"warning: {text}")

    def invalid(self, invalid: InvalidPipeline) -> None:
        _say(str(invalid))

    def previewed(self, summary: Summary) -> None:
        for name, tally in summary.processors.items():
            for example in tally.examples:
                self.note(f"{name} would reject {example}")
        self.note("this was a preview; nothing was stored")

    def warn(self, warnings: Iterable[Diagnostic]) -> None:
        _say(*map(str, warnings))

    def finished(self, summary: Summary) -> None:
        if self.quiet or (stdout_is_closed() and not summary.written):
            _say(*_rejections(summary), *_failed_inputs(summary), *_unknown(summary))
        else:
            _say(*_table(summary), *_rejections(summary), *_failed_inputs(summary))
            _say(*_nothing_new(summary), *_writes(summary), *_unknown(summary), f"done in {summary.seconds:.2f} s")

    def failed(self, failure: RunFailed) -> None:
        summary = failure.summary
        trace = [failure.traceback.rstrip()] if failure.traceback and (self.debug or failure.own_code) else []
        outcome = [*_writes(summary), *_unknown(summary)] or ["nothing was committed"]
        _say(*_rejections(summary, failed=True), *_failed_inputs(summary), *trace, f"error: {failure}", *outcome)

    async def progress(self, coordinator: Coordinator) -> None:
        """Shown on a terminal until cancelled, unless the data is printed there too."""
        prints = sys.stdout.isatty() and any(copy.step.traits.prints for copy in coordinator.plan.copies.values())
        if sys.stderr.isatty() and not (self.quiet or prints):
            await _show_progress(coordinator)


async def _show_progress(coordinator: Coordinator) -> None:
    await asyncio.sleep(_PROGRESS_SECONDS)
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def view() -> Text:
        summary = coordinator.summary()
        lines = [*_table(summary, states=True)[:_MOST_LINES], f"running for {summary.seconds:.0f} s"]
        return Text("\n".join(lines), no_wrap=True, overflow="ellipsis")

    with Live(
        console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as live:
        while True:
            live.update(view(), refresh=True)
            await asyncio.sleep(_PROGRESS_SECONDS)


def aligned(rows: list[list[str]], right: Iterable[int] = ()) -> list[str]:
    """Rows as lines of aligned columns. Those whose indexes are given are aligned to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "  ".join(f"{{:{'>' if n in right else '<'}{width}}}" for n, width in enumerate(widths) if width)
    return [layout.format(*compress(row, widths)).rstrip() for row in rows]


def printable(text: str, allowed: str = "") -> str:
    """With control characters spelled out, so that users' data cannot steer the terminal."""
    return "".join(c if c.isprintable() or c in allowed or c == "\xa0" else ascii(c)[1:-1] for c in text)


def _table(summary: Summary, *, states: bool = False) -> list[str]:
    hosts = len({tally.host for tally in summary.processors.values()}) > 1

    def cells(name: str, tally: Tally) -> list[str]:
        read = counted(tally.read, tally.reads) if tally.reads else ""
        sent = counted(tally.sent, tally.sends) if tally.sends else ""
        return [
            name,
            read,
            sent,
            f"{tally.rejected:,}" if tally.rejected else "",
            tally.host if hosts else "",
            tally.state if states else "",
        ]

    header = ["processor", "in", "out", "rejected", "host" if hosts else "", ""]
    return aligned([header, *(cells(*each) for each in summary.processors.items())], right=(1, 2, 3))


def _rejections(summary: Summary, *, failed: bool = False) -> list[str]:
    lines = []
    for name, tally in summary.processors.items():
        if tally.rejected:
            file = tally.rejects_file
            sent = "" if failed else ', sent to its writer "rejected"'
            kept = f", kept in {shown_path(file)}" if file and (file.exists() or not failed) else sent
            lines.append(f"{name} rejected {counted(tally.rejected, 'row')}{kept}")
            lines += [f"  {example}" for example in tally.examples]
    return lines


def _failed_inputs(summary: Summary) -> list[str]:
    return [
        f"{name} could not store {counted(tally.failed_inputs, 'input')}; the last: {tally.last_failure}"
        for name, tally in summary.processors.items()
        if tally.failed_inputs
    ]


def _nothing_new(summary: Summary) -> list[str]:
    return [f"{name} found nothing new" for name, tally in summary.processors.items() if tally.found_nothing_new]


def _unknown(summary: Summary) -> list[str]:
    return [f"it is unknown whether a commit to {target} happened, in whole or in part" for target in summary.unknown]


def _writes(summary: Summary) -> list[str]:
    return [f"wrote {counted(each.count, each.unit)} to {each.target}" for each in summary.written]


def _say(*lines: str) -> None:
    sys.stderr.write("".join(printable(line, "\n\t") + "\n" for line in lines))
    sys.stderr.flush()
