"""The command `test`."""

import sys
import textwrap
from pathlib import Path

import click

from jvrunner.cli import started
from jvrunner.cli.options import (
    FAILED,
    INVALID,
    PATH,
    leave,
    refusing_invalid,
)
from jvrunner.cli.terminal import printable


@click.command()
@click.argument("paths", type=PATH, nargs=-1, required=True)
def test(paths: tuple[Path, ...]) -> None:
    """Run the tests in Turtle files, or in folders of them. Nothing is stored."""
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
    sys.exit(FAILED if failed else 0)
