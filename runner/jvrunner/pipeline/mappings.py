"""Reads the triples maps that a property names, from the pipeline or from files, into an `RdfMapping`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from rdflib import RDF, BNode, Literal
from rdflib.term import Node

from jvrunner.diagnostics import shown_path
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.sources import local_file, read_source
from jvrunner.graph.turtle import read_turtle
from jvrunner.graph.vocabulary import JVM
from jvrunner.pipeline.rml import NAMESPACES, Part, triples_maps
from jvrunner.pipeline.schemas import Unusable
from jvrunner.pipeline.syntaxes import SYNTAXES
from jvrunner.pipeline.term_maps import TermMaps, constant
from jvrunner.schema.rdf import DEFAULT_GRAPHS, Constant, RdfMapping, Rule, TermMap, TriplesMap

_RECORDS = re.compile(r"\$(\.[^.\[\]*?()]+|\['[^']+'\])*(\.?\[\*\]|\.\*)?")
"""A JSONPath that only leads to the records, and so leaves none of the table's rows out."""


def read_mapping(description: Description, given: list[tuple[Node, Origin]], number: int) -> RdfMapping:
    """`given` are files, triples maps, or lists of these. Raises `Unusable` once every fault is reported."""
    # A file's statements stay out of the pipeline's graph, which is proven by now.
    files = Description(description.path)
    files.diagnostics, files.secrets = description.diagnostics, description.secrets
    reader, found = _Reader(), []
    for value, origin in given:
        for each in description.members(value) or [value]:
            if isinstance(each, BNode) or description.about(each):
                found.append((description, each))
            else:
                with reader.going_on():
                    _load(files, each, origin)
    description.sources += [path for path in files.sources if path not in description.sources]
    found += [(files, node) for node in triples_maps(files)]
    maps = tuple(made for graph, node in found for made in reader.triples_map(graph, node))
    if reader.failed:
        raise Unusable
    prefixes = {name: iri for graph, _ in found for name, iri in graph.prefixes.items() if iri not in NAMESPACES}
    return RdfMapping(maps, reader.terms.columns, tuple(reader.nulls), prefixes, number)


def _load(files: Description, value: Node, origin: Origin) -> None:
    try:
        path = SYNTAXES[JVM.Path](str(local_file(value) or value), origin.folder)
    except ValueError as error:
        files.refuse(origin.location, "mapping", f"{files.show(value)} is no triples map and no file: {error}")
        raise Unusable from None
    assert isinstance(path, Path)
    if path.resolve() in files.sources:
        return
    known = len(triples_maps(files))
    if path.suffix.lower() in (".yml", ".yaml", ".yarrrml"):
        files.refuse(origin.location, "mapping", "a mapping is Turtle, not YARRRML", "convert it to RML first")
    elif (text := read_source(files, path, origin.location)) is not None:
        read_turtle(files, path, text)
    if files.readable and len(triples_maps(files)) == known:
        hint = f"a mapping's terms are in one of {', '.join(NAMESPACES)}"
        files.refuse(origin.location, "mapping", f"{shown_path(path)} has no triples map", hint)
    if not files.readable:
        raise Unusable


class _Reader:
    def __init__(self) -> None:
        self.terms = TermMaps()
        self.nulls: list[str] = []
        self.failed = False
        self._source: object = None

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except Unusable:
            self.failed = True

    def triples_map(self, description: Description, node: Node) -> Iterator[TriplesMap]:
        subject, graphs, rules = None, [], []
        with self.going_on():
            part = Part(description, node, "triples map")
            with self.going_on():
                self._check_source(part)
            with self.going_on():
                subject = self._subject(part)
                for subject_map in part.parts("subject map", "subjectMap"):
                    graphs = self.terms.of(subject_map, "graph")
                    classes = [constant(subject_map, "class", value, "class") for value in subject_map.all("class")]
                    rules += _rules([Constant(RDF.type.n3())], [*classes], graphs)
            for value in part.all("predicateObjectMap"):
                with self.going_on():
                    rules += self._pairs(part.part("predicate-object map", "predicateObjectMap", value), graphs)
        if subject:
            yield TriplesMap(subject, tuple(dict.fromkeys(rules)))

    def _subject(self, part: Part) -> TermMap:
        if part.one("subjectMap", "subject") is None:
            raise part.fault("needs a subject map", 'add: rr:subjectMap [ rr:template "https://example.org/{id}" ]')
        base = part.one("baseIRI")
        self.terms.base = None if base is None else constant(part, "baseIRI", base, "base").term[1:-1]
        return self.terms.of(part, "subject")[0]

    def _pairs(self, part: Part, graphs: list[TermMap]) -> list[Rule]:
        objects: list[TermMap] = [constant(part, "object", value, "object") for value in part.all("object")]
        objects += map(self._object, part.parts("object map", "objectMap"))
        predicates = self.terms.of(part, "predicate")
        if not (predicates and objects):
            raise part.fault(f"needs {'an object' if predicates else 'a predicate'}")
        return _rules(predicates, objects, [*graphs, *self.terms.of(part, "graph")])

    def _object(self, part: Part) -> TermMap:
        if (node := part.one("parentTriplesMap")) is None:
            return self.terms.read(part, "object")
        # With no join condition, the object is the subject that the parent makes of the same row.
        part.one("parentTriplesMap", "constant", "column", "reference", "template")
        parent, base = part.part("triples map", "parentTriplesMap", node), self.terms.base
        self._check_source(parent)
        subject, self.terms.base = self._subject(parent), base
        return subject

    def _check_source(self, part: Part) -> None:
        """The channel stands in for the logical source, which is only right if that is one whole table."""
        if (node := part.one("logicalSource", "logicalTable")) is None:
            return
        name = part.has("logicalSource", "logicalTable") or ""
        source = part.part("logical source", name, node)
        iterator = str(source.one("iterator") or "")
        self.terms.json_path = iterator.startswith("$")
        if iterator and not _RECORDS.fullmatch(iterator):
            hint = "read the records with a jvm:TableExtractor, and pick among them with a jvm:TableFilter"
            raise source.fault("has an iterator that is more than a JSONPath to a list of records", hint, "iterator")
        places = source.all("source", "tableName")
        self.nulls += [str(null) for place in places for null in Part(part.description, place, "source").all("null")]
        identity = iterator, {_identity(part.description, place) for place in places}
        if identity != (self._source or identity):
            hint = "give each source a jvm:RdfMapper of its own, or join them in a jvm:SqlQuery"
            raise part.fault("has another logical source than the triples maps before it; a mapper has one", hint, name)
        self._source = identity


def _rules(predicates: list[TermMap], objects: list[TermMap], graphs: list[TermMap]) -> list[Rule]:
    return [Rule(*terms) for terms in product(predicates, objects, graphs or [Constant(DEFAULT_GRAPHS[0])])]


def _identity(description: Description, node: Node) -> frozenset[str]:
    """Equal for two descriptions of a source that say the same."""
    if isinstance(node, Literal) or not description.about(node):
        return frozenset([str(node)])
    return frozenset(f"{p} {value}" for p, value, _ in description.about(node) if not isinstance(value, BNode))
