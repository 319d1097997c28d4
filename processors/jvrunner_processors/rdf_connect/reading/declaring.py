"""Gives each class of processors a declaration of ours, for chains, channels and `list`."""

from dataclasses import replace

from rdflib import RDF, RDFS, SH, BNode, Literal
from rdflib.term import Node

from jvrunner.language import JVM, is_jvm
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.shapes import Field
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC, RDFL

_DIRECTIONS = {RDFC.Reader: JVM.reads, RDFC.Writer: JVM.writes}
_SHOWN = (SH.path, SH.datatype, SH["class"], SH["in"], SH.minCount, SH.maxCount, SH.defaultValue, SH.description)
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
            shown = [
                (predicate, value) for predicate, value, _ in description.about(field.shape) if predicate in _SHOWN
            ]
            say(kind, (SH.property, say(BNode(), (SH.name, Literal(field.name)), *shown)))
    say(kind, *((predicate, value) for predicate, value, _ in description.about(JVM.ForeignProcessor)))
    for role, direction in _DIRECTIONS.items():
        ports = [field for field in fields if field.kind == role]
        for port in ports:
            name, optional = Literal(port.name), Literal(not port.least)
            say(kind, (direction, say(BNode(), (JVM.name, name), (JVM.optional, optional))))
        if any(not port.is_single for port in ports) or _may_nest(definitions, fields, role):
            say(kind, (direction, say(BNode(), (JVM.anyName, Literal(True)), (JVM.optional, Literal(True)))))


def declare_other_classes(definitions: Definitions) -> None:
    """Those of channels, runners and arguments, lest they be taken for misspelt processors."""
    description = definitions.description
    origin = description.origin(JVM.ForeignProcessor)
    used = {value for _, _, value, said in description.statements() if not said.library}
    for kind in {*_OWN_CLASSES, *(kind for node in used for kind in description.values(node, RDF.type))}:
        if not (is_jvm(kind) or description.about(kind)):
            description.add(kind, RDF.type, RDFS.Class, origin)


def _may_nest(definitions: Definitions, fields: list[Field], role: Node) -> bool:
    """Whether an object among the arguments can have such a port."""
    kinds = [field.kind for field in fields if field.kind and not field.is_port]
    for kind in kinds:
        nested = definitions.shapes.fields(kind)
        if kind == RDFL.TypedExtract or any(field.kind == role for field in nested):
            return True
        kinds += {field.kind for field in nested if field.kind and field.kind not in kinds}
    return False
