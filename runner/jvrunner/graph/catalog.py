"""The declarations in a graph: which processors exist, with which ports and properties."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rdflib import RDF, RDFS, SH
from rdflib.term import Node

from jvrunner.diagnostics import Location
from jvrunner.graph.description import Description
from jvrunner.graph.library import is_built_in
from jvrunner.graph.vocabulary import JVM, local_name

MAX_NESTING = 100


@dataclass(frozen=True)
class Code:
    """A class or function that a declaration names, like "package.module:name" or "file.py:name"."""

    owner: Node
    role: Node
    """The property that names it."""
    module: str | Path
    name: str
    location: Location
    installed: bool
    """Whether the statement that names it is part of jvrunner or of an installed package."""
    built_in: bool
    """Whether it is part of jvrunner."""


@dataclass(frozen=True)
class Syntax:
    parser: Code
    all_at_once: bool


@dataclass(frozen=True)
class Port:
    node: Node
    name: str
    carries: Node | None
    optional: bool
    any_name: bool
    keeps_columns: bool


@dataclass(frozen=True)
class Property:
    """A SHACL property shape, read as the declaration of an argument."""

    shape: Node
    path: Node
    name: str
    datatypes: tuple[Node, ...]
    """What a value, or each member of a list, may be. Empty when any will do."""
    default: Node | None
    """As it is written."""
    default_shape: Node
    """The shape that gives the default, if there is one."""
    is_list: bool
    many: bool
    required: bool
    syntax: Node | None
    secret: bool


@dataclass(frozen=True)
class Declaration:
    iri: Node
    comment: str
    readers: dict[str, Port]
    writers: dict[str, Port]
    properties: dict[Node, Property]
    steps: tuple[Node, ...]
    """The chain of a composite."""
    checks: tuple[Code, ...]

    def reader(self, name: str) -> Port | None:
        return _port(self.readers, name)

    def writer(self, name: str) -> Port | None:
        return _port(self.writers, name)


def _port(ports: dict[str, Port], name: str) -> Port | None:
    return ports.get(name) or next((port for port in ports.values() if port.any_name), None)


def named_code(description: Description, owner: Node, role: Node) -> list[Code]:
    found = []
    for predicate, value, origin in description.about(owner):
        if predicate == role:
            module, _, name = str(value).rpartition(":")
            source = Path(os.path.normpath(origin.folder / module)) if module.endswith(".py") else module
            found.append(Code(owner, role, source, name, origin.location, origin.library, is_built_in(origin)))
    return found


class Catalog:
    """Made from the statements as they were written, so no parameter can change which code counts as installed."""

    def __init__(self, description: Description) -> None:
        self._description = description
        self._by_path: dict[Node, Property] = {}
        self.defaults: dict[Node, Property] = {}
        """Each shape that has a default, and the property that the default must fit."""
        self._written_shapes = set(description.subjects(SH.path))
        for shape in description.subjects(SH.path):
            declared = self._property(shape)
            if declared.default is not None:
                self.defaults[shape] = declared
            if declared.path not in self._by_path or declared.datatypes:
                self._by_path[declared.path] = declared
        self.declarations = {iri: self._declare(iri) for iri in description.instances(JVM.Processor)}
        self.syntaxes: dict[Node | None, Syntax] = {
            iri: Syntax(parser, description.get(iri, JVM.allAtOnce) is True)
            for iri in description.instances(JVM.Syntax)
            for parser in named_code(description, iri, JVM.parser)
        }
        seen: set[Node] = set()
        for declaration in self.declarations.values():
            self._inherit_ports(declaration, seen)

    def of(self, node: Node) -> Declaration | None:
        """The declaration of the processor that `node` is an instance of."""
        kinds = self._description.values(node, RDF.type)
        return next((self.declarations[kind] for kind in kinds if kind in self.declarations), None)

    def processors(self) -> dict[Node, Declaration]:
        """The processors of the pipeline, in the order written."""
        return {
            node: declaration
            for node in self._description.instances(*self.declarations)
            if (declaration := self.of(node)) and not self._description.origin(node).library
        }

    def property(self, node: Node, path: Node) -> Property | None:
        declaration = self.of(node)
        return (declaration and declaration.properties.get(path)) or self._by_path.get(path)

    def properties_of_shape(self, shape: Node) -> list[Property]:
        """Less the shapes that validation has derived since."""
        found = self._description.values(shape, SH.property)
        return [self._property(each) for each in found if each in self._written_shapes]

    def _declare(self, iri: Node) -> Declaration:
        description = self._description
        shapes = dict.fromkeys([iri, *description.subjects(SH.targetClass, iri)])
        return Declaration(
            iri=iri,
            comment=" ".join(description.text(iri, RDFS.comment).split()),
            readers=self._ports(iri, JVM.reads, "input"),
            writers=self._ports(iri, JVM.writes, "output"),
            properties=self._properties(shapes),
            steps=tuple(description.members(description.value(iri, JVM.chain))),
            checks=tuple(named_code(description, iri, JVM.check)),
        )

    def _properties(self, shapes: Iterable[Node]) -> dict[Node, Property]:
        """A property shape that has only a path and a default gives that default to a shape that many share."""
        description = self._description
        properties: dict[Node, Property] = {}
        defaults: list[Property] = []
        for declared in (each for shape in shapes for each in self.properties_of_shape(shape)):
            if {predicate for predicate, _, _ in description.about(declared.shape)} == {SH.path, SH.defaultValue}:
                defaults.append(declared)
            elif not description.about(declared.path) or description.value(declared.path, RDF.type):
                properties[declared.path] = declared
        for declared in defaults:
            shared = properties.get(declared.path, declared)
            merged = replace(shared, default=declared.default, default_shape=declared.shape)
            properties[declared.path] = self.defaults[declared.shape] = merged
        return properties

    def _ports(self, iri: Node, direction: Node, default: str) -> dict[str, Port]:
        description = self._description
        ports = {}
        nodes = description.values(iri, direction)
        any_name = [node for node in nodes if description.get(node, JVM.anyName) is True]
        taken = {description.text(node, JVM.name, default) for node in nodes if node not in any_name}
        for node in nodes:
            name = description.text(node, JVM.name, default)
            if node in any_name and name in taken:
                name = "*"
            ports[name] = Port(
                node=node,
                name=name,
                carries=description.value(node, JVM.carries),
                optional=description.get(node, JVM.optional, name == "rejected") is True,
                any_name=node in any_name,
                keeps_columns=description.get(node, JVM.keepsColumns) is True,
            )
        return ports

    def _inherit_ports(self, composite: Declaration, seen: set[Node], depth: int = 0) -> None:
        """A composite reads as its first step does, writes as its last does, and rejects if any does."""
        if not composite.steps or composite.iri in seen:
            return
        if depth > MAX_NESTING:
            location = self._description.origin(composite.iri).location
            self._description.refuse(location, "limit", f"composites are nested more than {MAX_NESTING} deep")
            return
        seen.add(composite.iri)
        steps = [self.of(step) for step in composite.steps]
        for step in filter(None, steps):
            self._inherit_ports(step, seen, depth + 1)
            if "rejected" in step.writers:
                composite.writers["rejected"] = step.writers["rejected"]
        composite.readers.update(steps[0].readers if steps[0] else {})
        composite.writers.update(steps[-1].writers if steps[-1] else {})

    def _property(self, shape: Node) -> Property:
        description = self._description
        path = description.value(shape, SH.path) or shape
        each = description.value(shape, JVM.each)
        value_shape = each or shape
        choices = [value_shape, *description.members(description.value(value_shape, SH["or"]))]
        return Property(
            shape=shape,
            path=path,
            name=description.text(shape, SH.name, local_name(path)),
            datatypes=tuple(kind for choice in choices for kind in description.values(choice, SH.datatype)),
            default=description.value(shape, SH.defaultValue),
            default_shape=shape,
            is_list=each is not None,
            many=each is None and description.get(shape, SH.maxCount) != 1,
            required=description.get(shape, SH.minCount, 0) != 0,
            syntax=description.value(value_shape, JVM.syntax) or description.value(shape, JVM.syntax),
            secret=description.get(shape, JVM.secret) is True,
        )
