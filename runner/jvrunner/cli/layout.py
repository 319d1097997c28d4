"""The commands `plan` and `graph`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from jvrunner.cli.options import (
    PATH,
    refusing_invalid,
    with_env,
    with_fetch,
    with_pipeline,
    with_ray,
    with_trust,
    with_workers,
)
from jvrunner.cli.terminal import aligned
from jvrunner.loading import Options, load, place
from jvrunner.planning import Plan
from jvrunner.planning.drawing import dot, mermaid


@click.command()
@click.argument("file", type=PATH)
@with_env
@with_fetch
@with_trust
@with_pipeline
@with_workers
@with_ray
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def plan(file: Path, trust: bool, as_json: bool, **chosen: Any) -> None:
    """Show where each processor would run and which transport each channel would get, and why."""
    made = _plan(file, Options(**chosen), trust)
    if as_json:
        print(json.dumps(made.as_json(), indent=2))
        return
    copies = [[copy.host, copy.name, copy.reason] for copies in made.hosts().values() for copy in copies]
    routes = [[f"{route.producer} -> {route.consumer}", route.transport, route.reason] for route in made.routes]
    tables = aligned([["host", "processor", "why"], *copies]), aligned([["channel", "transport", "why"], *routes])
    print("\n\n".join(map("\n".join, tables)))


@click.command()
@click.argument("file", type=PATH)
@with_env
@with_fetch
@with_trust
@with_pipeline
@with_workers
@click.option("--format", "form", type=click.Choice(["mermaid", "dot"]), default="mermaid", help="dot is for Graphviz.")
def graph(file: Path, trust: bool, form: str, **chosen: Any) -> None:
    """Draw a pipeline, with its hosts and transports."""
    print((dot if form == "dot" else mermaid)(_plan(file, Options(**chosen), trust)))


def _plan(file: Path, options: Options, trust: bool) -> Plan:
    with refusing_invalid():
        pipeline = load(file, options, trust=trust)
        for warning in pipeline.warnings:
            print(warning, file=sys.stderr)
        return place(pipeline, options)
