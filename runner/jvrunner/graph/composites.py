"""Replaces each use of a composite processor with a copy of its chain."""

from dataclasses import replace
from itertools import pairwise

from rdflib import RDF, BNode
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean
from jvrunner.graph.catalog import Catalog, Declaration
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.sugar import connect
from jvrunner.graph.vocabulary import JVM, local_name

MAX_PROCESSORS = 20_000
# Said of a composite, these hold for each of its steps.
_INHERITED = (JVM.host, JVM.replicas, JVM.partitionBy, JVM.cpus, JVM.resource)


def expand_composites(description: Description, catalog: Catalog) -> None:
    templates = {step for declaration in catalog.declarations.values() for step in declaration.steps}
    waiting = [node for node in catalog.processors() if node not in templates]
    while waiting:
        node = waiting.pop()
        declaration = catalog.of(node)
        if not declaration or not declaration.steps:
            continue
        if _contains_itself(description, node, declaration):
            message = f"{description.show(declaration.iri)} contains itself"
            description.report("cycle", message, "take it out of its own jvm:chain", node)
        elif len(description.parents) > MAX_PROCESSORS:
            message = f"the composites expand to more than {MAX_PROCESSORS:,} processors"
            description.refuse(description.origin(node).location, "limit", message)
            return
        else:
            waiting += _Expansion(description, catalog, node, declaration).steps()
    for template in templates:
        _forget(description, template)


def _contains_itself(description: Description, node: Node, declaration: Declaration) -> bool:
    while node in description.parents:
        node = description.parents[node]
        if declaration.iri in description.values(node, RDF.type):
            return True
    return False


def _forget(description: Description, node: Node) -> None:
    values = [value for _, value, _ in description.about(node)]
    description.remove(node)
    for value in values:
        if isinstance(value, BNode) and (None, None, value) not in description.graph:
            _forget(description, value)


class _Expansion:
    def __init__(self, description: Description, catalog: Catalog, use: Node, composite: Declaration) -> None:
        self.description, self.catalog, self.use, self.composite = description, catalog, use, composite
        self.origin = description.origin(use)
        self.copies: dict[Node, Node] = {}

    def steps(self) -> list[Node]:
        description = self.description
        steps = [self._copy(template) for template in self.composite.steps]
        outer = description.labels.get(self.use) or (
            local_name(self.composite.iri) if isinstance(self.use, BNode) else description.show(self.use)
        )
        for step, template in zip(steps, self.composite.steps, strict=True):
            inner = description.labels.get(template) or local_name(description.value(step, RDF.type) or step)
            description.labels[step] = f"{outer}/{inner}"
            description.parents[step] = self.use
            for predicate, value, origin in description.about(self.use):
                if predicate in _INHERITED and description.value(step, predicate) is None:
                    description.add(step, predicate, value, origin)
        self._rewire(steps)
        for producer, consumer in pairwise(steps):
            connect(description, producer, consumer, self.origin)
        return steps

    def _rewire(self, steps: list[Node]) -> None:
        description = self.description
        for channel in description.subjects(JVM.output, self.use):
            description.replace((channel, JVM.output, self.use), steps[0])
        rejecting = [step for step in steps if (kind := self.catalog.of(step)) and "rejected" in kind.writers]
        for channel in description.subjects(JVM.input, self.use):
            rejects = description.text(channel, JVM.outputTarget) == "rejected"
            first, *others = rejecting if rejects and rejecting else steps[-1:]
            for step in others:
                twin = BNode()
                for predicate, value, origin in description.about(channel):
                    description.add(twin, predicate, step if value == self.use else value, origin)
            description.replace((channel, JVM.input, self.use), first)

    def _copy(self, template: Node) -> Node:
        if template not in self.copies:
            copy = self.copies[template] = BNode()
            for predicate, value, origin in self.description.about(template):
                for filled, where in self._fill(value, origin):
                    self.description.add(copy, predicate, filled, where)
        return self.copies[template]

    def _fill(self, value: Node, origin: Origin) -> list[tuple[Node, Origin]]:
        # Faults in a copy are shown where the composite is used, which is in the user's own file.
        here = replace(origin, location=self.origin.location, library=False)
        if not isinstance(value, BNode):
            return [(value, here)]
        if self.description.value(value, JVM.argument) is None:
            return [(self._copy(value), here)]
        name = self.description.text(value, JVM.argument)
        declared = {known.name: known for known in self.composite.properties.values()}
        if name not in declared:
            message = f'{self.description.show(self.composite.iri)} has no property named "{name}"'
            hint = "jvm:argument takes the sh:name of one of the composite's properties"
            self.description.report("unknown-property", message + did_you_mean(name, declared, '"'), hint, value)
            self.description.faulty.add(self.use)
            return []
        wanted = declared[name]
        given = [(v, where) for p, v, where in self.description.about(self.use) if p == wanted.path]
        return given or ([] if wanted.default is None else [(wanted.default, here)])
