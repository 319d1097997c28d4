"""The namespaces of RDF-Connect, and of the library with which it reads arguments."""

from rdflib import Namespace

RDFC = Namespace("https://w3id.org/rdf-connect#")
RDFL = Namespace("https://w3id.org/rdf-lens/ontology#")
