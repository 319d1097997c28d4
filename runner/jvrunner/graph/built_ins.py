"""Reads the built-in declarations. They have no faults to point at, so a quick parser without lines will do."""

from functools import cache
from pathlib import Path

import pyoxigraph as ox
from rdflib import XSD, BNode, Literal
from rdflib.term import Node

from jvrunner.diagnostics import Location, shown_path
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.vocabulary import iri

_STRING = ox.NamedNode(XSD.string)


def read_built_in(description: Description, path: Path, text: str) -> None:
    origin, node = Origin(Location(shown_path(path)), path.parent, library=True), cache(_node)
    quads = ox.parse(text, ox.RdfFormat.TURTLE, base_iri=path.as_uri(), rename_blank_nodes=True)
    for quad in quads:
        description.add(node(quad.subject), node(quad.predicate), node(quad.object), origin)
    description.prefixes.update(quads.prefixes)


def _node(term: ox.NamedNode | ox.BlankNode | ox.Literal) -> Node:
    if isinstance(term, ox.NamedNode):
        return iri(term.value)
    if isinstance(term, ox.BlankNode):
        return BNode(f"n{term.value}")
    if term.language or term.datatype == _STRING:
        return Literal(term.value, lang=term.language)
    return Literal(term.value, datatype=iri(term.datatype.value), normalize=False)
