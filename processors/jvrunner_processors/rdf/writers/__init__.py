"""Writes batches of quads as the parts of one document, a column at a time.

pyoxigraph's writers take a statement at a time under the interpreter's lock, and its RDF/XML can be malformed.
"""

from jvrunner_processors.rdf.writers.json_ld import JsonLd
from jvrunner_processors.rdf.writers.layout import Writer
from jvrunner_processors.rdf.writers.rdf_xml import RdfXml
from jvrunner_processors.rdf.writers.turtle import Turtle

WRITERS: dict[str, type[Writer]] = {
    "n-triples": Writer,
    "n-quads": Writer,
    "turtle": Turtle,
    "trig": Turtle,
    "json-ld": JsonLd,
    "rdf-xml": RdfXml,
}
