"""Turns the values of properties into the Python values that a processor receives."""

import pickle
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from typing import NoReturn

from rdflib import RDF, SH, Literal, URIRef
from rdflib.term import Node

from jvrunner.checks import Diagnostic, InvalidPipeline, Value
from jvrunner.graph.catalog import Catalog, Property, Syntax
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.vocabulary import JVM
from jvrunner.pipeline.plugins import Plugins
from jvrunner.pipeline.schemas import Schemas, Unusable

Given = list[tuple[Node, Origin]]


class _Unparsed(Exception):
    """The value may be valid, but its parser cannot be loaded."""


class Arguments:
    def __init__(self, description: Description, catalog: Catalog, plugins: Plugins) -> None:
        self.description, self.catalog, self.plugins = description, catalog, plugins
        self.schemas = Schemas(description)
        self.incomplete: set[Node] = set()
        """The nodes of which an argument was left out."""
        self._numbers: Counter[Node | None] = Counter()

    def of(self, node: Node, properties: Iterable[Property]) -> dict[str, object]:
        """The arguments of `node`. One that has a fault is left out, and the node marked as faulty."""
        description = self.description
        if node in description.arguments:
            return description.arguments[node]
        arguments: dict[str, object] = {}
        for declared in properties:
            given = [(v, origin) for p, v, origin in description.about(node) if p == declared.path]
            source = (node, declared.path)
            if not given and declared.default is not None and source not in description.faulty_properties:
                source = (declared.default_shape, SH.defaultValue)
                given = [(default, description.origin(node)) for default in description.values(*source)]
            if source in description.faulty_properties:
                self.incomplete.add(node)
            elif given:
                try:
                    arguments[declared.name] = self._argument(node, declared, given)
                except Unusable:
                    description.faulty.add(node)
                    self.incomplete.add(node)
                except _Unparsed:
                    self.incomplete.add(node)
        return arguments

    def _argument(self, node: Node, declared: Property, given: Given) -> object:
        self._numbers[declared.syntax] += 1
        syntax = self.catalog.syntaxes.get(declared.syntax)
        if syntax and syntax.all_at_once:
            members = self._members(given[0][0]) if declared.is_list else given
            return self._parsed(node, declared, syntax, members)
        values = [self._value(node, declared, value, origin) for value, origin in given]
        return values if declared.many else values[0]

    def _members(self, head: Node) -> Given:
        description = self.description
        return [(description.values(cell, RDF.first)[0], description.origin(cell)) for cell in description.cells(head)]

    def _value(self, node: Node, declared: Property, value: Node, origin: Origin) -> object:
        if declared.syntax == JVM.Columns:
            return self.schemas.row_type(value, node)
        if declared.is_list:
            return [self._single(node, declared, *member) for member in self._members(value)]
        return self._single(node, declared, value, origin)

    def _single(self, node: Node, declared: Property, value: Node, origin: Origin) -> object:
        description = self.description
        if syntax := self.catalog.syntaxes.get(declared.syntax):
            return self._parsed(node, declared, syntax, [(value, origin)])
        if value in description.faulty:
            raise Unusable
        if isinstance(value, Literal):
            return _python_value(value)
        if (built := self.schemas.build(value)) is not None:
            return built
        each = description.value(declared.shape, JVM.each) or declared.shape
        if description.is_list(value):
            hint = "give the values without brackets, or declare the property with jvm:each"
            self._refuse(node, declared, value, "takes no list there", hint)
        if shape := description.value(each, SH.node):
            nested = self.of(value, self.catalog.properties_of_shape(shape))
            if value in self.incomplete:
                self.incomplete.add(node)
            return nested
        if not isinstance(value, URIRef):
            hint = "give a plain value, or declare the property with sh:node or jvm:syntax"
            self._refuse(node, declared, value, "takes no node there", hint)
        return str(value)

    def _refuse(self, node: Node, declared: Property, value: Node, problem: str, hint: str) -> NoReturn:
        description = self.description
        message = f"{description.show(declared.path)} of {description.title(node)} has {description.show(value)}"
        description.report("wrong-value", f"{message}, but {problem}", hint, node, declared.path, value)
        raise Unusable

    def _parsed(self, node: Node, declared: Property, syntax: Syntax, given: Given) -> object:
        description = self.description
        if any(value in description.faulty for value, _ in given):
            raise Unusable
        parse = self.plugins.function(syntax.parser)
        if parse is None:
            raise _Unparsed
        values = [Value(description, value, origin, self._numbers[declared.syntax]) for value, origin in given]
        subject = f"{description.show(declared.path)} of {description.title(node)}"
        with self.plugins.calling(syntax.parser, subject, description.origin(node, declared.path).location):
            try:
                parsed = parse(values if syntax.all_at_once else values[0])
            except ValueError as error:
                message = f"{subject} is {', '.join(map(str, values)) or 'empty'}: {error}"
                description.report("wrong-value", message, "", node, declared.path, given[0][0] if given else None)
                raise Unusable from None
            returned = parsed if isinstance(parsed, list | tuple) else [parsed]
            if faults := [found for found in returned if isinstance(found, Diagnostic)]:
                raise InvalidPipeline(faults)
            _require_portable(parsed)
            return parsed


def _python_value(literal: Literal) -> object:
    plain = literal.toPython()
    if isinstance(plain, Decimal):
        return float(plain)
    return str(plain) if plain is literal else plain


def _require_portable(parsed: object) -> None:
    """Better to learn now than when a processor first moves to another host."""
    try:
        with suppress(RecursionError):  # A deep stack does not mean that the value is wrong.
            pickle.dumps(parsed)
    except Exception as error:
        raise TypeError(f"other hosts get its result by pickle, which fails: {error}") from None
