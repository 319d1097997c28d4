"""The terms that the runner itself understands. `jvrunner_shapes` describes them."""

from functools import lru_cache

from rdflib import Namespace, URIRef
from rdflib.term import Node


@lru_cache(maxsize=4096)
def iri(text: str) -> URIRef:
    """rdflib is slow to make a term and to compare two, unless they are the same object."""
    return URIRef(text)


class _Namespace(Namespace):
    def term(self, name: str) -> URIRef:
        return iri(self + name)


JVM = _Namespace("https://w3id.org/conn/jvm#")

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
