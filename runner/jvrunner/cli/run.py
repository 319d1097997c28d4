"""The command `run`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from jvrunner import api
from jvrunner.cli import started
from jvrunner.cli.options import Env, File, Only, Workers, parameters, refusing_invalid
from jvrunner.cli.supervising import supervise
from jvrunner.cli.terminal import Terminal


def run(
    file: File,
    env: Env = None,
    pipeline: Only = None,
    workers: Workers = 1,
    rejects: Annotated[Path, typer.Option(metavar="FOLDER", help="Where files of rejected rows go.")] = Path(
        "rejected"
    ),
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Report only errors and rejected rows.")] = False,
    debug: Annotated[bool, typer.Option("--debug", "-d", help="Show tracebacks.")] = False,
) -> None:
    """Validate a pipeline, run it, and commit all that it wrote or nothing."""
    options = api.Options(parameters(env), pipeline, workers, rejects=rejects)
    with refusing_invalid():
        plan = api.plan(file, options)
        started()
        raise typer.Exit(asyncio.run(supervise(plan, options, Terminal(quiet=quiet, debug=debug))))
