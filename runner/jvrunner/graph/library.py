"""Loads the declarations that come with jvrunner and with installed packages.

Parsing them all would double the start-up time, so a built-in file is read only once the graph mentions
a term that it defines.
"""

import importlib.util
import re
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from rdflib import RDF, URIRef
from rdflib.term import Node

import jvrunner_shapes
from jvrunner.graph.description import Description
from jvrunner.graph.turtle import read_turtle
from jvrunner.graph.vocabulary import JVM, PREFIXES

ENTRY_POINT_GROUP = "jvrunner.processors"
BUILT_IN = Path(jvrunner_shapes.__file__).parent


@cache
def built_in_terms() -> dict[Node, Path]:
    """Each term with the file that defines it, which is the one where it starts a line."""
    return {
        JVM[name]: path
        for path in sorted(BUILT_IN.rglob("*.ttl"))
        for name in re.findall(r"^jvm:(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE)
    }


def load_library(description: Description, *, everything: bool = False) -> None:
    terms = built_in_terms()
    wanted = set(terms.values()) if everything else {terms[JVM.ChannelShape]}
    if everything or _mentions_strangers(description):
        _read(description, _installed_files())
    if not all(description.origin(declared).library for declared in description.instances(JVM.Processor)):
        wanted.add(terms[JVM.DeclarationShape])
    while _read(description, wanted | {terms[term] for term in description.graph.objects() if term in terms}):
        pass


def load_term(description: Description, term: Node) -> None:
    """Add what jvrunner's own declarations say of `term`, if they define it."""
    path = built_in_terms().get(term)
    if path and path not in description.libraries:
        _read(description, [path])


def _read(description: Description, paths: Iterable[Path]) -> bool:
    unread = sorted({path.resolve() for path in set(paths)} - description.libraries - set(description.sources))
    for path in unread:
        description.libraries.add(path)
        read_turtle(description, path, path.read_text(encoding="utf-8-sig"), library=True)
    return bool(unread)


def _mentions_strangers(description: Description) -> bool:
    """Whether the graph uses a class or value type that neither it nor jvrunner defines."""
    graph, standard = description.graph, tuple(iri for prefix, iri in PREFIXES.items() if prefix != "jvm")
    return any(
        isinstance(term, URIRef)
        and not str(term).startswith(standard)
        and term not in built_in_terms()
        and (term, RDF.type, None) not in graph
        for predicate in (RDF.type, JVM.type, JVM.base, JVM.uses, JVM.columns, JVM.constraint)
        for term in graph.objects(None, predicate)
    )


def _installed_files() -> Iterable[Path]:
    """The Turtle files in each package that an entry point names, found without importing it."""
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        top, *rest = entry.module.split(".")
        if spec := importlib.util.find_spec(top):
            for folder in spec.submodule_search_locations or ():
                yield from Path(folder, *rest).glob("*.ttl")
            if spec.origin and not spec.submodule_search_locations:
                yield from Path(spec.origin).parent.glob(f"{top}.ttl")
