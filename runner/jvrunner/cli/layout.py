"""The commands `plan` and `graph`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jvrunner import api
from jvrunner.cli.options import Env, File, Only, Ray, Workers, parameters, refusing_invalid
from jvrunner.cli.terminal import aligned
from jvrunner.planning import Plan
from jvrunner.planning.drawing import dot, mermaid


class Format(StrEnum):
    mermaid = "mermaid"
    dot = "dot"


def plan(
    file: File,
    env: Env = None,
    pipeline: Only = None,
    workers: Workers = 1,
    ray: Ray = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show where each processor would run and which transport each channel would get, and why."""
    made = _plan(file, api.Options(parameters(env), pipeline, workers, ray))
    if as_json:
        print(json.dumps(made.as_json(), indent=2))
        return
    copies = [[copy.host, copy.name, copy.reason] for copies in made.hosts().values() for copy in copies]
    routes = [[f"{route.producer} -> {route.consumer}", route.transport, route.reason] for route in made.routes]
    tables = aligned([["host", "processor", "why"], *copies]), aligned([["channel", "transport", "why"], *routes])
    print("\n\n".join(map("\n".join, tables)))


def graph(
    file: File,
    env: Env = None,
    pipeline: Only = None,
    workers: Workers = 1,
    form: Annotated[Format, typer.Option("--format", help="dot is for Graphviz.")] = Format.mermaid,
) -> None:
    """Draw a pipeline, with its hosts and transports."""
    print((dot if form == Format.dot else mermaid)(_plan(file, api.Options(parameters(env), pipeline, workers))))


def _plan(file: Path, options: api.Options) -> Plan:
    with refusing_invalid():
        return api.place(api.load(file, options), options)
