"""The terms that the runner itself understands. `jvrunner_shapes` describes them."""

from rdflib import Namespace, URIRef
from rdflib.term import Node

JVM = Namespace("https://w3id.org/conn/jvm#")

CHANNEL_CLASSES = (JVM.Channel, JVM.MemoryChannel, JVM.HttpChannel)

PREFIXES = {
    "jvm": str(JVM),
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


def is_jvm(term: Node) -> bool:
    return isinstance(term, URIRef) and term.startswith(JVM)


def local_name(term: Node) -> str:
    return str(term).rpartition("#")[2].rpartition("/")[2]
