"""Imports a processor's class and holds it against its declaration."""

import asyncio
import inspect
import typing
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import UnionType

from jvrunner.diagnostics import Diagnostic, InvalidPipeline, did_you_mean, quoted, shown_path
from jvrunner.engine.processor import Processor
from jvrunner.importing import import_module, import_trace
from jvrunner.pipeline import Step
from jvrunner.secrets import Secrets

_PLAIN = (bool, int, float, str, list, Path)
_EMPTY = inspect.Parameter.empty


async def load_class(step: Step, secrets: Secrets) -> type[Processor]:
    """Raises `InvalidPipeline`, at the declaration."""
    source, name = step.implementation.module, step.implementation.name
    where = shown_path(source) if isinstance(source, Path) else source

    def refuse(problem: str, hint: str = "") -> InvalidPipeline:
        message, hint = secrets.redact(f"{step.kind}: {problem}"), secrets.redact(hint)
        return InvalidPipeline([Diagnostic(step.implementation.declared_at, "implementation", message, hint)])

    if isinstance(source, Path) and not source.is_file():
        raise refuse(f"there is no file {where}", "jvm:implementation is relative to the Turtle file that holds it")
    try:
        if step.implementation.built_in:  # Its libraries are slow to import.
            module = await asyncio.to_thread(import_module, source, built_in=True)
        else:  # What a plugin sets up as it is imported may work in no other thread.
            module = import_module(source)
    except (Exception, SystemExit) as error:
        raise refuse(f"cannot import {where}: {type(error).__name__}: {error}", import_trace(error)) from None
    found = getattr(module, name, None)
    if found is None:
        raise refuse(f"{where} has no class {name}" + did_you_mean(name, vars(module)))
    if not (isinstance(found, type) and issubclass(found, Processor)):
        raise refuse(f"{name} in {where} does not extend jvrunner.Processor")
    if found.run is Processor.run or not inspect.iscoroutinefunction(found.run):
        raise refuse(f"{name} in {where} needs a method `async def run(self)`")
    for problem, hint in _disagreements(found, step):
        raise refuse(f"{name} in {where} {problem}", hint)
    return found


def construct(kind: type[Processor], step: Step) -> Processor:
    """A declared property with no value is None, unless the class has a default for it."""
    parameters = inspect.signature(kind).parameters
    absent = [name for name in step.properties if name not in parameters or parameters[name].default is _EMPTY]
    return kind(**{**dict.fromkeys(absent), **_arguments(kind, step)})


def _disagreements(kind: type[Processor], step: Step) -> Iterator[tuple[str, str]]:
    parameters = inspect.signature(kind).parameters.values()
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    given = {*step.properties, *step.arguments}
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    if not takes_any and (unknown := [name for name in step.properties if name not in named]):
        hint = f"it takes {quoted(named)}" if named else "make it a @dataclass with a field for each property"
        yield f"does not take the declared {quoted(unknown)}" + did_you_mean(unknown[0], named, '"'), hint
    if extra := [name for name, p in named.items() if p.default is p.empty and name not in given]:
        yield f"needs {quoted(extra)}, which the declaration lacks", "add an sh:property with that sh:name"
    wanted = _plain_types(kind)
    for name, value in _arguments(kind, step).items():
        types = wanted.get(name)
        if not types:
            continue
        accepted = (*types, int) if float in types else types
        if not isinstance(value, accepted):
            found = "Path" if isinstance(value, Path) else type(value).__name__
            hint = "add sh:maxCount 1 to its shape" if found == "list" else "change the annotation or the sh:datatype"
            yield f'takes "{name}" as {types[0].__name__}, but the declaration gives it a {found}', hint


def _arguments(kind: type[Processor], step: Step) -> dict[str, object]:
    """A repeatable property that has just one value also suits a class that takes a single value."""
    single = {name for name, types in _plain_types(kind).items() if list not in types}
    return {
        name: value[0] if name in single and isinstance(value, list) and len(value) == 1 else value
        for name, value in step.arguments.items()
    }


def _plain_types(kind: type) -> dict[str, tuple[type, ...]]:
    """The types in each parameter's annotation. Parameters with a type that no declaration can give are left out."""
    parameters, found = inspect.signature(kind).parameters, {}
    with suppress(Exception):  # Annotations that are only names for a type checker cannot be compared.
        parameters = inspect.signature(kind, eval_str=True).parameters
    for name, parameter in parameters.items():
        wanted = parameter.annotation
        choices = typing.get_args(wanted) if isinstance(wanted, UnionType) else (wanted,)
        types = tuple(typing.get_origin(choice) or choice for choice in choices if choice is not type(None))
        if all(each in _PLAIN for each in types):
            found[name] = types
    return found
