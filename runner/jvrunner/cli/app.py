"""Finds the command. Only its module is imported, so no command pays for the others."""

from importlib import import_module
from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from jvrunner.diagnostics import closest

COMMANDS = {
    "run": "run:run",
    "validate": "validate:validate",
    "plan": "layout:plan",
    "graph": "layout:graph",
    "list": "catalog:list_processors",
    "shapes": "validate:shapes",
    "infer": "infer:infer",
    "convert": "convert:convert",
    "new": "new:new",
    "test": "test:test",
    "serve": "lake:serve",
    "query": "lake:query",
}


def dispatch(arguments: list[str]) -> None:
    if arguments and not _is_for_app(arguments[0]):
        arguments = ["run", *arguments]
    arguments = [_with_address(word, after) for word, after in zip_longest(arguments, arguments[1:], fillvalue="-")]
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_main)
    for name in COMMANDS.keys() & arguments[:1] or COMMANDS:
        module, function = COMMANDS[name].split(":")
        app.command(name)(getattr(import_module(f"jvrunner.cli.{module}"), function))
    app(arguments, prog_name="jvrunner")


def _with_address(word: str, after: str) -> str:
    """The value of --ray is optional, which Typer has no way to say."""
    return "--ray=" if word == "--ray" and (after.startswith("-") or after.endswith((".ttl", ".jv"))) else word


def _is_for_app(word: str) -> bool:
    misspelt = word.isalpha() and closest(word, COMMANDS) is not None and not Path(word).exists()
    return misspelt or word in (*COMMANDS, "-h", "--help", "-V", "--version")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("jvrunner", version("jvrunner"))
        raise typer.Exit


def _main(
    version: Annotated[
        bool, typer.Option("--version", "-V", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Runs data pipelines that are described in Turtle or Jayvee. `jvrunner FILE` is short for `jvrunner run FILE`.

    Exit code 0: done. 1: the run failed. 2: the pipeline or the command line is invalid, and nothing ran.
    """
