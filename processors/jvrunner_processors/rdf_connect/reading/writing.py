"""Writes statements as Turtle for a person, in their order, which gives that of a processor's values."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from rdflib import RDF, XSD, BNode, Literal
from rdflib.term import Node

from jvrunner.language import Description
from jvrunner_processors.rdf_connect.reading.sending import Triple
from jvrunner_processors.rdf_connect.reading.vocabulary import escaped_iri

WIDTH = 116
INDENT = "    "
_BARE: dict[Node | None, str] = {XSD.boolean: "true|false", XSD.integer: r"-?[0-9]+", XSD.decimal: r"-?[0-9]+\.[0-9]+"}


def as_turtle(description: Description, triples: list[Triple]) -> str:
    writer = _Writer(description, triples)
    body = "\n".join(writer.subjects())
    prefixes = "".join(f"@prefix {prefix}: <{description.prefixes[prefix]}> .\n" for prefix in sorted(writer.prefixes))
    return f"{prefixes}\n{body}"


class _Writer:
    def __init__(self, description: Description, triples: list[Triple]) -> None:
        self._description = description
        self._document = description.path.absolute().as_uri()
        self._unwritten: dict[Node, dict[Node, list[Node]]] = {}
        for subject, predicate, value in triples:
            self._unwritten.setdefault(subject, {}).setdefault(predicate, []).append(value)
        self._mentions = Counter(value for _, _, value in triples)
        self._labels: dict[Node, str] = {}
        self.prefixes: set[str] = set()

    def subjects(self) -> Iterator[str]:
        """Blank nodes that are mentioned once come last, since only those in a cycle are left by then."""
        for subject in sorted(self._unwritten, key=self._is_inline):
            if subject in self._unwritten:
                name = self._name(subject) if self._mentions[subject] or not isinstance(subject, BNode) else "[]"
                yield _laid_out(f"{name} ", self._properties(subject, INDENT), " ;", INDENT, " .\n")

    def _is_inline(self, node: Node) -> bool:
        return isinstance(node, BNode) and self._mentions[node] == 1 and node not in self._labels

    def _properties(self, node: Node, indent: str) -> list[str]:
        return [
            _laid_out(
                f"{self._predicate(predicate)} ",
                [self._value(each, indent) for each in values],
                ",",
                indent + INDENT,
                "",
            )
            for predicate, values in self._unwritten.pop(node, {}).items()
        ]

    def _predicate(self, predicate: Node) -> str:
        return "a" if predicate == RDF.type else self._name(predicate)

    def _value(self, term: Node, indent: str) -> str:
        if isinstance(term, Literal):
            return self._literal(term)
        if term == RDF.nil:
            return "()"
        if not self._is_inline(term):
            return self._name(term)
        deeper, cells = indent + INDENT, list(self._description.cells(term))
        if cells and all(self._is_inline(cell) and len(self._description.about(cell)) == 2 for cell in cells):
            members = [self._unwritten.pop(cell)[RDF.first][0] for cell in cells]
            return _laid_out("( ", [self._value(member, deeper) for member in members], "", deeper, " )")
        properties = self._properties(term, deeper)
        return _laid_out("[ ", properties, " ;", deeper, " ]") if properties else "[]"

    def _literal(self, term: Literal) -> str:
        if term.datatype in _BARE and re.fullmatch(_BARE[term.datatype], term):
            return str(term)
        text = json.dumps(str(term), ensure_ascii=False)
        if term.language:
            return f"{text}@{term.language}"
        return f"{text}^^{self._name(term.datatype)}" if term.datatype else text

    def _name(self, term: Node) -> str:
        if isinstance(term, BNode):
            return self._labels.setdefault(term, f"_:b{len(self._labels) + 1}")
        iri = str(term)
        if iri.startswith("file:///"):
            return f"<{escaped_iri(self._relative(iri))}>"
        for prefix, namespace in self._description.prefixes.items():
            if iri.startswith(namespace) and re.fullmatch(r"\w[\w-]*", iri[len(namespace) :], re.ASCII):
                self.prefixes.add(prefix)
                return f"{prefix}:{iri[len(namespace) :]}"
        return f"<{escaped_iri(iri)}>"

    def _relative(self, iri: str) -> str:
        """So the output can be moved along with its folder."""
        if iri == self._document or iri.startswith(f"{self._document}#"):
            return iri.removeprefix(self._document)
        folder, _, name = iri.removeprefix("file://").rpartition("/")
        here = posixpath.dirname(self._document.removeprefix("file://"))
        if posixpath.commonpath([f"{folder}/", here]) == "/":
            return iri
        way = posixpath.relpath(f"{folder}/", here)
        relative = name if way == "." else f"{way}/{name}"
        return relative if re.match(r"[^/:#?]+(/|$)", relative) else f"./{relative}"


def _laid_out(start: str, parts: list[str], separator: str, indent: str, end: str) -> str:
    """On one line if they fit, and else with a line for each."""
    line = start + f"{separator} ".join(parts)
    if "\n" in line or len(indent + line) > WIDTH:
        line = start + f"{separator}\n{indent}".join(parts)
    return line + end
