"""Loads the declarations that come with jvrunner and with installed packages.

Loading them all would double the start-up time, so a file is read only once the graph mentions a term that the
file describes, or that one of its shapes targets.
"""

import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from importlib.metadata import entry_points
from pathlib import Path

from rdflib import RDF, SH, URIRef
from rdflib.term import Node

import jvrunner_shapes
from jvrunner.diagnostics import shown_path
from jvrunner.graph.built_ins import read_built_in
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.index import Index
from jvrunner.graph.turtle import read_turtle
from jvrunner.graph.vocabulary import JVM, PREFIXES, is_jvm

ENTRY_POINT_GROUP = "jvrunner.processors"
BUILT_IN = Path(jvrunner_shapes.__file__).parent.resolve()

# Every pipeline mentions these through the built-in declarations, which need not be checked at each start.
_DECLARED = (JVM.Processor, JVM.Syntax)
_REFERENCES = (
    RDF.type, JVM.type, JVM.base, JVM.uses, JVM.columns, JVM.constraint, JVM.syntax, JVM.carries, SH.node, SH.property,
)  # fmt: skip


@cache
def built_in_index() -> Index:
    return Index(BUILT_IN.rglob("*.ttl"))


def installed_index() -> Index:
    """This reads every package's metadata, so ask only when the built-in terms will not do."""
    return Index(path.resolve() for path in _installed_files() if path.is_file())


def built_in_terms() -> Sequence[Node]:
    return list(built_in_index().defined)


def is_built_in(origin: Origin) -> bool:
    return origin.library and _has_built_ins(origin.folder)


@lru_cache(maxsize=256)
def _has_built_ins(folder: Path) -> bool:
    return folder.is_relative_to(BUILT_IN)


def load_library(description: Description, *, everything: bool = False) -> None:
    """Add what the graph needs. `everything` adds each declaration that there is."""
    indexes = [built_in_index()]
    if everything or _strangers(description):
        indexes.append(installed_index())
    load_term(description, JVM.ChannelShape)
    if everything:
        _read(description, [path for index in indexes for path in _files_of_declarations(index)])
    _load_mentioned(description, indexes)
    if has_plugins(description):
        load_term(description, JVM.DeclarationShape)
        _load_mentioned(description, indexes)
    if len(indexes) > 1 and (everything or _strangers(description)):
        # What is missing may be in a file that cannot be read.
        for path, faults in indexes[1].faults.items():
            if path not in description.libraries:
                description.diagnostics += [replace(fault, severity="warning") for fault in faults]


def library_prefixes() -> dict[str, str]:
    """Those that the built-in and the installed declarations use."""
    paths = {path for index in (built_in_index(), installed_index()) for path in _files_of_declarations(index)}
    return {prefix: iri for path in sorted(paths) for prefix, iri in _library_file(path).prefixes.items()}


def load_term(description: Description, term: Node) -> None:
    """Add what jvrunner's own declarations say of `term`, if they define it."""
    _read(description, built_in_index().defined.get(term, ()))


def has_plugins(description: Description) -> bool:
    """Whether the graph declares a processor or a syntax that is not built in, or adds to one that is."""
    declared = description.instances(*_DECLARED)
    return not all(is_built_in(origin) for node in declared for _, _, origin in description.about(node))


def _load_mentioned(description: Description, indexes: list[Index]) -> None:
    seen: set[Node] = set()
    # A pipeline may import its own copy of a plugin that is also installed.
    own = {node for node, _ in description.pairs(RDF.type) if not is_jvm(node) and not description.origin(node).library}
    while terms := _mentioned(description) - seen - own:
        seen |= terms
        for index in indexes:
            _read(description, [path for term in terms for path in index.defined.get(term, ())])
            _read(description, [path for term in terms.difference(_DECLARED) for path in index.targeted.get(term, ())])


def _mentioned(description: Description) -> set[Node]:
    return {value for _, _, value, _ in description.statements() if type(value) is URIRef}


def _files_of_declarations(index: Index) -> Iterator[Path]:
    """A package may hold other Turtle too, such as data."""
    typed = {term for kind, terms in index.instances.items() if is_jvm(kind) for term in terms}
    for term, paths in index.defined.items():
        if is_jvm(term) or term in typed:
            yield from (path for path in paths if path not in index.faults)


def _read(description: Description, paths: Iterable[Path]) -> None:
    for path in sorted(set(paths).difference(description.libraries, description.sources)):
        description.libraries.add(path)
        description.include(_library_file(path))


def _library_file(path: Path) -> Description:
    return _parsed(path, path.read_text(encoding="utf-8-sig"), shown_path(path))


@lru_cache(maxsize=256)
def _parsed(path: Path, text: str, shown_as: str) -> Description:
    """Parsed once for all pipelines of a process. Its locations have the path as it is shown, so that counts too."""
    file = Description(path)
    if _has_built_ins(path.parent):
        read_built_in(file, path, text)
    else:
        read_turtle(file, path, text, library=True)
    return file


def _strangers(description: Description) -> bool:
    """Whether the graph relies on a term that neither it nor jvrunner describes."""
    standard = tuple(iri for prefix, iri in PREFIXES.items() if prefix != "jvm")
    return any(
        isinstance(term, URIRef)
        and not str(term).startswith(standard)
        and term not in built_in_index().defined
        and not (description.value(term, RDF.type) or description.value(term, SH.path))
        for predicate in _REFERENCES
        for _, term in description.pairs(predicate)
    )


def _installed_files() -> Iterable[Path]:
    """The Turtle files in each package that an entry point names, found without importing it."""
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        top, *rest = entry.module.split(".")
        if spec := importlib.util.find_spec(top):
            for folder in spec.submodule_search_locations or ():
                yield from Path(folder, *rest).rglob("*.ttl")
            if spec.origin and not spec.submodule_search_locations:
                yield from Path(spec.origin).parent.glob(f"{top}.ttl")
