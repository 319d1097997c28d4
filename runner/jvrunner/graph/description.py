"""A pipeline as a graph that remembers where each statement was written."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path
from typing import Any

from rdflib import RDF, RDFS, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import Diagnostic, Location, shown_path
from jvrunner.graph.vocabulary import PREFIXES, is_jvm, local_name
from jvrunner.secrets import Secrets

Triple = tuple[Node, Node, Node]


@dataclass(frozen=True)
class Origin:
    location: Location
    folder: Path
    """What a relative path in the statement is relative to."""
    library: bool = False
    """Whether it is part of jvrunner or an installed package rather than of the user's files."""


class Description:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.prefixes = dict(PREFIXES)
        self.secrets = Secrets()
        self.diagnostics: list[Diagnostic] = []
        self.readable = True
        """False after a syntax error, since further faults would only follow from it."""
        self.faulty: set[Node] = set()
        self.faulty_properties: set[tuple[Node, Node | None]] = set()
        self.sources: list[Path] = []
        """The user's own files."""
        self.attachments: list[Path] = []
        """The files that parsers have read, whose statements are not in the graph."""
        self.fetched: dict[str, str] = {}
        """The SHA-256 of each import by URL."""
        self.libraries: set[Path] = set()
        self.labels: dict[Node, str] = {}
        """What to call a node whose IRI does not say."""
        self.bare_names = False
        """Whether messages leave the prefix off jvrunner's terms, for a language that has no prefixes."""
        self.step_names: dict[Node, str] = {}
        """What each processor is called once the pipeline is built."""
        self.parents: dict[Node, Node] = {}
        """For a processor inside a composite, that composite."""
        self.arguments: dict[Node, dict[str, object]] = {}
        """Those of each processor that a translator has checked, in place of what its properties would give."""
        self._origins: dict[Node, dict[tuple[Node, Node], Origin]] = {}
        self._values: dict[tuple[Node, Node], dict[Node, None]] = {}
        self._pairs: dict[Node, dict[tuple[Node, Node], None]] = {}
        self._uses: dict[Node, dict[tuple[Node, Node], None]] = {}
        self._ranks: dict[Node, int] = {}
        self._base = path.absolute().parent.as_uri().removesuffix("/") + "/"

    def add(self, subject: Node, predicate: Node, value: Node, origin: Origin) -> None:
        self._ranks.setdefault(subject, len(self._ranks))
        self._origins.setdefault(subject, {}).setdefault((predicate, value), origin)
        self._values.setdefault((subject, predicate), {})[value] = None
        self._pairs.setdefault(predicate, {})[subject, value] = None
        self._uses.setdefault(value, {})[subject, predicate] = None

    def include(self, other: "Description") -> None:
        """Add what was read from another file, with its faults."""
        for statement in other.statements():
            self.add(*statement)
        self.prefixes.update(other.prefixes)
        self.diagnostics += other.diagnostics
        self.readable = self.readable and other.readable

    def remove(self, subject: Node, predicate: Node | None = None, value: Node | None = None) -> None:
        for p, v, _ in self.about(subject):
            if predicate in (None, p) and value in (None, v):
                del self._origins[subject][p, v]
                del self._values[subject, p][v]
                del self._pairs[p][subject, v]
                del self._uses[v][subject, p]

    def replace(self, triple: Triple, value: Node, origin: Origin | None = None) -> None:
        """The new value takes the old one's place among the values of its property."""
        subject, predicate, old = triple
        origin = origin or self.origin(*triple)
        later = list(dropwhile(lambda each: each != old, self.values(subject, predicate)))[1:]
        self.remove(*triple)
        self.add(subject, predicate, value, origin)
        for each in later:
            del self._values[subject, predicate][each]
            self.add(subject, predicate, each, self._origins[subject].pop((predicate, each)))

    def add_list(self, members: Iterable[Node], origin: Origin) -> Node:
        head: Node = RDF.nil
        for member in reversed(list(members)):
            head, rest = BNode(), head
            self.add(head, RDF.first, member, origin)
            self.add(head, RDF.rest, rest, origin)
        return head

    def about(self, subject: Node) -> list[tuple[Node, Node, Origin]]:
        """The statements about `subject`, in the order written."""
        return [(p, v, origin) for (p, v), origin in self._origins.get(subject, {}).items()]

    def statements(self) -> list[tuple[Node, Node, Node, Origin]]:
        return [(s, p, v, origin) for s, said in self._origins.items() for (p, v), origin in said.items()]

    def as_graph(self) -> Graph:
        """A copy, since rdflib's graph is slow to fill and few runs need one."""
        graph = Graph(bind_namespaces="none")
        for subject, predicate, value, _ in self.statements():
            graph.add((subject, predicate, value))
        return graph

    def pairs(self, predicate: Node) -> list[tuple[Node, Node]]:
        """The subject and value of each statement with `predicate`."""
        return list(self._pairs.get(predicate, ()))

    def uses(self, value: Node) -> list[tuple[Node, Node]]:
        """The subject and predicate of each statement with `value`."""
        return list(self._uses.get(value, ()))

    def values(self, subject: Node, predicate: Node) -> list[Node]:
        return list(self._values.get((subject, predicate), ()))

    def value(self, subject: Node, predicate: Node) -> Node | None:
        return next(iter(self.values(subject, predicate)), None)

    def get(self, subject: Node, predicate: Node, default: Any = None) -> Any:
        """The Python value of a literal."""
        value = self.value(subject, predicate)
        return value.toPython() if isinstance(value, Literal) else default

    def text(self, subject: Node, predicate: Node, default: str = "") -> str:
        value = self.value(subject, predicate)
        return default if value is None else str(value)

    def subjects(self, predicate: Node, value: Node | None = None) -> list[Node]:
        if value is None:
            return sorted({s for s, _ in self.pairs(predicate)}, key=self.position)
        return sorted((s for s, p in self.uses(value) if p == predicate), key=self.position)

    def instances(self, *classes: Node) -> list[Node]:
        return sorted({s for c in classes for s, p in self.uses(c) if p == RDF.type}, key=self.position)

    def is_list(self, node: Node) -> bool:
        return node == RDF.nil or self.value(node, RDF.first) is not None

    def cells(self, head: Node | None) -> Iterator[Node]:
        seen = set()
        while head is not None and head not in seen and self.value(head, RDF.first) is not None:
            yield head
            seen.add(head)
            head = self.value(head, RDF.rest)

    def members(self, head: Node | None) -> list[Node]:
        return [member for cell in self.cells(head) for member in self.values(cell, RDF.first)]

    def origin(self, subject: Node, predicate: Node | None = None, value: Node | None = None) -> Origin:
        """Where the closest statement to the given one stands."""
        said = self._origins.get(subject, {})
        matching = [(v, origin) for (p, v), origin in said.items() if p == (predicate or RDF.type)]
        exact = [origin for v, origin in matching if v == value]
        for origin in (*exact, *(origin for _, origin in matching), *said.values()):
            return origin
        return Origin(Location(shown_path(self.path)), self.path.absolute().parent)

    def position(self, node: Node) -> tuple[Location, int]:
        return self.origin(node).location, self._ranks.get(node, 0)

    def report(self, kind: str, message: str, hint: str, node: Node, *statement: Node | None) -> None:
        """Record a fault of `node`, at the statement with the given predicate and value if there is one."""
        self.faulty.add(node)
        self.faulty_properties.add((node, statement[0] if statement else None))
        self.report_wiring(kind, message, hint, node, *statement)

    def report_wiring(self, kind: str, message: str, hint: str, node: Node, *statement: Node | None) -> None:
        """Like `report`, for a fault that leaves the node's own properties fit for further checks."""
        self.diagnostics.append(Diagnostic(self.origin(node, *statement).location, kind, message, hint))

    def warn(self, kind: str, message: str, hint: str, node: Node, *statement: Node | None) -> None:
        location = self.origin(node, *statement).location
        self.diagnostics.append(Diagnostic(location, kind, message, hint, "warning"))

    def refuse(self, location: Location, kind: str, message: str, hint: str = "") -> None:
        """Record a fault that leaves the graph incomplete."""
        self.readable = False
        self.diagnostics.append(Diagnostic(location, kind, message, hint))

    def findings(self) -> list[Diagnostic]:
        """The diagnostics as they may be shown: in order, each once, and without secrets."""
        redact = self.secrets.redact
        return sorted({replace(d, message=redact(d.message), hint=redact(d.hint)) for d in self.diagnostics})

    def show(self, term: Node) -> str:
        """A term as the user would write it."""
        if term in self.labels:
            return self.labels[term]
        if isinstance(term, Literal):
            text = self.secrets.redact(str(term))
            text = text if len(text) <= 80 else text[:77] + "…"
            return f'"{text}"' if isinstance(term.toPython(), str) else text
        if not isinstance(term, URIRef):
            return "( … )" if self.is_list(term) else "[ … ]"
        if self.bare_names and is_jvm(term):
            return local_name(term)
        for prefix, namespace in self.prefixes.items():
            if term.startswith(namespace) and not {"/", "#"}.intersection(term[len(namespace) :]):
                return f"{prefix}:{term[len(namespace) :]}"
        return f"<{term.removeprefix(self._base)}>"

    def names(self, nodes: Iterable[Node]) -> dict[Node, str]:
        """A processor goes by its label, its IRI or its class, with a number where an earlier one has that name."""
        names: dict[Node, str] = {}
        uses: Counter[str] = Counter()
        for node in nodes:
            if node in self.labels or isinstance(node, URIRef):
                name = self.show(node)
            else:
                name = self.text(node, RDFS.label) or local_name(self.value(node, RDF.type) or node)
            uses[name] += 1
            names[node] = name if uses[name] == 1 else f"{name} #{uses[name]}"
        return names

    def title(self, node: Node) -> str:
        """A node with its class: `<proc/scale> (ex:Scale)`, or the class alone for a blank node."""
        kind = self.value(node, RDF.type)
        if kind is None:
            return self.show(node)
        named = isinstance(node, URIRef) or node in self.labels
        return f"{self.show(node)} ({self.show(kind)})" if named else self.show(kind)
