"""Finds the commands, source languages and converters that installed packages add through entry points."""

from importlib.metadata import EntryPoint, entry_points

from jvrunner.diagnostics import Failure
from jvrunner.importing import import_module

COMMANDS = "jvrunner.commands"
CONVERTERS = "jvrunner.converters"
LANGUAGES = "jvrunner.languages"


class BrokenExtension(Failure):
    """An entry point cannot be used."""


def installed(group: str) -> dict[str, list[EntryPoint]]:
    """The entry points by name. This reads every package's metadata, so try the runner's own commands first."""
    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=group):
        found.setdefault(entry.name, []).append(entry)
    return found


def load(entries: list[EntryPoint]) -> object:
    """What the entry points of one name point at. Raises `BrokenExtension`."""
    if len(entries) > 1:
        raise BrokenExtension(f"{' and '.join(sorted(map(title, entries)))} have the same name; uninstall one")
    [entry] = entries
    try:
        import_module(entry.module, built_in=entry.dist is not None and entry.dist.name == "jvrunner")
        return entry.load()
    except (Exception, SystemExit) as error:
        raise broken(entry, f"cannot be loaded: {type(error).__name__}: {error}") from None


def broken(entry: EntryPoint, problem: str) -> BrokenExtension:
    return BrokenExtension(f"{title(entry)} {problem}; repair or uninstall that package")


def title(entry: EntryPoint) -> str:
    package = f" of the package {entry.dist.name}" if entry.dist else ""
    return f'the entry point "{entry.name} = {entry.value}"{package}'
