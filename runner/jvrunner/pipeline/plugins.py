"""Imports the checks and parsers that declarations name, as far as they are trusted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jvrunner.diagnostics import Diagnostic, InvalidPipeline, Location, did_you_mean, shown_path
from jvrunner.graph.catalog import Code
from jvrunner.graph.description import Description
from jvrunner.importing import import_module, import_trace
from jvrunner.pipeline.schemas import Unusable


class Plugins:
    def __init__(self, description: Description, *, trust: bool) -> None:
        self._description, self.trust = description, trust
        self._functions: dict[Code, Callable[[Any], Any] | None] = {}

    def function(self, code: Code) -> Callable[[Any], Any] | None:
        """None if it is not trusted or cannot be imported, which is reported once."""
        if code not in self._functions:
            self._functions[code] = self._import(code)
        return self._functions[code]

    @contextmanager
    def calling(self, code: Code, subject: str, location: Location) -> Iterator[None]:
        """Reports whatever the code within raises while it looks at `subject`, and raises `Unusable` for it."""
        try:
            yield
        except Unusable:
            raise
        except (Exception, SystemExit) as error:
            if isinstance(error, InvalidPipeline) and any(found.severity == "error" for found in error.diagnostics):
                self._description.diagnostics += error.diagnostics
            else:
                message = f"{self._title(code)} failed on {subject}: {type(error).__name__}: {error}"
                self._description.diagnostics.append(Diagnostic(location, "check", message, import_trace(error)))
            raise Unusable from None

    def _import(self, code: Code) -> Callable[[Any], Any] | None:
        where = shown_path(code.module) if isinstance(code.module, Path) else code.module
        if (code.owner, code.role) in self._description.faulty_properties:
            return None
        if not (code.installed or self.trust):
            message = f"skipped {self._title(code)}, which is code that no installed package declares"
            hint = f"if you trust {where}, add --trust; `run` and `test` always call it"
            self._description.diagnostics.append(Diagnostic(code.location, "skipped-check", message, hint, "warning"))
            return None
        if isinstance(code.module, Path) and not code.module.is_file():
            self._refuse(code, f"there is no file {where}", "a file is relative to the Turtle file that names it")
            return None
        try:
            module = import_module(code.module, built_in=code.built_in)
        except (Exception, SystemExit) as error:
            self._refuse(code, f"cannot import {where}: {type(error).__name__}: {error}", import_trace(error))
            return None
        function: Callable[[Any], Any] | None = getattr(module, code.name, None)
        if not callable(function):
            self._refuse(code, f"{where} has no function {code.name}" + did_you_mean(code.name, vars(module)))
            return None
        return function

    def _refuse(self, code: Code, problem: str, hint: str = "") -> None:
        message = f"{self._title(code)}: {problem}"
        self._description.diagnostics.append(Diagnostic(code.location, "implementation", message, hint))

    def _title(self, code: Code) -> str:
        show = self._description.show
        return f"the {show(code.role)} of {show(code.owner)}"
