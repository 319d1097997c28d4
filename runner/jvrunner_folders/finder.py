"""Finds and loads the modules of plugin folders, for Python's import system."""

import importlib
import sys
import traceback
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader, FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from urllib.parse import unquote

from jvrunner_folders.folder import PREFIX, Folder, folder_of


class Finder:
    """Answers only for the modules of plugin folders, and for what a plugin's own code asks for."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith(PREFIX):
            return _find_module(name, path or [])
        top = name.partition(".")[0]
        folder = _calling_folder()
        if folder is None or not folder.provides(top):
            return None
        # importlib.import_module and pickle ask by the plain name, which can stand for only one module.
        if rivals := folder.rivals(top):
            raise ImportError(
                f"{top} is both in {folder.path} and in {rivals[0]}; "
                f'write an import statement or importlib.import_module(".{name}", __package__), or rename one'
            )
        folder.aliases.append(name)
        return ModuleSpec(name, _AliasLoader(f"{folder.package}.{name}"))


def _find_module(name: str, path: Sequence[str]) -> ModuleSpec | None:
    folder, last = folder_of(name), name.rpartition(".")[2]
    if name == folder.package:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(folder.path)]
        return spec
    if last.endswith("%2Epy"):
        file = str(folder.path / unquote(last, errors="surrogateescape"))
        return spec_from_file_location(name, file, loader=_SourceLoader(name, file))
    finders = (FileFinder(each, (ExtensionFileLoader, EXTENSION_SUFFIXES), (_SourceLoader, [".py"])) for each in path)
    return next(filter(None, (finder.find_spec(name) for finder in finders)), None)


def _calling_folder() -> Folder | None:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(PREFIX):
            return folder_of(module)
    return None


class _SourceLoader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = ModuleType(spec.name)
        vars(module)["__builtins__"] = folder_of(spec.name).builtins
        return module

    def get_code(self, fullname: str) -> CodeType:
        # Never from __pycache__, which misses an edit that keeps the file's size and second.
        file = Path(self.path)
        source = folder_of(fullname).sources[file] = file.read_bytes()
        return self.source_to_code(source, self.path)


class _AliasLoader(Loader):
    def __init__(self, real_name: str) -> None:
        self._real_name = real_name

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._real_name)
