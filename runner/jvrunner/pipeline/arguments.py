"""Turns the values of properties into the Python values that a processor receives."""

from collections.abc import Iterable
from decimal import Decimal
from itertools import count

from rdflib import SH, Literal, URIRef
from rdflib.term import Node

from jvrunner.graph.catalog import Catalog, Property
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.vocabulary import JVM
from jvrunner.pipeline.schemas import Schemas, Unusable
from jvrunner.pipeline.syntaxes import SYNTAXES


class Arguments:
    def __init__(self, description: Description, catalog: Catalog) -> None:
        self.description, self.catalog = description, catalog
        self.schemas = Schemas(description)
        self._mappings = count(1)

    def of(self, node: Node, properties: Iterable[Property]) -> dict[str, object]:
        """The arguments of `node`. One that has a fault is left out, and the node marked as faulty."""
        description = self.description
        arguments: dict[str, object] = {}
        for declared in properties:
            given = [(v, origin) for p, v, origin in description.about(node) if p == declared.path]
            if not given and declared.default is not None:
                given = [(declared.default, description.origin(node))]
            if (node, declared.path) in description.faulty_properties:
                continue
            try:
                if given:
                    arguments[declared.name] = self._argument(node, declared, given)
            except Unusable:
                description.faulty.add(node)
        return arguments

    def _argument(self, node: Node, declared: Property, given: list[tuple[Node, Origin]]) -> object:
        if declared.syntax == JVM.Mapping:
            from jvrunner.pipeline.mappings import read_mapping

            return read_mapping(self.description, given, next(self._mappings))
        values = [self._value(node, declared, value, origin) for value, origin in given]
        return values if declared.many else values[0]

    def _value(self, node: Node, declared: Property, value: Node, origin: Origin) -> object:
        if declared.syntax == JVM.Columns:
            return self.schemas.row_type(value, node)
        if declared.is_list:
            cells = [(cell, self.description.members(cell)[0]) for cell in self.description.cells(value)]
            return [self._single(node, declared, member, self.description.origin(cell)) for cell, member in cells]
        return self._single(node, declared, value, origin)

    def _single(self, node: Node, declared: Property, value: Node, origin: Origin) -> object:
        description = self.description
        if value in description.faulty:
            raise Unusable
        if declared.syntax in (*SYNTAXES, JVM.Sparql):
            try:
                if declared.syntax == JVM.Sparql:
                    from jvrunner.pipeline.sparql import read_query

                    return read_query(str(value), description.prefixes)
                return SYNTAXES[declared.syntax](str(value), origin.folder)
            except ValueError as error:
                subject = f"{description.show(declared.path)} of {description.title(node)}"
                message = f"{subject} is {description.show(value)}: {error}"
                description.report("wrong-value", message, "", node, declared.path, value)
                raise Unusable from None
        if isinstance(value, Literal):
            plain = value.toPython()
            return float(plain) if isinstance(plain, Decimal) else str(plain) if plain is value else plain
        if (built := self.schemas.build(value)) is not None:
            return built
        each = description.value(declared.shape, JVM.each) or declared.shape
        if shape := description.value(each, SH.node):
            return self.of(value, self.catalog.properties_of_shape(shape))
        return str(value) if isinstance(value, URIRef) else None
