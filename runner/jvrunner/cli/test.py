"""The command `test`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from jvrunner.cli import started
from jvrunner.cli.options import FAILED, INVALID, leave, refusing_invalid
from jvrunner.cli.terminal import printable


def test(
    paths: Annotated[list[Path], typer.Argument(help="Turtle files with a jvm:Test, or folders of them.")],
) -> None:
    """Run tests that are written in Turtle. Nothing is stored."""
    from jvrunner.testing.cases import find_cases

    started()
    with refusing_invalid():
        cases = [case for path in paths for case in find_cases(path)]
    if not cases:
        leave(f"there is no jvm:Test in {', '.join(map(str, paths))}", INVALID)
    failed = 0
    for case in cases:
        problem = case.run()
        failed += problem is not None
        print(f"{'FAIL' if problem else 'ok  '} {case.location}: {case.name}", flush=True)
        if problem:
            print(printable(textwrap.indent(problem, "    "), "\n"))
    print(f"{len(cases) - failed} passed, {failed} failed")
    raise typer.Exit(FAILED if failed else 0)
