"""Writes the statements that runners are sent. JavaScript's reads each processor's arguments from them."""

import json
from collections.abc import Iterable, Mapping

from rdflib import RDF, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner.language import Catalog, is_jvm
from jvrunner_processors.rdf_connect.reading.arguments import Arguments
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.vocabulary import escaped_iri

Triple = tuple[Node, Node, Node]


def pipeline_text(
    definitions: Definitions, catalog: Catalog, processors: Mapping[Node, Arguments], iris: Mapping[Node, str]
) -> str:
    """N-Triples, in the order written, which is that of a processor's values."""
    sockets = [socket for found in processors.values() for socket in found.sockets.values() if socket.field.is_property]
    rewired = {(socket.holder, socket.field.path) for socket in sockets}
    # A processor's first class counts.
    triples: list[Triple] = [(node, RDF.type, kind) for node in processors if (kind := definitions.kind(node))]
    triples += [triple for triple in _foreign(definitions, catalog) if triple[:2] not in rewired]
    triples += [
        (node, field.path, term)
        for found in processors.values()
        for node, field, term in found.defaults
        if not field.is_port
    ]
    for socket in sockets:
        for channel in (URIRef(port.iri) for port in socket.ports if port.iri):
            triples += [(socket.holder, socket.field.path, channel), (channel, RDF.type, socket.field.kind or RDF.nil)]
    names = {node: f"<{iri}>" for node, iri in iris.items()}
    return "".join(f"{' '.join(_spelled(term, names) for term in triple)} .\n" for triple in dict.fromkeys(triples))


def _foreign(definitions: Definitions, catalog: Catalog) -> Iterable[Triple]:
    """All that the user's files say, but of our own processors, whose passwords are no business of a runner."""
    written = [(s, p, value) for s, p, value, origin in definitions.description.statements() if not origin.library]
    ours = {node for node in catalog.processors() if not definitions.kind(node)}
    waiting = [value for s, p, value in written if s in ours or is_jvm(p)]
    while waiting:
        node = waiting.pop()
        if isinstance(node, BNode) and node not in ours and not definitions.kind(node):
            ours.add(node)
            waiting += [value for _, value, _ in definitions.description.about(node)]
    return [(s, p, value) for s, p, value in written if s not in ours and not is_jvm(p) and not is_jvm(value)]


def _spelled(term: Node, names: dict[Node, str]) -> str:
    if isinstance(term, BNode):
        return names.setdefault(term, f"_:b{len(names)}")
    if not isinstance(term, Literal):
        return f"<{escaped_iri(str(term))}>"
    text = json.dumps(str(term), ensure_ascii=False)
    if term.language:
        return f"{text}@{term.language}"
    return f"{text}^^{_spelled(term.datatype, names)}" if term.datatype else text
