"""What several commands take, and how they end."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import click

from jvrunner.diagnostics import InvalidPipeline

FAILED, INVALID = 1, 2
ROWS_SHOWN = {"minimal": 0, "peek": 10, "exhaustive": sys.maxsize}

PATH = click.Path(readable=False, path_type=Path)


def _assignments(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in each for each in given):
        # What was typed may be a secret, so it is not repeated.
        raise click.BadParameter("it takes NAME=VALUE")
    return {name: value for name, _, value in (each.partition("=") for each in given)}


with_env = click.option(
    "--env", "-e", "parameters", multiple=True, callback=_assignments, metavar="NAME=VALUE", help="A parameter's value."
)
with_trust = click.option("--trust", is_flag=True, help="Also call the checks beside the pipeline, which are code.")
with_fetch = click.option("--fetch-imports", is_flag=True, help="Fetch what owl:imports names by URL.")
with_pipeline = click.option("--pipeline", "-p", metavar="REGEX", help="Only the pipelines with matching names.")
with_workers = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    metavar="N",
    help="Spread unpinned processors over N processes.",
)
with_ray = click.option(
    "--ray",
    is_flag=False,
    flag_value="",
    metavar="[ADDRESS]",
    help="Run hosts on a Ray cluster: by default a local one.",
)


def leave(message: object, code: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(code)


@contextmanager
def refusing_invalid() -> Iterator[None]:
    try:
        yield
    except InvalidPipeline as invalid:
        leave(invalid, INVALID)
