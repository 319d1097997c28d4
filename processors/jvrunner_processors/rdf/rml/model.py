"""A mapping, as the mapper receives it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:  # A host that only runs the mapper has no use for rdflib.
    from jvrunner.checks import Location

TermType = Literal["IRI", "URI", "UnsafeIRI", "UnsafeURI", "BlankNode", "Literal"]

DEFAULT_GRAPHS = ("<http://www.w3.org/ns/r2rml#defaultGraph>", "<http://w3id.org/rml/defaultGraph>")


@dataclass(frozen=True)
class Constant:
    term: str
    """In the syntax of N-Triples."""


@dataclass(frozen=True)
class Fresh:
    """A new blank node for each row."""

    number: int


@dataclass(frozen=True)
class Template:
    """A term made of a row's values. A plain reference to a column has no `texts`."""

    term_type: TermType
    columns: tuple[str, ...]
    texts: tuple[str, ...] = ()
    """What stands before, between and after the columns."""
    datatype: "TermMap | None" = None
    language: "TermMap | None" = None
    base: str | None = None


TermMap = Constant | Fresh | Template


@dataclass(frozen=True)
class Rule:
    """One quad about the subject of each row."""

    predicate: TermMap
    object: TermMap
    graph: TermMap


@dataclass(frozen=True)
class TriplesMap:
    subject: TermMap
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class RdfMapping:
    maps: tuple[TriplesMap, ...]
    columns: Mapping[str, "Location"]
    """Each column that it needs, with where it is first named."""
    nulls: tuple[str, ...]
    """What its logical source declares to be null."""
    prefixes: Mapping[str, str]
    number: int
    """Tells it from the pipeline's other mappings, whose blank nodes are not its own."""


def find_column(name: str, names: Collection[str]) -> str | None:
    """The column of that name, else the only one that differs just in case and surrounding spaces."""
    if name in names:
        return name
    alike = [other for other in names if other.strip().casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else None
