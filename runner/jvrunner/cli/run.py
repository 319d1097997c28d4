"""The command `run`. It imports the engine late, so that the check of the pipeline need not wait for that."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jvrunner.cli import started
from jvrunner.cli.options import (
    FAILED,
    INVALID,
    PATH,
    ROWS_SHOWN,
    with_env,
    with_fetch,
    with_pipeline,
    with_ray,
    with_trust,
    with_workers,
)
from jvrunner.cli.second_core import load_on_second_core
from jvrunner.diagnostics import InvalidPipeline
from jvrunner.loading import Options, load, place

if TYPE_CHECKING:
    from jvrunner.cli.terminal import Terminal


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
    options, only_checks = Options(**chosen), graph or parse_only
    try:
        loaded = load(file, options, trust=trust) if only_checks else load_on_second_core(file, options)
        terminal = _terminal(log_format, quiet=quiet, debug=debug)
        terminal.warn(loaded.warnings)
        if graph:
            from jvrunner.planning.drawing import mermaid

            print(mermaid(place(loaded, options)))
        if only_checks:
            return
        from jvrunner.cli.previewing import Taps
        from jvrunner.cli.supervising import supervise

        taps = (
            Taps.for_preview(loaded, preview)
            if preview
            else Taps.for_debugging(loaded, debug_granularity, debug_target)
        )
        started()
        port = ui_port if ui_port is not None else 0 if ui else None
        done = supervise(place(taps.pipeline, options), options, terminal, taps, port)
    except InvalidPipeline as invalid:
        _terminal(log_format, quiet=quiet, debug=debug).invalid(invalid)
        sys.exit(INVALID)
    sys.exit(0 if done else FAILED)


def _terminal(log_format: str, *, quiet: bool, debug: bool) -> "Terminal":
    from jvrunner.cli.logs import JsonLog
    from jvrunner.cli.terminal import Terminal

    return (JsonLog if log_format == "json" else Terminal)(quiet=quiet, debug=debug)
