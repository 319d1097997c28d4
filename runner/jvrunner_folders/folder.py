"""A plugin's folder as a package, in which `import helper` means the helper of that folder."""

import builtins
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote

PREFIX = "jvrunner_folders./"

_by_package: dict[str, "Folder"] = {}
_latest: dict[Path, "Folder"] = {}
_relocated: dict[Path, Path] = {}


class Folder:
    """One version of a folder's code. Runs that began before an edit keep theirs."""

    def __init__(self, package: str, path: Path) -> None:
        self.package, self.path = package, path
        self.sources: dict[Path, bytes] = {}
        """Each file that was imported, as it was then."""
        self.aliases: list[str] = []
        """The plain names under which its modules are in `sys.modules`."""
        self.builtins = vars(builtins) | {"__import__": self._import}
        self._provided: dict[str, bool] = {}

    def is_edited(self) -> bool:
        return any(not file.is_file() or file.read_bytes() != source for file, source in list(self.sources.items()))

    def has(self, name: str) -> bool:
        files = (self.path / (name + suffix) for suffix in importlib.machinery.all_suffixes())
        return (self.path / name).is_dir() or any(file.is_file() for file in files)

    def provides(self, name: str) -> bool:
        """Whether a top-level name means a module of this folder. What is installed wins."""
        if name not in self._provided:
            self._provided[name] = self.has(name) and not self._is_taken(name)
        return self._provided[name]

    def rivals(self, name: str) -> list[Path]:
        return [path for path, other in _latest.items() if path != self.path and other.has(name)]

    def _is_taken(self, name: str) -> bool:
        loaded = sys.modules.get(name)
        if loaded and not loaded.__name__.startswith(PREFIX):
            spec = loaded.__spec__
            # A program that has imported a module of this folder shares that module with its plugins.
            if spec is None or self.path.resolve() in _homes(spec):
                return True
        else:
            spec = _installed(name)
        if spec is None:
            return False
        # Python puts the working directory or the script's folder on its path, but that installs nothing.
        local = {path.resolve() for path in (Path(), Path(sys.path[0]), *_latest)}
        homes = _homes(spec)
        return not homes or not homes <= local

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        top = name.partition(".")[0]
        # C code passes an empty list, and then looks the plain name up in sys.modules. That takes an alias.
        if level or fromlist == [] or not self.provides(top):
            return builtins.__import__(name, globals, locals, fromlist or (), level)
        module = builtins.__import__(f"{self.package}.{name}", fromlist=fromlist or ())
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


def import_file(file: Path) -> ModuleType:
    folder = _latest.get(file.parent)
    if folder is None or folder.is_edited():
        names = (f"jvrunner_folders.{_escape(str(file.parent))}@{version}" for version in count(1))
        folder = folder_of(next(name for name in names if name not in _by_package))
    folder._provided.clear()
    # The stem alone would not find a file with a point in it, or one that a package of its name hides.
    hidden = "." in file.stem or (file.with_suffix("") / "__init__.py").exists()
    return importlib.import_module(f"{folder.package}.{_escape(file.name) if hidden else file.stem}")


def folder_of(module: str) -> Folder:
    """The folder of a module whose name starts with `PREFIX`."""
    parent, escaped, *_ = module.split(".")
    package = f"{parent}.{escaped}"
    if package not in _by_package:
        for other in _latest.values():
            while other.aliases:
                sys.modules.pop(other.aliases.pop(), None)
        path = Path(unquote(escaped.rpartition("@")[0], errors="surrogateescape"))
        path = _relocated.get(path, path)
        _by_package[package] = _latest[path] = Folder(package, path)
    return _by_package[package]


def folders_in(pickled: bytes) -> set[Path]:
    """The folders whose code it takes to unpickle this."""
    return {folder.path for package, folder in _by_package.items() if package.encode() in pickled}


def relocate(folder: Path, copy: Path) -> None:
    """On another machine: what names `folder` is to be read from its copy."""
    _relocated[folder] = copy


def _escape(text: str) -> str:
    return quote(text, errors="surrogateescape").replace(".", "%2E")


def _installed(name: str) -> ModuleSpec | None:
    finders = (finder for finder in sys.meta_path if not finder.__module__.startswith("jvrunner_folders."))
    return next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)


def _homes(spec: ModuleSpec) -> set[Path]:
    """The folders in which a top-level module lies. One that is built into Python has none."""
    if spec.submodule_search_locations:
        return {Path(location).parent.resolve() for location in spec.submodule_search_locations}
    return {Path(spec.origin).parent.resolve()} if spec.has_location and spec.origin else set()
