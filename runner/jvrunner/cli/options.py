"""What several commands take, and how they end."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from jvrunner.diagnostics import InvalidPipeline

FAILED, INVALID = 1, 2

File = Annotated[Path, typer.Argument(help="A pipeline in Turtle, or a Jayvee model.", show_default=False)]
Env = Annotated[list[str] | None, typer.Option("--env", "-e", metavar="NAME=VALUE", help="A parameter's value.")]
Only = Annotated[
    str | None,
    typer.Option("--pipeline", "-p", metavar="REGEX", help="Only the pipelines with matching names."),
]
Workers = Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Spread unpinned processors over N processes.")]
Ray = Annotated[
    str | None, typer.Option(metavar="[ADDRESS]", help="Run hosts on a Ray cluster: by default a local one.")
]


def parameters(assignments: list[str] | None) -> dict[str, str]:
    if any("=" not in each for each in assignments or ()):
        # What was typed may be a secret, so it is not repeated.
        leave("-e takes NAME=value", INVALID)
    return {name: value for name, _, value in (each.partition("=") for each in assignments or ())}


def leave(message: object, code: int) -> NoReturn:
    print(message, file=sys.stderr)
    raise typer.Exit(code)


@contextmanager
def refusing_invalid() -> Iterator[None]:
    try:
        yield
    except InvalidPipeline as invalid:
        leave(invalid, INVALID)
