"""Finds the typos in a plugin's declaration that SHACL passes over, since shapes may say anything."""

from collections.abc import Collection, Iterable, Iterator

from rdflib import RDF, SH, XSD, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import closest, did_you_mean
from jvrunner.graph.catalog import Catalog, Declaration, Property
from jvrunner.graph.description import Description
from jvrunner.graph.library import built_in_index, is_built_in
from jvrunner.graph.vocabulary import JVM, is_jvm, local_name

_DATATYPES = frozenset(map(URIRef, dir(XSD)))
# rdflib does not list the terms that are keywords in Python.
_SHACL = frozenset([*map(URIRef, dir(SH)), *(SH[name] for name in ("and", "class", "in", "not", "or"))])
_SHAPE_FLAGS = (JVM.secret, JVM.written)
_SHAPE_TERMS = (*_SHAPE_FLAGS, JVM.each, JVM.syntax, JVM.replacesIf, JVM.fault, JVM.needs)
_NESTED_SHAPES = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape, JVM.each)
_LISTS_OF_SHAPES = (SH["and"], SH["or"], SH.xone)
# What a processor may say of itself: true or false, or which of its properties make it so or are meant.
_FLAGS = (JVM.replicable,)
_FLAGS_OR_PROPERTIES = (
    JVM.endless,
    JVM.incremental,
    JVM.polled,
    JVM.stateful,
    JVM.needsEnd,
    JVM.needsSnapshot,
    JVM.mayStore,
    JVM.tracesRows,
    JVM.storesTypes,
    JVM.prints,
)
_PROPERTIES = (JVM.shares, JVM.modeFrom, JVM.addsUnless, JVM.destination, JVM.stateOf, JVM.stateDependsOn)


def check_declarations(description: Description, catalog: Catalog, *, built_in: bool = False) -> None:
    """Those that are `built_in` do not change between runs, so only jvrunner's tests ask for them."""
    checker = _Checker(description, catalog)
    for declaration in catalog.declarations.values():
        roots = [declaration.iri, *description.subjects(SH.targetClass, declaration.iri)]
        origins = (origin for root in roots for _, _, origin in description.about(root))
        if built_in or not all(map(is_built_in, origins)):
            checker.traits(declaration)
            checker.ports(declaration)
            checker.names(declaration.properties.values())
            checker.shapes(roots)
    for syntax in description.instances(JVM.Syntax):
        if syntax not in catalog.syntaxes and not is_built_in(description.origin(syntax)):
            message = f"{description.title(syntax)} needs jvm:parser"
            description.report("missing-property", message, 'add: jvm:parser "file.py:function"', syntax)


class _Checker:
    def __init__(self, description: Description, catalog: Catalog) -> None:
        self._description, self._catalog = description, catalog
        self._seen: set[Node] = set()

    def traits(self, declaration: Declaration) -> None:
        description, iri = self._description, declaration.iri
        for trait, given, _ in description.about(iri):
            if trait in _FLAGS or (trait in _FLAGS_OR_PROPERTIES and isinstance(given, Literal)):
                self._require_flag(iri, trait, given)
            elif trait == JVM.destination and not description.is_list(given):
                self._refuse(iri, trait, given, "takes a list of its properties, like ( ex:file ex:table )")
            elif trait in (*_FLAGS_OR_PROPERTIES, *_PROPERTIES):
                for path in description.members(given) if trait == JVM.destination else [given]:
                    self._require(iri, trait, path, declaration.properties, "one of its properties")

    def ports(self, declaration: Declaration) -> None:
        description = self._description
        for direction in (JVM.reads, JVM.writes):
            for port in description.values(declaration.iri, direction):
                content = description.value(port, JVM.carries)
                # A plugin's own kind of content needs no description.
                if content is not None and is_jvm(content):
                    self._require(port, JVM.carries, content, self._instances(JVM.Content), "what a port can carry")

    def names(self, properties: Iterable[Property]) -> None:
        show, paths = self._description.show, dict[str, Node]()
        for declared in properties:
            if (first := paths.setdefault(declared.name, declared.path)) != declared.path:
                message = f'{show(first)} and {show(declared.path)} would both arrive as "{declared.name}"'
                hint = "give each an sh:name of its own"
                self._description.report_wiring("wrong-value", message, hint, declared.shape, SH.name)

    def shapes(self, waiting: list[Node]) -> None:
        while waiting:
            if (shape := waiting.pop()) not in self._seen:
                self._seen.add(shape)
                waiting += self._shape(shape)

    def _shape(self, shape: Node) -> Iterator[Node]:
        """Checks its statements, and yields the shapes within it."""
        description = self._description
        is_processor = JVM.Processor in description.values(shape, RDF.type)
        for predicate, value, origin in description.about(shape):
            if not is_processor:  # A processor has a closed shape.
                self._check_predicate(shape, predicate)
            if predicate in _SHAPE_FLAGS:
                self._require_flag(shape, predicate, value)
            elif predicate == JVM.syntax:
                self._require(shape, predicate, value, self._instances(JVM.Syntax), "a jvm:Syntax")
            elif predicate == SH.datatype and str(value).startswith(str(XSD)):
                self._require(shape, predicate, value, _DATATYPES, "a datatype")
            elif predicate == SH["class"] and is_jvm(value) and not description.about(value):
                self._require(shape, predicate, value, built_in_index().defined, "a known class")
            elif predicate in _LISTS_OF_SHAPES:
                yield from description.members(value)
            elif predicate in _NESTED_SHAPES:
                if isinstance(value, URIRef) and not description.about(value):
                    known = [*built_in_index().defined, *description.subjects(SH.path)]
                    self._require(shape, predicate, value, known, "a known shape")
                    if predicate == SH.property:  # pySHACL would stop at it.
                        description.readable = False
                elif predicate == SH.property and len(description.values(value, SH.path)) != 1:
                    location = description.origin(value).location if description.about(value) else origin.location
                    message = f"each sh:property of {self._title(shape)} needs one sh:path"
                    description.refuse(location, "shape", message, "write it like [ sh:path ex:size ; … ]")
                elif predicate == SH.node:
                    self.names(self._catalog.properties_of_shape(value))
                yield value

    def _check_predicate(self, shape: Node, predicate: Node) -> None:
        show = self._description.show
        name = show(predicate)
        if is_jvm(predicate) and predicate not in _SHAPE_TERMS:
            known = [show(term) for term in _SHAPE_TERMS]
            message = f"{self._title(shape)} has no property {name}" + did_you_mean(name, known)
            hint = f"beside SHACL's terms it takes {', '.join(known)}"
            self._description.report_wiring("unknown-property", message, hint, shape, predicate)
        elif str(predicate).startswith(str(SH)) and predicate not in _SHACL:
            known = [show(term) for term in _SHACL if local_name(term)[0].islower()]
            message = f"{self._title(shape)} has {name}, which SHACL lacks" + did_you_mean(name, known)
            # Later versions of SHACL have more terms, which do no harm.
            say = self._description.report_wiring if closest(name, known) else self._description.warn
            say("unknown-property", message, "", shape, predicate)

    def _instances(self, kind: Node) -> list[Node]:
        return [*built_in_index().instances[kind], *self._description.instances(kind)]

    def _require_flag(self, node: Node, predicate: Node, value: Node) -> None:
        if not (isinstance(value, Literal) and isinstance(value.toPython(), bool)):
            self._refuse(node, predicate, value, "must be true or false, without quotes")

    def _require(self, node: Node, predicate: Node, value: Node, known: Collection[Node], what: str) -> None:
        if value not in known:
            show = self._description.show
            self._refuse(node, predicate, value, f"must be {what}" + did_you_mean(show(value), map(show, known)))

    def _refuse(self, node: Node, predicate: Node, value: Node, demand: str) -> None:
        show = self._description.show
        message = f"{show(predicate)} of {self._title(node)} is {show(value)}, but {demand}"
        self._description.report_wiring("wrong-value", message, "", node, predicate, value)

    def _title(self, node: Node) -> str:
        description = self._description
        if not isinstance(node, BNode):
            return description.show(node)
        if owner := description.value(node, SH.path) or description.value(node, SH.targetClass):
            return f"the shape of {description.show(owner)}"
        return "this port" if description.value(node, JVM.carries) else "this shape"
