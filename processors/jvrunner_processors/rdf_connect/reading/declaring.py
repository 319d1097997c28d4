"""Gives each class of processors a declaration of ours, for chains, channels and `list`."""

from dataclasses import replace

from rdflib import RDF, RDFS, SH, XSD, BNode, Literal
from rdflib.term import Node

from jvrunner.language import JVM, is_jvm
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.shapes import Field
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC, RDFL

_DIRECTIONS = {RDFC.Reader: JVM.reads, RDFC.Writer: JVM.writes}
_SHOWN = (SH.path, SH["class"], SH["in"], SH.minCount, SH.maxCount, SH.defaultValue, SH.description)
_OWN_CLASSES = (RDFC.Pipeline, RDFC.Runner, RDFC.CommandRunner, RDFC.TcpRunner, RDFC.Reader, RDFC.Writer)


def declare(definitions: Definitions, kind: Node) -> None:
    description = definitions.description
    origin = replace(description.origin(JVM.ForeignProcessor), location=description.origin(kind).location)

    def say(subject: Node, *statements: tuple[Node, Node]) -> Node:
        for predicate, value in statements:
            description.add(subject, predicate, value, origin)
        return subject

    say(kind, (RDF.type, JVM.Processor), (RDFS.comment, Literal(definitions.comment(kind))))
    fields = definitions.shapes.inherited_fields(kind)
    for field in fields:
        if field.is_property and not field.is_port:
            shape = say(BNode(), (SH.name, Literal(field.name)))
            say(shape, *((p, value) for p, value, _ in description.about(field.shape) if p in _SHOWN))
            if field.datatype and str(field.datatype) in XSD:  # Their shapes also use xsd:iri and xsd:any.
                say(shape, (SH.datatype, field.datatype))
            say(kind, (SH.property, shape))
    say(kind, *((predicate, value) for predicate, value, _ in description.about(JVM.ForeignProcessor)))
    nested = _nested_fields(definitions, fields)
    every = fields + nested
    needs_writer = any(field.kind == RDFC.Writer and field.least for field in every)
    if not needs_writer and any(field.kind == RDFC.Reader for field in every):
        # A processor that is of use without a writer does something else with its input.
        say(kind, (JVM.mayStore, Literal(True)))
    is_open = any(field.kind == RDFL.TypedExtract for field in every)
    for role, direction in _DIRECTIONS.items():
        ports = {field.name: field for field in nested + fields if field.kind == role}
        for port in ports.values():
            optional = Literal(not port.least or port not in fields)
            say(kind, (direction, say(BNode(), (JVM.name, Literal(port.name)), (JVM.optional, optional))))
        # The arguments then tell which further ports there are.
        if is_open or any(field.kind == role for field in nested) or any(not port.is_single for port in ports.values()):
            say(kind, (direction, say(BNode(), (JVM.anyName, Literal(True)), (JVM.optional, Literal(True)))))


def declare_other_classes(definitions: Definitions) -> None:
    """Those of channels, runners and arguments, lest they be taken for misspelt processors."""
    description = definitions.description
    origin = description.origin(JVM.ForeignProcessor)
    used = {value for _, _, value, said in description.statements() if not said.library}
    for kind in {*_OWN_CLASSES, *(kind for node in used for kind in description.values(node, RDF.type))}:
        if not (is_jvm(kind) or description.about(kind)):
            description.add(kind, RDF.type, RDFS.Class, origin)


def _nested_fields(definitions: Definitions, fields: list[Field]) -> list[Field]:
    """Those of the objects that the fields take, at any depth."""
    found = list(fields)
    for field in found:
        if field.kind and not field.is_port:
            found += [each for each in definitions.shapes.fields(field.kind) if each not in found[len(fields) :]]
    return found[len(fields) :]
