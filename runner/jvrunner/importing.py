"""Imports the module that a declaration or an entry point names: an installed one, or a file."""

import importlib
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

_MACHINERY = {"importlib", "jvrunner", "jvrunner_folders"}

before_plugin: list[Callable[[], None]] = []
"""Each is called before a module that does not come with jvrunner is imported."""


def import_module(source: str | Path, *, built_in: bool = False) -> ModuleType:
    """A file is imported as a module of its folder's own package, and anew once that folder's code is edited."""
    if not built_in:
        for hook in before_plugin:
            hook()
    if isinstance(source, str):
        return importlib.import_module(source)
    import jvrunner_folders

    return jvrunner_folders.import_file(source.absolute())


def import_trace(error: BaseException) -> str:
    """The lines of the imported code that led to `error`."""
    frames = traceback.walk_tb(error.__traceback__)
    own = ((frame, line) for frame, line in frames if not _is_machinery(frame.f_globals.get("__name__", "")))
    return "".join(traceback.StackSummary.extract(own).format())


def _is_machinery(module: str) -> bool:
    return module.partition(".")[0] in _MACHINERY and "/" not in module
