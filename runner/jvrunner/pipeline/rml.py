"""R2RML and both generations of RML, read as the one vocabulary that they nearly are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NoReturn

from rdflib import BNode, Literal
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import local_name
from jvrunner.pipeline.schemas import Unusable

NAMESPACES = ("http://www.w3.org/ns/r2rml#", "http://semweb.mmlab.be/ns/rml#", "http://w3id.org/rml/")
_FUNCTIONS = "http://semweb.mmlab.be/ns/fnml#"

_EXPRESSION = ("constant", "column", "reference", "template", "termType", "inverseExpression")
_PROPERTIES = {
    "triples map": ("logicalSource", "logicalTable", "subjectMap", "subject", "predicateObjectMap", "baseIRI"),
    "logical source": ("source", "tableName", "referenceFormulation", "iterator", "sqlVersion"),
    "predicate-object map": ("predicateMap", "predicate", "objectMap", "object", "graphMap", "graph"),
    "subject map": (*_EXPRESSION, "class", "graphMap", "graph"),
    "predicate map": _EXPRESSION,
    "object map": (*_EXPRESSION, "datatype", "datatypeMap", "language", "languageMap", "parentTriplesMap"),
    "graph map": _EXPRESSION,
    "datatype map": _EXPRESSION,
    "language map": _EXPRESSION,
}
_NOT_DONE = {
    ("joinCondition",): ("join", "join the tables in a jvm:SqlQuery before it, and make the object with a template"),
    ("sqlQuery", "query"): ("run queries", "put the query in a jvm:SqlQuery before it"),
    ("functionValue", "functionExecution", "return", "returnMap"): (
        "call functions",
        "compute the column in a jvm:TableTransformer or a jvm:SqlQuery before it",
    ),
    ("logicalTarget",): ("write to targets", "put a jvm:RdfLoader or a jvm:SparqlLoader after it"),
    ("gather", "gatherAs"): ("make lists or containers", ""),
    ("quotedTriplesMap",): ("quote triples", ""),
    ("viewOn", "field"): ("read logical views", "shape the table in a jvm:SqlQuery before it"),
}


def rml_name(term: Node) -> str | None:
    """The local name of a term of any of the three vocabularies."""
    ours = not isinstance(term, Literal) and str(term).startswith((*NAMESPACES, _FUNCTIONS))
    return local_name(term) if ours else None


def triples_maps(description: Description) -> list[Node]:
    marks = ("subjectMap", "subject", "predicateObjectMap", "logicalSource", "logicalTable")
    return list(dict.fromkeys(s for s, predicate, _, _ in description.statements() if rml_name(predicate) in marks))


class Part:
    """A node of a mapping. Its properties go by their local names."""

    def __init__(self, description: Description, node: Node, role: str) -> None:
        self.description, self.node, self.role = description, node, role
        self._said: defaultdict[str, list[tuple[Node, Node]]] = defaultdict(list)
        for predicate, value, _ in description.about(node):
            if name := rml_name(predicate):
                self._said[name].append((predicate, value))
        for name in self._said:
            if role in _PROPERTIES and name not in _PROPERTIES[role]:
                self._refuse_property(name)

    def all(self, *names: str) -> list[Node]:
        return [value for name in names for _, value in self._said.get(name, ())]

    def one(self, *names: str) -> Node | None:
        if len(values := self.all(*names)) > 1:
            given = [name for name in names if name in self._said]
            raise self.fault(f"has more than one {' or '.join(map(self.show, given))}", "keep one", given[-1])
        return next(iter(values), None)

    def has(self, *names: str) -> str | None:
        return next((name for name in names if name in self._said), None)

    def parts(self, role: str, *names: str) -> Iterator["Part"]:
        for name in names:
            for value in self.all(name):
                yield self.part(role, name, value)

    def part(self, role: str, name: str, value: Node) -> "Part":
        if not self.description.about(value):
            problem = f"has {self.show(name)} {self.description.show(value)}, which is not described as a {role}"
            shortcut = name.removesuffix("Map")
            takes_it = shortcut != name and shortcut in _PROPERTIES[self.role]
            raise self.fault(problem, f"for a constant, write {self.show(name).removesuffix('Map')}" * takes_it, name)
        return Part(self.description, value, role)

    def predicate(self, name: str) -> Node | None:
        return self._said[name][0][0] if name in self._said else None

    def show(self, name: str) -> str:
        return self.description.show(predicate) if (predicate := self.predicate(name)) else name

    def fault(self, problem: str, hint: str = "", name: str = "") -> Unusable:
        """Report it, at the property `name` if one is given, and return what to raise."""
        subject = f"this {self.role}" if isinstance(self.node, BNode) else self.description.show(self.node)
        self.description.report("mapping", f"{subject} {problem}", hint, self.node, self.predicate(name))
        return Unusable()

    def _refuse_property(self, name: str) -> NoReturn:
        for names, (work, hint) in _NOT_DONE.items():
            if name in names:
                raise self.fault(f"has {self.show(name)}, but jvm:RdfMapper does not {work}", hint, name)
        known = _PROPERTIES[self.role]
        problem = f"cannot have {self.show(name)}" + did_you_mean(name, known)
        raise self.fault(problem, f"it takes {', '.join(known)}", name)
