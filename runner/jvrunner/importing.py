"""Imports the module that a declaration names: an installed one, or a file."""

import importlib
import traceback
from pathlib import Path
from types import ModuleType

_MACHINERY = {"importlib", "jvrunner", "jvrunner_folders"}


def import_module(source: str | Path) -> ModuleType:
    """A file is imported as a module of its folder's own package, and anew once that folder's code is edited."""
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
