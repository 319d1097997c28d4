"""The commands `validate` and `shapes`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from jvrunner.cli.options import INVALID, PATH, leave, with_env, with_fetch, with_trust
from jvrunner.diagnostics import InvalidPipeline, counted, shown_path
from jvrunner.loading import fetcher


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@with_env
@with_fetch
@with_trust
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "turtle"]),
    default="text",
    help="json is for editors; turtle is SHACL's report.",
)
def validate(files: Sequence[Path], parameters: dict[str, str], fetch_imports: bool, trust: bool, form: str) -> None:
    """Report every fault of each file. Runs nothing, and imports no processor's code."""
    from jvrunner.checking import check

    results = [check(file, parameters, trust=trust, fetch=fetcher(fetch_imports)) for file in files]
    if form == "json":
        print(json.dumps([found.as_json() for result in results for found in result.diagnostics], indent=2))
    for file, result in zip(files, results, strict=True):
        if form == "turtle":
            print(result.report())
        elif form == "text":
            for found in result.diagnostics:
                print(found, file=sys.stderr)
            if result.valid:
                pipeline = result.pipeline()
                size = f"{counted(len(pipeline.steps), 'processor')}, {counted(len(pipeline.channels), 'channel')}"
                print(f"{shown_path(file)}: valid ({size})", file=sys.stderr)
    if not all(result.valid for result in results):
        sys.exit(INVALID)


@click.command()
@click.argument("files", type=PATH, nargs=-1)
def shapes(files: Sequence[Path]) -> None:
    """Print the SHACL shapes, with those that FILES declare, for any validator to check a pipeline."""
    from jvrunner.graph import describe_library
    from jvrunner.validation.shapes import derive_shapes, exported_shapes

    description, catalog = describe_library(files)
    if not description.readable:
        leave(InvalidPipeline(description.diagnostics), INVALID)
    derive_shapes(description, catalog, for_export=True)
    print(exported_shapes(description).serialize(format="turtle"))
