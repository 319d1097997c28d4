"""Derives from each declaration the SHACL Core shapes that nobody should have to write by hand."""

from collections.abc import Iterable

from rdflib import RDF, RDFS, SH, BNode, Graph, Literal
from rdflib.term import Node

from jvrunner.graph.catalog import Catalog, Declaration, Port
from jvrunner.graph.description import Description
from jvrunner.graph.library import is_built_in
from jvrunner.graph.vocabulary import CHANNEL_CLASSES, JVM

ANNOTATIONS = (RDF.type, RDFS.label, RDFS.comment, RDFS.seeAlso)

# Seen from a processor: the channel's property that points at it, the one that names its port, the default.
READER_SIDE = (JVM.output, JVM.inputTarget, "input")
WRITER_SIDE = (JVM.input, JVM.outputTarget, "output")

# What a shape demands of each value on its own.
_OF_A_VALUE = (
    SH.datatype, SH["class"], SH.nodeKind, SH.minInclusive, SH.minExclusive, SH.maxInclusive, SH.maxExclusive,
    SH.minLength, SH.maxLength, SH.pattern, SH.flags, SH.languageIn, SH["in"], SH.node, SH["not"], SH["and"], SH["or"],
    SH.xone, SH.message, SH.severity, SH.deactivated, JVM.each,
)  # fmt: skip


def derive_default_shapes(description: Description, catalog: Catalog, *, built_in: bool = False) -> None:
    """SHACL passes over a default, so each gets a shape that holds it to the demands of its property."""
    for shape, declared in catalog.defaults.items():
        if built_in or not is_built_in(description.origin(shape, SH.defaultValue)):
            shapes = _Shapes(description, declared.shape)
            demands = [(p, value) for p, value, _ in description.about(declared.shape) if p in _OF_A_VALUE]
            fits = shapes.node((SH.path, SH.defaultValue), (SH.maxCount, Literal(1)), *demands)
            shapes.node((RDF.type, SH.NodeShape), (SH.targetNode, shape), (SH.property, fits))


def derive_shapes(description: Description, catalog: Catalog, *, for_export: bool = False) -> None:
    """Add the shapes to the graph. A stock validator sees composites unexpanded, so exports cover them."""
    shapes = _Shapes(description)
    used = {kind for node, kind in description.pairs(RDF.type) if node not in description.arguments}
    for declaration in catalog.declarations.values():
        if for_export or declaration.iri in used:
            shapes.close(declaration, catalog)
            if for_export or not declaration.steps:
                shapes.require_channels(declaration)
    for shape in description.subjects(JVM.each):
        _Shapes(description, shape).check_members(shape)


def exported_shapes(description: Description) -> Graph:
    graph = description.as_graph()
    shapes = Graph(bind_namespaces="none")
    for prefix, namespace in description.prefixes.items():
        shapes.bind(prefix, namespace)
    for shape in {*graph.subjects(RDF.type, SH.NodeShape), *graph.subjects(SH.path)}:
        graph.cbd(shape, target_graph=shapes)
    return shapes


class _Shapes:
    def __init__(self, description: Description, source: Node = JVM.ChannelShape) -> None:
        """What it adds counts as written where `source` is."""
        self.description = description
        self.origin = description.origin(source)

    def node(self, *statements: tuple[Node, Node]) -> Node:
        node = BNode()
        for predicate, value in statements:
            self.description.add(node, predicate, value, self.origin)
        return node

    def items(self, members: Iterable[Node]) -> Node:
        return self.description.add_list(members, self.origin)

    def on_instances(self, declaration: Declaration, *statements: tuple[Node, Node]) -> None:
        self.node((RDF.type, SH.NodeShape), (SH.targetClass, declaration.iri), *statements)

    def close(self, declaration: Declaration, catalog: Catalog) -> None:
        common = [known.path for known in catalog.properties_of_shape(JVM.PlacementShape)]
        allowed = self.items([*ANNOTATIONS, *declaration.properties, *common])
        self.on_instances(declaration, (SH.closed, Literal(True)), (SH.ignoredProperties, allowed))

    def require_channels(self, declaration: Declaration) -> None:
        for side, ports in ((READER_SIDE, declaration.readers), (WRITER_SIDE, declaration.writers)):
            shapes = [self._exists(side, port) for port in ports.values() if not port.optional]
            if not any(port.any_name for port in ports.values()):
                shapes.append(self._no_other_port(side, list(ports)))
            self.on_instances(declaration, *((SH.property, shape) for shape in shapes))

    def _exists(self, side: tuple[Node, Node, str], port: Port) -> Node:
        role = "into its reader" if side == READER_SIDE else "from its writer"
        is_channel = self.node(
            (SH.path, RDF.type),
            (SH.qualifiedValueShape, self.node((SH["in"], self.items(CHANNEL_CLASSES)))),
            (SH.qualifiedMinCount, Literal(1)),
        )
        tests = [is_channel] if port.any_name else [is_channel, self._targets(side, [port.name])]
        return self.node(
            (SH.path, self.node((SH.inversePath, side[0]))),
            (SH.qualifiedValueShape, self.node(*((SH.property, test) for test in tests))),
            (SH.qualifiedMinCount, Literal(1)),
            (SH.message, Literal(f'has no channel {role} "{port.name}"')),
            (JVM.fault, Literal("missing-channel")),
            (JVM.name, Literal(port.name)),
        )

    def _no_other_port(self, side: tuple[Node, Node, str], names: list[str]) -> Node:
        return self.node(
            (SH.path, self.node((SH.inversePath, side[0]))),
            (SH.node, self.node((SH.property, self._targets(side, names)))),
            (SH.message, Literal(f"has no such {'reader' if side == READER_SIDE else 'writer'}")),
            (JVM.fault, Literal("unknown-port")),
        )

    def _targets(self, side: tuple[Node, Node, str], names: list[str]) -> Node:
        """Holds for a channel that names one of the ports, be it by default."""
        _, target, default = side
        return self.node(
            (SH.path, target),
            (SH["in"], self.items(map(Literal, names))),
            (SH.minCount, Literal(int(default not in names))),
        )

    def check_members(self, shape: Node) -> None:
        """SHACL Core has no word for `jvm:each`, but a path can walk a list."""
        description = self.description
        path, each = description.value(shape, SH.path), description.value(shape, JVM.each)
        if path is None or each is None:
            return
        walk = self.items([path, self.node((SH.zeroOrMorePath, RDF.rest)), RDF.first])
        members = self.node((SH.path, walk), *((p, value) for p, value, _ in description.about(each)))
        single = self.node((SH.path, path), (SH.maxCount, Literal(1)))
        for owner in description.subjects(SH.property, shape):
            description.add(owner, SH.property, members, self.origin)
            description.add(owner, SH.property, single, self.origin)
