"""The command `convert`."""

import sys
from pathlib import Path

import click

from jvrunner import InvalidPipeline, shown_path, validate
from jvrunner.commands import INVALID, PATH, leave


@click.command()
@click.argument("model", type=PATH)
def convert(model: Path) -> None:
    """Print a Jayvee model as Turtle, comments included. Save it in the folder that the model was run from."""
    from jvrunner.language import as_written
    from jvrunner_processors.jayvee.writing import as_turtle

    if model.suffix.lower() != ".jv":
        leave(f"{shown_path(model)}: convert takes a Jayvee model, whose name ends in .jv", INVALID)
    # Parameters stay parameters, so they need no values yet.
    found = [each for each in validate(model) if each.kind != "missing-parameter"]
    if any(each.severity == "error" for each in found):
        leave(InvalidPipeline(found), INVALID)
    for warning in found:
        print(warning, file=sys.stderr)
    sys.stdout.write(as_turtle(as_written(model)))
