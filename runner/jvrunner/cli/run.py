"""The command `run`."""

import asyncio
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jvrunner import api
from jvrunner.cli import started
from jvrunner.cli.options import FAILED, INVALID, Env, File, Only, Ray, Workers, parameters
from jvrunner.cli.previewing import Granularity, Taps
from jvrunner.cli.supervising import supervise
from jvrunner.cli.terminal import Terminal
from jvrunner.diagnostics import InvalidPipeline


class LogFormat(StrEnum):
    text = "text"
    json = "json"


def run(
    file: File,
    env: Env = None,
    pipeline: Only = None,
    workers: Workers = 1,
    ray: Ray = None,
    preview: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show the first N rows after each processor; store nothing.")
    ] = None,
    ui: Annotated[bool, typer.Option("--ui", help="Serve a live view of the run, and /metrics.")] = False,
    ui_port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help="The same, on this port.")] = None,
    provenance: Annotated[Path | None, typer.Option(metavar="FILE", help="Describe the run in PROV-O.")] = None,
    rejects: Annotated[Path, typer.Option(metavar="FOLDER", help="Where rejected rows go.")] = Path("rejected"),
    log_format: Annotated[LogFormat, typer.Option(help="json is an object a line.")] = LogFormat.text,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Report only errors and rejected rows.")] = False,
    debug: Annotated[bool, typer.Option("--debug", "-d", help="Show tracebacks, and outputs as -dg says.")] = False,
    granularity: Annotated[
        Granularity | None, typer.Option("--debug-granularity", "-dg", help="Show no rows, ten, or all of each output.")
    ] = None,
    targets: Annotated[
        str | None, typer.Option("--debug-target", "-dt", metavar="A,B", help="Show the output of these only.")
    ] = None,
    parse_only: Annotated[bool, typer.Option("--parse-only", "-po", help="Validate, and run nothing.")] = False,
    graph: Annotated[bool, typer.Option("--graph", "-g", help="Print a Mermaid graph, and run nothing.")] = False,
) -> None:
    """Validate a pipeline, run it, and commit all that it wrote or nothing."""
    options = api.Options(parameters(env), pipeline, workers, ray, rejects, provenance)
    terminal = Terminal(quiet=quiet, debug=debug)
    if log_format == LogFormat.json:
        from jvrunner.cli.logs import JsonLog

        terminal = JsonLog(quiet=quiet, debug=debug)
    try:
        loaded = api.load(file, options)
        terminal.warn(loaded.warnings)
        if graph:
            from jvrunner.planning.drawing import mermaid

            print(mermaid(api.place(loaded, options)))
        if graph or parse_only:
            return
        taps = Taps.for_preview(loaded, preview) if preview else Taps.for_debugging(loaded, granularity, targets)
        started()
        port = ui_port if ui_port is not None else 0 if ui else None
        done = asyncio.run(supervise(api.place(taps.pipeline, options), options, terminal, taps, port))
    except InvalidPipeline as invalid:
        terminal.invalid(invalid)
        raise typer.Exit(INVALID) from None
    raise typer.Exit(0 if done else FAILED)
