"""Which Turtle file of a package says something of which term."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyoxigraph as ox
from rdflib import RDF, SH, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import Diagnostic, Location, shown_path
from jvrunner.graph.description import Description
from jvrunner.graph.sources import read_source
from jvrunner.graph.turtle import read_turtle
from jvrunner.graph.vocabulary import iri

_TYPE = str(RDF.type)
_TARGETS = {str(target) for target in (SH.targetClass, SH.targetSubjectsOf, SH.targetObjectsOf)}
_Statement = tuple[str | None, str, str | None]
"""Its IRIs. None stands for a blank node or a literal."""


class Index:
    def __init__(self, files: Iterable[Path]) -> None:
        self.defined: defaultdict[Node, list[Path]] = defaultdict(list)
        """The files that have each term as a subject."""
        self.targeted: defaultdict[Node, list[Path]] = defaultdict(list)
        """The files that have a shape with each term as its target."""
        self.instances: defaultdict[Node, list[Node]] = defaultdict(list)
        self.faults: dict[Path, tuple[Diagnostic, ...]] = {}
        """Why a file cannot be read. What it says before its fault is in the index."""
        for path in sorted(set(files)):
            status = path.stat()
            self._add(path, _summary(path, status.st_mtime_ns, status.st_size))

    def _add(self, path: Path, summary: "_Summary") -> None:
        for term in summary.subjects:
            self.defined[term].append(path)
        for term in summary.targets:
            self.targeted[term].append(path)
        for term, kind in summary.types:
            self.instances[kind].append(term)
        if summary.faults:
            self.faults[path] = summary.faults


@dataclass(frozen=True)
class _Summary:
    subjects: tuple[Node, ...]
    targets: tuple[Node, ...]
    types: tuple[tuple[Node, Node], ...]
    faults: tuple[Diagnostic, ...]


@lru_cache(maxsize=1024)
def _summary(path: Path, _modified: int, _size: int) -> _Summary:
    faults: list[Diagnostic] = []
    try:
        statements = list(_quickly(path))
    except (SyntaxError, OSError):
        # The parser that loads a file takes a little more than Turtle, and says better what is wrong.
        statements = list(_as_loaded(path, faults))
    subjects = dict.fromkeys(subject for subject, _, _ in statements if subject)
    targets = dict.fromkeys(value for _, predicate, value in statements if value and predicate in _TARGETS)
    types = [(iri(s), iri(value)) for s, predicate, value in statements if s and value and predicate == _TYPE]
    return _Summary(tuple(map(iri, subjects)), tuple(map(iri, targets)), tuple(types), tuple(faults))


def _quickly(path: Path) -> Iterator[_Statement]:
    """Oxigraph keeps no lines, but is many times as fast as rdflib."""
    for quad in ox.parse(path.read_bytes(), ox.RdfFormat.TURTLE, base_iri=path.as_uri(), lenient=True):
        subject, predicate = quad.subject, quad.predicate.value
        value = quad.object if predicate == _TYPE or predicate in _TARGETS else None
        if value is not None or isinstance(subject, ox.NamedNode):
            yield _oxigraph_iri(subject), predicate, _oxigraph_iri(value)


def _as_loaded(path: Path, faults: list[Diagnostic]) -> Iterator[_Statement]:
    description = Description(path)
    if (text := read_source(description, path, Location(shown_path(path)))) is not None:
        read_turtle(description, path, text)
    faults += description.diagnostics
    for subject, predicate, value, _ in description.statements():
        yield _rdflib_iri(subject), str(predicate), _rdflib_iri(value)


def _oxigraph_iri(term: object) -> str | None:
    return term.value if isinstance(term, ox.NamedNode) else None


def _rdflib_iri(term: Node) -> str | None:
    return str(term) if isinstance(term, URIRef) else None
