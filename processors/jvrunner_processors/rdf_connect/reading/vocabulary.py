"""The namespaces of RDF-Connect and of the library with which it reads arguments, and how an IRI is spelled."""

import re
from urllib.parse import quote

from rdflib import Namespace

RDFC = Namespace("https://w3id.org/rdf-connect#")
RDFL = Namespace("https://w3id.org/rdf-lens/ontology#")


def escaped_iri(iri: str) -> str:
    """Our parser takes characters in an IRI that those of the runners refuse."""
    return re.sub(r'[\x00-\x20<>"{}|^`\\]', lambda found: quote(found[0]), iri)
