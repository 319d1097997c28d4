"""Applies shapes to a node. That gives the object that a runner is sent, the node's ports, and its faults."""

import json
import re
from collections import defaultdict
from difflib import get_close_matches

from rdflib import RDF, SH, BNode, Literal
from rdflib.term import Node

from jvrunner import did_you_mean
from jvrunner.language import JVM, Catalog, is_jvm, local_name
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.literals import Unfit, plain_value
from jvrunner_processors.rdf_connect.reading.ports import Socket
from jvrunner_processors.rdf_connect.reading.shapes import Field, flattened
from jvrunner_processors.rdf_connect.reading.variables import mask
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFL

MAX_DEPTH = 50
_VALUES_PER_STATEMENT = 10
"""Objects that are used in several places could otherwise multiply without bounds."""
_AS_STATEMENTS = (RDFL.CBD, RDFL.Path, RDFL.PathLens, RDFL.Context)
_SECRET_NAME = re.compile(r"password|secret|token$|api_?key|^auth$|authorization", re.IGNORECASE)


class _TooLarge(Exception):
    pass


class Arguments:
    """Those of one node. Faults go into the description, and nothing else there changes."""

    def __init__(self, definitions: Definitions, node: Node, kind: Node, fields: list[Field]) -> None:
        self._definitions, self._description, self._node = definitions, definitions.description, node
        self.sockets: dict[tuple[Node, Node, Node | None], Socket] = {}
        self.defaults: list[tuple[Node, Field, Node]] = []
        """The values that the shapes supply, each with its node and field."""
        self._fields: defaultdict[Node, list[Field]] = defaultdict(list)
        self._missing: list[tuple[Node, Field]] = []
        self._open: list[tuple[Node, Node]] = []
        self._blanks: dict[Node, str] = {}
        self._budget = _VALUES_PER_STATEMENT * len(self._description.statements())
        self.values: dict[str, object] = {}
        try:
            self.values = self._object(node, kind, fields)
        except _TooLarge:
            limits = f"nested more than {MAX_DEPTH} deep, or repeat the same objects too often"
            self._description.report(
                "limit", f"the arguments of {self._description.title(node)} are {limits}", "", node
            )

    def as_json(self, iri: str) -> str:
        """Call it once the sockets are wired."""
        return json.dumps({**self.values, "@id": iri}, default=Socket.as_json)

    def check_names(self, catalog: Catalog) -> None:
        """Report the properties that no shape has."""
        ours = [known.path for known in catalog.properties_of_shape(JVM.PlacementShape)]
        for node, fields in self._fields.items():
            if not any(field.kind in _AS_STATEMENTS and not field.is_property for field in fields):
                self._check_names(node, fields, [*ours, JVM.endless] if node == self._node else [])

    def check_required(self) -> None:
        """Call it after `check_names`, so that a misspelt property is not also missing."""
        description = self._description
        for node, field in self._missing:
            if (node, field.path) not in description.faulty_properties:
                name = self._name(field)
                about = " ".join(description.text(field.shape, SH.description).split())
                amount = f"at least {field.least} " if field.least > 1 else ""
                hint = f"{name}: {about}" if about else f"add: {name} …"
                description.report("missing-property", f"{self._title(node)} needs {amount}{name}", hint, node)

    def _object(self, node: Node, kind: Node, fields: list[Field]) -> dict[str, object]:
        found: dict[str, object] = {"@id": self._identifier(node), "@type": str(kind)}
        if (node, kind) in self._open:
            return found
        self._open.append((node, kind))
        self._fields[node] += [field for field in fields if field not in self._fields[node]]
        found["@context"] = {field.name: str(field.path) if field.is_property else "@nest" for field in fields}
        for field in fields:
            terms = self._terms(node, field)
            if field.is_port:
                socket = Socket(self._node, node, field, terms, ports=[])
                found[field.name] = self.sockets.setdefault((node, field.path, field.kind), socket)
                continue
            if len(terms) < field.least:
                self._missing.append((node, field))
            values = [self._value(node, field, term) for term in terms]
            if not field.is_single:
                found[field.name] = values
            elif values:
                found[field.name] = values[0]
        self._open.pop()
        return found

    def _terms(self, node: Node, field: Field) -> list[Node]:
        description = self._description
        terms = self._definitions.shapes.follow(node, field.path)
        if not terms and field.is_property:
            terms = description.values(field.shape, SH.defaultValue)
            self.defaults += [(node, field, term) for term in terms]
        if not field.is_single:
            terms = flattened(description, terms)
        if field.most is not None and len(terms) > field.most:
            message = f"{self._title(node)} has more than {field.most} {self._name(field)}"
            description.report("repeated-property", message, "remove the others", node, field.path, terms[-1])
        return terms

    def _value(self, node: Node, field: Field, term: Node) -> object:
        description = self._description
        self._spend()
        if description.value(term, JVM.parameter) or RDFL.EnvVariable in description.values(term, RDF.type):
            return None  # It has no value, which is reported.
        try:
            if field.kind:
                return self._nested(field.kind, term)
            if isinstance(term, Literal) and _SECRET_NAME.search(field.name):
                mask(description, str(term))
            return plain_value(description, field, term)
        except Unfit as unfit:
            message = f"{self._name(field)} of {self._title(node)} is {description.show(term)}, but {unfit.demand}"
            description.report(unfit.kind, message, "", node, field.path, term)
            return None

    def _nested(self, kind: Node, term: Node) -> object:
        description, shapes = self._description, self._definitions.shapes
        if kind in _AS_STATEMENTS:
            return self._statements(term) | {"@type": str(kind)}
        if kind == RDFL.TypedExtract:
            own = description.value(term, RDF.type)
            if own is None:
                raise Unfit("wrong-value", "must have a class: [ a … ]")
            kind, fields = own, shapes.inherited_fields(own, term)
        else:
            fields = shapes.fields(kind, term)
        if not fields and kind not in shapes and self._definitions.is_complete:
            raise Unfit("unknown-class", f"no shape describes {description.show(kind)}")
        if isinstance(term, Literal) and all(field.is_property for field in fields):
            example = " ; ".join(f"{self._name(field)} …" for field in fields[:2])
            raise Unfit("wrong-value", f"must be like [ {example} ]")
        return self._object(term, kind, fields)

    def _statements(self, term: Node) -> dict[str, object]:
        """A node and the blank nodes within it, as expanded JSON-LD."""
        self._spend()
        if isinstance(term, Literal):
            return {"@value": str(term)} | ({"@type": str(term.datatype)} if term.datatype else {})
        values: dict[str, list[object]] = {}
        if (term, RDFL.CBD) not in self._open:
            self._open.append((term, RDFL.CBD))
            for predicate, value, _ in self._description.about(term):
                values.setdefault(str(predicate), []).append(self._statement_value(value))
            self._open.pop()
        return {"@id": self._identifier(term), **values}

    def _statement_value(self, term: Node) -> object:
        if self._description.is_list(term):
            return {"@list": [self._statements(member) for member in self._description.members(term)]}
        return self._statements(term) if isinstance(term, BNode | Literal) else {"@id": str(term)}

    def _identifier(self, node: Node) -> str:
        return self._blanks.setdefault(node, f"_:b{len(self._blanks)}") if isinstance(node, BNode) else str(node)

    def _spend(self) -> None:
        self._budget -= 1
        if self._budget < 0 or len(self._open) > MAX_DEPTH:
            raise _TooLarge

    def _check_names(self, node: Node, fields: list[Field], ours: list[Node]) -> None:
        """RDF-Connect ignores what a shape lacks, so a slip is an error only if it leaves a required value out."""
        description, show = self._description, self._description.show
        paths = [field.path for field in fields if field.is_property]
        unused = {local_name(path).lower(): path for path in paths if not description.values(node, path)}
        hint = f"it takes {', '.join(map(show, paths)) or 'none'}"
        for predicate in dict.fromkeys(predicate for predicate, _, _ in description.about(node)):
            if predicate in paths or predicate in ours:
                continue
            message = f"{self._title(node)} has no property {show(predicate)}"
            if is_jvm(predicate):
                message += did_you_mean(show(predicate), map(show, [*paths, *ours]))
                description.report("unknown-property", message, hint, node, predicate)
            elif _namespace(predicate) not in map(_namespace, paths):
                continue
            elif close := get_close_matches(local_name(predicate).lower(), unused, n=1, cutoff=0.8):
                meant = unused[close[0]]
                question = f"did you mean {show(meant)}?"
                if any(field.least for field in fields if field.path == meant):
                    description.report("unknown-property", f"{message}; {question}", hint, node, predicate)
                    description.faulty_properties.add((node, meant))
                else:
                    message += f", so it is ignored; {question}"
                    description.warn("unknown-property", message, hint, node, predicate)
            elif all(field.is_property or field.path == RDF.nil for field in fields):
                description.warn("unknown-property", f"{message}, so it is ignored", hint, node, predicate)

    def _name(self, field: Field) -> str:
        return self._description.show(field.path) if field.is_property else f'"{field.name}"'

    def _title(self, node: Node) -> str:
        title = self._description.show if self._node in self._definitions.languages else self._description.title
        return title(node) if node == self._node else f"{title(node)} in {title(self._node)}"


def _namespace(term: Node) -> str:
    return str(term).removesuffix(local_name(term))
