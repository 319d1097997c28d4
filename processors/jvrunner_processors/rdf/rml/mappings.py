"""Reads the triples maps that a property names, from the pipeline or from files, into an `RdfMapping`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from jvrunner import shown_path
from jvrunner.checks import Diagnostic, InvalidPipeline, Value, read_turtle
from jvrunner_processors.rdf.rml.model import DEFAULT_GRAPHS, Constant, RdfMapping, Rule, TermMap, TriplesMap
from jvrunner_processors.rdf.rml.parts import NAMESPACES, Part, map_statements, refusal
from jvrunner_processors.rdf.rml.term_maps import TermMaps, constant

_TYPE = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>"
_RECORDS = re.compile(r"\$(\.[^.\[\]*?()]+|\['[^']+'\])*(\.?\[\*\]|\.\*)?")
"""A JSONPath that only leads to the records, and so leaves none of the table's rows out."""


def read_mapping(given: list[Value]) -> RdfMapping:
    """`given` are files, triples maps, or lists of these. Raises `InvalidPipeline` with every fault."""
    reader, nodes, files = _Reader(), [], []
    for value in given:
        for each in value.members() or [value]:
            if each.is_blank or each.statements():
                nodes.append(each)
            else:
                with reader.going_on():
                    files.append(_mapping_file(each))
    with reader.going_on():
        nodes += _triples_maps_in(files)
    maps = tuple(made for node in nodes for made in reader.triples_map(node))
    if reader.faults:
        raise InvalidPipeline(reader.faults)
    prefixes = {name: iri for node in nodes for name, iri in node.prefixes.items() if iri not in NAMESPACES}
    return RdfMapping(maps, reader.terms.columns, tuple(reader.nulls), prefixes, given[0].number)


def _mapping_file(value: Value) -> Value:
    try:
        path = value.path()
    except ValueError as error:
        raise refusal(value, f"{value} is no triples map and no file: {error}") from None
    if path.suffix.lower() in (".yml", ".yaml", ".yarrrml"):
        raise refusal(value, "a mapping is Turtle, not YARRRML", "convert it to RML first")
    return value


def _triples_maps_in(files: list[Value]) -> list[Value]:
    nodes = [node for node in read_turtle(*files) if map_statements(node)]
    with_maps = {Path(said.location.file).resolve() for node in nodes for said in map_statements(node)}
    for file in files:
        if file.path().resolve() not in with_maps:
            hint = f"a mapping's terms are in one of {', '.join(NAMESPACES)}"
            raise refusal(file, f"{shown_path(file.path())} has no triples map", hint)
    return nodes


class _Reader:
    def __init__(self) -> None:
        self.terms = TermMaps()
        self.nulls: list[str] = []
        self.faults: list[Diagnostic] = []
        self._source: object = None

    @contextmanager
    def going_on(self) -> Iterator[None]:
        try:
            yield
        except InvalidPipeline as invalid:
            self.faults += invalid.diagnostics

    def triples_map(self, node: Value) -> Iterator[TriplesMap]:
        subject, graphs, rules = None, [], []
        with self.going_on():
            part = Part(node, "triples map")
            with self.going_on():
                self._check_source(part)
            with self.going_on():
                subject = self._subject(part)
                for subject_map in part.parts("subject map", "subjectMap"):
                    graphs = self.terms.of(subject_map, "graph")
                    classes = [constant(subject_map, "class", value, "class") for value in subject_map.all("class")]
                    rules += _rules([Constant(_TYPE)], [*classes], graphs)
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
        given = source.one("iterator")
        iterator = given.text if given else ""
        self.terms.json_path = iterator.startswith("$")
        if iterator and not _RECORDS.fullmatch(iterator):
            hint = "read the records with a jvm:TableExtractor, and pick among them with a jvm:TableFilter"
            raise source.fault("has an iterator that is more than a JSONPath to a list of records", hint, "iterator")
        places = source.all("source", "tableName")
        self.nulls += [null.text for place in places for null in Part(place, "source").all("null")]
        identity = iterator, {_identity(place) for place in places}
        if identity != (self._source or identity):
            hint = "give each source a mapper of its own, or join them in a jvm:SqlQuery"
            raise part.fault("has another logical source than the triples maps before it; a mapper has one", hint, name)
        self._source = identity


def _rules(predicates: list[TermMap], objects: list[TermMap], graphs: list[TermMap]) -> list[Rule]:
    return [Rule(*terms) for terms in product(predicates, objects, graphs or [Constant(DEFAULT_GRAPHS[0])])]


def _identity(node: Value) -> frozenset[str]:
    """Equal for two descriptions of a source that say the same."""
    if not node.statements():
        return frozenset([node.text])
    return frozenset(f"{said.text} {value.text}" for said, value in node.statements() if not value.is_blank)
