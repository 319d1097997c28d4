"""The command `convert`."""

import sys
from pathlib import Path

import click

from jvrunner.cli.options import INVALID, PATH, leave
from jvrunner.diagnostics import InvalidPipeline, shown_path


@click.command()
@click.argument("model", type=PATH)
def convert(model: Path) -> None:
    """Print a Jayvee model as Turtle, comments included. Save it in the folder that the model was run from."""
    from jvrunner.checking import check
    from jvrunner.graph.description import Description
    from jvrunner.graph.jayvee.writing import as_turtle
    from jvrunner.graph.sources import is_model, load_sources

    if not is_model(model):
        leave(f"{shown_path(model)}: convert takes a Jayvee model, whose name ends in .jv", INVALID)
    # Parameters stay parameters, so they need no values yet.
    found = [each for each in check(model, {}).diagnostics if each.kind != "missing-parameter"]
    if any(each.severity == "error" for each in found):
        leave(InvalidPipeline(found), INVALID)
    for warning in found:
        print(warning, file=sys.stderr)
    description = Description(model)
    load_sources(description, model)
    sys.stdout.write(as_turtle(description))
