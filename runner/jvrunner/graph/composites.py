"""Replaces each use of a composite processor with a copy of its chain.

Within the chain, `[ jvm:argument "name" ]` is the value of one of the composite's properties. So is `` `$name` `` in
a `jvm:expression`, and `[ jvm:expression "…" ]` is the value that its expression then has.
"""

from dataclasses import replace
from itertools import pairwise

from rdflib import RDF, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean
from jvrunner.graph.catalog import Catalog, Declaration
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.formulas import PLACEHOLDER, computed, spelled
from jvrunner.graph.sugar import connect
from jvrunner.graph.vocabulary import JVM, local_name

MAX_PROCESSORS = 20_000
# Said of a composite, these hold for each of its steps.
_INHERITED = (
    JVM.host,
    JVM.runsOn,
    JVM.replicas,
    JVM.partitionBy,
    JVM.cpus,
    JVM.resource,
    JVM.idle,
    JVM.maxRejected,
    JVM.stateName,
)


def expand_composites(description: Description, catalog: Catalog) -> None:
    variable = _variable_nodes(description, catalog)
    templates = {step for declaration in catalog.declarations.values() for step in declaration.steps}
    templates |= {node for node in variable if _is_template(description, catalog, node)}
    waiting = [node for node in catalog.processors() if node not in templates]
    uses = [node for node in waiting if (declaration := catalog.of(node)) and declaration.steps]
    description.labels |= description.names(uses)
    while waiting:
        node = waiting.pop()
        declaration = catalog.of(node)
        if not declaration or not declaration.steps:
            continue
        if _contains_itself(description, node, declaration):
            message = f"{description.show(declaration.iri)} contains itself"
            description.report("cycle", message, "take it out of its own chain", node)
        elif len(description.parents) > MAX_PROCESSORS:
            message = f"the composites expand to more than {MAX_PROCESSORS:,} processors"
            description.refuse(description.origin(node).location, "limit", message)
            return
        else:
            waiting += _Expansion(description, catalog, node, declaration, variable).steps()
    _forget(description, list(templates))


def _variable_nodes(description: Description, catalog: Catalog) -> set[Node]:
    """The nodes that depend on an argument, up to the steps that use them. Each use of a composite needs its own."""
    waiting = [node for node, text in description.pairs(JVM.expression) if PLACEHOLDER.search(str(text))]
    waiting += description.subjects(JVM.argument)
    found = set()
    while waiting:
        if (node := waiting.pop()) not in found and node not in catalog.declarations:
            found.add(node)
            if not catalog.of(node):
                waiting += (user for user, _ in description.uses(node))
    return found


def _is_template(description: Description, catalog: Catalog, node: Node) -> bool:
    return description.get(node, JVM.idle) is True if catalog.of(node) else isinstance(node, URIRef)


def _contains_itself(description: Description, node: Node, declaration: Declaration) -> bool:
    while node in description.parents:
        node = description.parents[node]
        if declaration.iri in description.values(node, RDF.type):
            return True
    return False


def _forget(description: Description, nodes: list[Node]) -> None:
    while nodes:
        node = nodes.pop()
        parts = [value for _, value, _ in description.about(node) if isinstance(value, BNode)]
        description.remove(node)
        nodes += (part for part in parts if not description.uses(part))


class _Expansion:
    def __init__(
        self, description: Description, catalog: Catalog, use: Node, composite: Declaration, variable: set[Node]
    ) -> None:
        self.description, self.catalog, self.use, self.composite = description, catalog, use, composite
        self.variable = variable
        self.origin = description.origin(use)
        self.properties = {known.name: known for known in composite.properties.values()}
        self.copies: dict[Node, Node] = {}
        self.unfilled: list[Node] = []

    def steps(self) -> list[Node]:
        description = self.description
        steps = [self._copy(template) for template in self.composite.steps]
        while self.unfilled:
            self._fill(self.unfilled.pop())
        outer = description.labels[self.use]
        for step, inner in description.names(steps).items():
            description.labels[step] = f"{outer}/{inner}" if len(steps) > 1 else outer
            description.parents[step] = self.use
            for predicate, value, origin in description.about(self.use):
                inherited = predicate in _INHERITED and predicate not in self.composite.properties
                if inherited and description.value(step, predicate) is None:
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
            self.unfilled.append(template)
            if isinstance(template, URIRef):
                self.description.labels[copy] = self.description.labels.get(template) or local_name(template)
            if template in self.description.faulty:
                self.description.faulty.add(copy)
        return self.copies[template]

    def _fill(self, template: Node) -> None:
        for predicate, value, origin in self.description.about(template):
            # A copy stands where the composite is used, and so do its faults if it comes from a library.
            if origin.library or predicate == RDF.type:
                origin = replace(origin, location=self.origin.location, library=False)
            try:
                for filled, where in self._filled(predicate, value, origin):
                    self.description.add(self.copies[template], predicate, filled, where)
            except _Unfit:
                self.description.faulty |= {self.use, self.copies[template]}

    def _filled(self, predicate: Node, value: Node, origin: Origin) -> list[tuple[Node, Origin]]:
        description = self.description
        if predicate == JVM.expression and isinstance(value, Literal):
            return [(Literal(self._substituted(value, origin)), origin)]
        if value not in self.variable:
            return [(value, origin)]
        if name := description.text(value, JVM.argument):
            return self._argument(name, origin)
        if description.values(value, RDF.type) or not (text := description.text(value, JVM.expression)):
            return [(self._copy(value), origin)]
        try:
            return [(computed(self._substituted(text, origin)), origin)]
        except ValueError as error:
            message = f"{description.show(predicate)} in {description.title(self.use)} cannot be computed: {error}"
            description.report("wrong-value", message, "", self.use)
            raise _Unfit from None

    def _substituted(self, text: str, origin: Origin) -> str:
        def spell(name: str) -> str:
            for value, _ in self._argument(name, origin):
                return spelled(self.description, value, self.properties[name])
            raise _Unfit

        return PLACEHOLDER.sub(lambda found: spell(found[1]), text)

    def _argument(self, name: str, origin: Origin) -> list[tuple[Node, Origin]]:
        description = self.description
        if not (wanted := self.properties.get(name)):
            message = f'{description.show(self.composite.iri)} has no property named "{name}"'
            message += did_you_mean(name, self.properties, '"')
            hint = "jvm:argument takes the sh:name of one of the composite's properties"
            description.report("unknown-property", message, hint, self.use)
            raise _Unfit
        given = [(value, where) for path, value, where in description.about(self.use) if path == wanted.path]
        if any(value in description.faulty for value, _ in given):
            raise _Unfit
        return given or ([] if wanted.default is None else [(wanted.default, origin)])


class _Unfit(Exception):
    """An argument has a fault, which is reported for the composite and not again for its steps."""
