"""Writes RDF/XML."""

import re
from html import escape

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.rows import concatenate
from jvrunner.values.arrays import only
from jvrunner_processors.rdf.terms import RDF, Escaping, Parts, for_each_distinct, inside, unescaped
from jvrunner_processors.rdf.writers.layout import Writer, nested, plain_parts, starts_of

_NAME_START = "A-Za-z_\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0370-\u037d\u037f-\u1fff\u3001-\ud7ff"
_LOCAL_NAME = re.compile(f"[{_NAME_START}][{_NAME_START}0-9.-]*$")
_SYNTAX_NAMES = ("RDF", "Description", "ID", "about", "parseType", "resource", "nodeID", "datatype", "li")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\r": "&#13;"}


class RdfXml(Writer):
    beginning = f'<?xml version="1.0" encoding="UTF-8"?>\n<rdf:RDF xmlns:rdf="{RDF}">\n'.encode()
    ending = b"</rdf:RDF>\n"

    def write(self, quads: pa.RecordBatch) -> pa.Buffer:
        starts = starts_of([quads["subject"]])
        subject, value = Parts.of(only(starts[0], quads["subject"])), plain_parts(quads["object"], "RDF/XML")
        kind = pc.coalesce(_attribute("rdf:datatype", value.datatype), _attribute("xml:lang", value.language))
        closing = for_each_distinct(quads["predicate"], lambda term: f"</{_element(term)[1]}>")
        literals = concatenate(kind.fill_null(""), ">", _xml_safe(unescaped(value.text)), closing)
        opening = for_each_distinct(quads["predicate"], lambda term: '    <{1} xmlns="{0}"'.format(*_element(term)))
        return nested(
            starts,
            [
                concatenate("  <rdf:Description", _reference("rdf:about", subject), ">\n"),
                opening,
                pc.coalesce(literals, concatenate(_reference("rdf:resource", value), "/>")),
            ],
            ["\n", "\n  </rdf:Description>\n"],
        )


def _entity(character: str) -> str:
    if character not in _ENTITIES:
        raise Failure(f"XML cannot hold the character U+{ord(character):04X}, which a literal has; use Turtle")
    return _ENTITIES[character]


_xml_safe = Escaping('[&<>"\x00-\x08\x0b-\x1f\ufffe\uffff]', "&", _entity)


def _attribute(name: str, values: pa.Array) -> pa.Array:
    return concatenate(f' {name}="', _xml_safe(values), '"')


def _reference(name: str, nodes: Parts) -> pa.Array:
    # A label may begin with a digit, and a name in XML may not.
    return pc.coalesce(_attribute(name, nodes.iri), _attribute("rdf:nodeID", concatenate("n", inside(nodes.blank, 2))))


def _element(predicate: str) -> tuple[str, str]:
    """The namespace, escaped, and the local name."""
    iri = predicate[1:-1]
    local = _LOCAL_NAME.search(iri)
    if local is None or iri.removeprefix(RDF) in _SYNTAX_NAMES:
        raise Failure(f"RDF/XML cannot write the predicate {predicate} as the name of an element; use Turtle")
    return escape(iri[: local.start()]), local[0]
