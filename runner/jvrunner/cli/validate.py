"""The commands `validate` and `shapes`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from jvrunner.cli.options import INVALID, Env, leave, parameters
from jvrunner.diagnostics import InvalidPipeline, counted, shown_path


class Format(StrEnum):
    text = "text"
    json = "json"
    turtle = "turtle"


def validate(
    files: Annotated[list[Path], typer.Argument(help="Pipelines in Turtle, or Jayvee models.", show_default=False)],
    env: Env = None,
    form: Annotated[Format, typer.Option("--format", help="json is for editors; turtle is SHACL's.")] = Format.text,
) -> None:
    """Report every fault of each file. Runs nothing, and imports no processor's code."""
    from jvrunner.checking import check

    results = [check(file, parameters(env)) for file in files]
    if form == Format.json:
        print(json.dumps([found.as_json() for result in results for found in result.diagnostics], indent=2))
    for file, result in zip(files, results, strict=True):
        if form == Format.turtle:
            print(result.report())
        elif form == Format.text:
            for found in result.diagnostics:
                print(found, file=sys.stderr)
            if result.valid:
                pipeline = result.pipeline()
                size = f"{counted(len(pipeline.steps), 'processor')}, {counted(len(pipeline.channels), 'channel')}"
                print(f"{shown_path(file)}: valid ({size})", file=sys.stderr)
    if not all(result.valid for result in results):
        raise typer.Exit(INVALID)


def shapes(
    files: Annotated[list[Path] | None, typer.Argument(help="Files whose own declarations to include.")] = None,
) -> None:
    """Print the SHACL shapes, for any validator to check a pipeline that is written with channels."""
    from jvrunner.graph import describe_library
    from jvrunner.validation.shapes import derive_shapes, exported_shapes

    description, catalog = describe_library(files or [])
    if not description.readable:
        leave(InvalidPipeline(description.diagnostics), INVALID)
    derive_shapes(description, catalog, for_export=True)
    print(exported_shapes(description).serialize(format="turtle"))
