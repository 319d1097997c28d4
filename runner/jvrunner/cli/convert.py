"""The command `convert`."""

import sys
from pathlib import Path

import click

from jvrunner import api, extensions
from jvrunner.cli.options import INVALID, PATH, leave, with_fetch
from jvrunner.diagnostics import Failure, InvalidPipeline, shown_path
from jvrunner.loading import fetcher


@click.command()
@click.argument("file", type=PATH)
@with_fetch
def convert(file: Path, fetch_imports: bool = False) -> None:
    """Print a pipeline of another language or vocabulary in jvrunner's own Turtle. Save it beside the original."""
    from jvrunner.graph import as_written

    converters = extensions.installed(extensions.CONVERTERS)
    entries = converters.get(file.suffix.lower().removeprefix("."))
    if entries is None:
        suffixes = " or ".join(f".{suffix}" for suffix in sorted(converters))
        leave(f"{shown_path(file)}: convert takes a file whose name ends in {suffixes}", INVALID)
    # Nothing runs, so parameters need no values yet, and extras need not be there.
    found = api.validate(file, fetch_imports=fetch_imports)
    found = [each for each in found if each.kind not in ("missing-parameter", "extra")]
    if any(each.severity == "error" for each in found):
        leave(InvalidPipeline(found), INVALID)
    for warning in found:
        print(warning, file=sys.stderr)
    try:
        converter = extensions.load(entries)
        if not callable(converter):
            raise extensions.broken(entries[0], "is not a function")
        sys.stdout.write(converter(as_written(file, fetcher(fetch_imports))))
    except Failure as failure:
        leave(f"{shown_path(file)}: {failure}", INVALID)
