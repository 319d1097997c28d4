"""Finds the command. Only its module is imported, so no command pays for the others."""

from importlib import import_module
from pathlib import Path

import click

from jvrunner.diagnostics import closest

MODULES = {
    "run": "run",
    "validate": "validate",
    "plan": "layout",
    "graph": "layout",
    "list": "catalog",
    "shapes": "validate",
    "infer": "infer",
    "convert": "convert",
    "new": "new",
    "test": "test",
    "serve": "lake",
    "query": "lake",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            ctx.fail(f"there is no command {cmd_name}; did you mean {closest(cmd_name, MODULES)}?")
        members = vars(import_module(f"jvrunner.cli.{MODULES[cmd_name]}")).values()
        return next(each for each in members if isinstance(each, click.Command) and each.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # The value of --ray is optional, and a pipeline after it is none.

        args = [
            word + "=" * (word == "--ray" and after.endswith((".ttl", ".jv")))
            for word, after in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, args if not args or _is_ours(args[0]) else ["run", *args])


def _is_ours(word: str) -> bool:
    misspelt = word.isalpha() and closest(word, MODULES) is not None and not Path(word).exists()
    return misspelt or word in (*MODULES, "-h", "--help", "-V", "--version")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(None, "--version", "-V", package_name="jvrunner", message="jvrunner %(version)s")
def app() -> None:
    """Runs data pipelines that are described in Turtle or Jayvee. `jvrunner FILE` is short for `jvrunner run FILE`.

    Exit code 0: done. 1: the run failed. 2: the pipeline or the command line is invalid, and nothing ran.
    """
