"""Which Turtle file of a package says something of which term."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs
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
        for path, summary in _summaries(sorted(set(files))).items():
            self._add(path, summary)

    def _add(self, path: Path, summary: "_Summary") -> None:
        for term in summary.subjects:
            self.defined[iri(term)].append(path)
        for term in summary.targets:
            self.targeted[iri(term)].append(path)
        for term, kind in summary.types:
            self.instances[iri(kind)].append(iri(term))
        if summary.faults:
            self.faults[path] = tuple(summary.faults)


class _Summary(NamedTuple):
    subjects: Sequence[str]
    targets: Sequence[str]
    types: Sequence[tuple[str, str]]
    faults: Sequence[Diagnostic]


def _summaries(paths: list[Path]) -> dict[Path, _Summary]:
    """Parsing all files would take a twentieth of a short run, so what they say is kept in the user's cache."""
    versions = [(str(path), status.st_ctime_ns, status.st_size) for path in paths if (status := path.stat())]
    cache = platformdirs.user_cache_path("jvrunner") / f"index-{zlib.crc32(repr(paths).encode()):08x}.json"
    with suppress(OSError, ValueError):
        cached_versions, cached = json.loads(cache.read_bytes())
        if list(map(tuple, cached_versions)) == versions:
            return {path: _Summary(*fields) for path, fields in zip(paths, cached, strict=True)}
    summaries = {path: _summary(path) for path in paths}
    if not any(summary.faults for summary in summaries.values()):
        with suppress(OSError):
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_text(json.dumps([versions, list(summaries.values())]))
    return summaries


def _summary(path: Path) -> _Summary:
    faults: list[Diagnostic] = []
    try:
        statements = list(_quickly(path))
    except (SyntaxError, OSError):
        # The parser that loads a file takes a little more than Turtle, and says better what is wrong.
        statements = list(_as_loaded(path, faults))
    subjects = dict.fromkeys(subject for subject, _, _ in statements if subject)
    targets = dict.fromkeys(value for _, predicate, value in statements if value and predicate in _TARGETS)
    types = [(s, value) for s, predicate, value in statements if s and value and predicate == _TYPE]
    return _Summary(list(subjects), list(targets), types, faults)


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
