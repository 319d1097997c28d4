"""The command `run`."""

import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from jvrunner import api
from jvrunner.cli import started
from jvrunner.cli.options import (
    FAILED,
    INVALID,
    PATH,
    with_env,
    with_fetch,
    with_pipeline,
    with_ray,
    with_trust,
    with_workers,
)
from jvrunner.cli.previewing import ROWS_SHOWN, Taps
from jvrunner.cli.supervising import supervise
from jvrunner.cli.terminal import Terminal
from jvrunner.diagnostics import InvalidPipeline


@click.command()
@click.argument("file", type=PATH)
@with_env
@with_fetch
@with_pipeline
@with_workers
@with_ray
@click.option("--preview", type=click.IntRange(1), metavar="N", help="Show N rows after each processor; store nothing.")
@click.option("--ui", is_flag=True, help="Serve a live view of the run, and /metrics.")
@click.option("--ui-port", type=click.IntRange(0, 65535), metavar="N", help="The same, on this port.")
@click.option("--provenance", type=PATH, metavar="FILE", help="Describe the run in PROV-O.")
@click.option("--rejects", type=PATH, default="rejected", metavar="FOLDER", help="Where rejected rows go.")
@click.option("--max-rejected", metavar="N|N%", help="Commit nothing if a processor rejects more rows.")
@click.option("--full-refresh", is_flag=True, help="Drop the sources' state, and replace the rows that they stored.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="json is an object a line.")
@click.option("--quiet", "-q", is_flag=True, help="Report only errors and rejected rows.")
@click.option("--debug", "-d", is_flag=True, help="Show tracebacks, and what is logged for debugging.")
@click.option(
    "--debug-granularity", "-dg", type=click.Choice(ROWS_SHOWN), help="Show 0, 10 or all rows of each output."
)
@click.option("--debug-target", "-dt", metavar="A,B", help="Show the output of these only.")
@click.option("--parse-only", "-po", is_flag=True, help="Validate, and run nothing.")
@click.option("--graph", "-g", is_flag=True, help="Print a Mermaid graph, and run nothing.")
@with_trust
def run(
    file: Path,
    preview: int | None,
    ui: bool,
    ui_port: int | None,
    log_format: str,
    quiet: bool,
    debug: bool,
    debug_granularity: str | None,
    debug_target: str | None,
    parse_only: bool,
    graph: bool,
    trust: bool,
    **chosen: Any,
) -> None:
    """Validate a pipeline, run it, and commit all that it wrote or nothing."""
    options = api.Options(**chosen)
    terminal = Terminal(quiet=quiet, debug=debug)
    if log_format == "json":
        from jvrunner.cli.logs import JsonLog

        terminal = JsonLog(quiet=quiet, debug=debug)
    try:
        loaded = api.load(file, options, trust=trust or not (graph or parse_only))
        terminal.warn(loaded.warnings)
        if graph:
            from jvrunner.planning.drawing import mermaid

            print(mermaid(api.place(loaded, options)))
        if graph or parse_only:
            return
        taps = (
            Taps.for_preview(loaded, preview)
            if preview
            else Taps.for_debugging(loaded, debug_granularity, debug_target)
        )
        started()
        port = ui_port if ui_port is not None else 0 if ui else None
        done = asyncio.run(supervise(api.place(taps.pipeline, options), options, terminal, taps, port))
    except InvalidPipeline as invalid:
        terminal.invalid(invalid)
        sys.exit(INVALID)
    sys.exit(0 if done else FAILED)
