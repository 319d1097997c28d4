"""The formats of RDF files, and how to tell which one a file has."""

import re
from pathlib import PurePosixPath

from pyoxigraph import RdfFormat

FORMATS = {
    "turtle": RdfFormat.TURTLE,
    "trig": RdfFormat.TRIG,
    "n-triples": RdfFormat.N_TRIPLES,
    "n-quads": RdfFormat.N_QUADS,
    "json-ld": RdfFormat.JSON_LD,
    "rdf-xml": RdfFormat.RDF_XML,
}
_EXTENSIONS = {f".{syntax.file_extension}": name for name, syntax in FORMATS.items()}
_LIKELY = {".json": "json-ld", ".xml": "rdf-xml", ".owl": "rdf-xml"}

_NODE = r"(<[^>\s]*>|_:\S+)"
_TRIPLE_LINE = rf"{_NODE} {_NODE} .*\.\r?\n"
_TELLING_CHARACTERS = 8192
_BEGINNINGS = {
    "json-ld": r'\s*(\{\s*["}]|\[\s*\{|\[\s*\]\s*$)',
    "rdf-xml": r"\s*<([?!]|[\w:.-]+\s)",
    "n-quads": rf'(.*\n)*?{_NODE}\s+{_NODE}\s+({_NODE}|"([^"\\]|\\.)*"\S*)\s+{_NODE}\s*\.',
}


def format_to_write(name: str) -> str:
    return (_EXTENSIONS | _LIKELY)[_extension(name)]


def format_to_read(name: str, beginning: str) -> str:
    """By its extension, else by how it begins. TriG includes Turtle and N-Triples."""
    # Only what begins as N-Triples can turn out to be N-Quads much later.
    if not re.match(_TRIPLE_LINE, beginning):
        beginning = beginning[:_TELLING_CHARACTERS]
    looks = (found for found, pattern in _BEGINNINGS.items() if re.match(pattern, beginning))
    return _EXTENSIONS.get(_extension(name)) or next(looks, "trig")


def _extension(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix
