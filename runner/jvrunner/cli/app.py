"""Finds the command. Only its module is imported, so no command pays for the others."""

from functools import cached_property, partial
from importlib import import_module
from importlib.metadata import EntryPoint
from pathlib import Path

import click

from jvrunner import extensions
from jvrunner.cli.options import INVALID, leave
from jvrunner.diagnostics import closest, did_you_mean

MODULES = {
    "run": "run",
    "validate": "validate",
    "plan": "layout",
    "graph": "layout",
    "state": "state",
    "list": "catalog",
    "shapes": "validate",
    "test": "test",
    "convert": "convert",
}


class _Commands(click.Group):
    @cached_property
    def _installed(self) -> dict[str, list[EntryPoint]]:
        return extensions.installed(extensions.COMMANDS)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*MODULES, *sorted(self._installed.keys() - MODULES.keys())]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in MODULES:
            members = vars(import_module(f"jvrunner.cli.{MODULES[cmd_name]}")).values()
            return next(each for each in members if isinstance(each, click.Command) and each.name == cmd_name)
        if cmd_name not in self._installed:
            ctx.fail(f"there is no command {cmd_name}{did_you_mean(cmd_name, self.list_commands(ctx))}")
        try:
            return _load_command(self._installed[cmd_name])
        except extensions.BrokenExtension as fault:
            return _stand_in(cmd_name, fault)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = args.copy()
        for number, word in enumerate(args[:-1]):
            # The value of --ray is optional, so a pipeline's file after it must not be taken for its value.
            if word == "--ray" and _is_pipeline(args[number + 1]):
                args[number] = "--ray="
        if args and not self._is_ours(ctx, args[0]):
            args.insert(0, "run")
        return super().parse_args(ctx, args)

    def _is_ours(self, ctx: click.Context, word: str) -> bool:
        """Whether the first word is a command, a misspelt command, or an option of this group."""
        if word in (*MODULES, "-h", "--help", "-V", "--version"):
            return True
        if word.startswith("-") or "." in word or "/" in word:
            return False
        commands = self.list_commands(ctx)
        return word in commands or (closest(word, commands) is not None and not Path(word).exists())


def _is_pipeline(word: str) -> bool:
    suffix = Path(word).suffix.lower().removeprefix(".")
    return suffix == "ttl" or suffix in extensions.installed(extensions.LANGUAGES)


def _load_command(entries: list[EntryPoint]) -> click.Command:
    command = extensions.load(entries)
    if not isinstance(command, click.Command):
        raise extensions.broken(entries[0], "is not a click command")
    return command


def _stand_in(name: str, fault: extensions.BrokenExtension) -> click.Command:
    """Keeps a broken command's place in --help, and says what is wrong whatever it is called with."""
    return click.Command(
        name,
        callback=partial(leave, f"jvrunner {name}: {fault}", INVALID),
        short_help="Broken; call it to see why.",
        add_help_option=False,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(None, "--version", "-V", package_name="jvrunner", message="jvrunner %(version)s")
def app() -> None:
    """Runs data pipelines that are described in Turtle or another installed language.

    `jvrunner FILE` is short for `jvrunner run FILE`.

    Exit code 0: done. 1: the run failed. 2: the pipeline or the command line is invalid, and nothing ran.
    """
