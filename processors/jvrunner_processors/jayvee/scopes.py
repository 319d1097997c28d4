"""What each name stands for: a definition nearby, one in another file, or a term of the library."""

from dataclasses import dataclass, field

from lark import Token
from rdflib import RDF, URIRef
from rdflib.term import Node

from jvrunner import did_you_mean
from jvrunner.language import JVM, built_in_terms, is_jvm, load_term, local_name
from jvrunner_processors.jayvee.source import Source
from jvrunner_processors.jayvee.syntax import Container, Definition, Kind, ValueType

MAX_GUESSES = 50
_CLASSES = {Kind.BLOCK_TYPE: JVM.Processor, Kind.VALUE_TYPE: JVM.ValueType, Kind.TRANSFORM: JVM.Transform}
_HINTS = {
    Kind.BLOCK: "a pipe joins blocks of its own pipeline",
    Kind.BLOCK_TYPE: "`jvrunner list` shows the built-in ones",
    Kind.VALUE_TYPE: "text, integer, decimal and boolean are built in",
}

Names = dict[tuple[Kind, str], "Binding"]


@dataclass(eq=False)
class Binding:
    definition: Definition
    scope: "Scope"
    """Where it is defined."""
    inner: "Scope"
    """Where the names that it uses are looked up."""
    node: Node = field(default_factory=lambda: URIRef(""))


@dataclass(eq=False)
class Scope:
    source: Source
    parent: "Scope | None" = None
    owner: Definition | None = None
    names: Names = field(default_factory=dict)

    def define(self, definitions: list[Definition]) -> list[Binding]:
        """Bind the definitions, and those within them."""
        bindings = []
        for definition in definitions:
            key = (definition.kind, str(definition.name))
            if key in self.names:
                message = f"the {definition.kind} {definition.name} is defined twice"
                hint = f"the first is on line {self.names[key].definition.name.line}"
                self.source.error(definition.name, "repeated-name", message, hint)
                continue
            inner = Scope(self.source, self, definition) if isinstance(definition, Container) else self
            self.names[key] = Binding(definition, self, inner)
            bindings.append(self.names[key])
            if isinstance(definition, Container):
                bindings += inner.define(definition.definitions)
        return bindings

    def find(self, name: str, kind: Kind) -> Binding | None:
        return self.names.get((kind, str(name))) or (self.parent.find(name, kind) if self.parent else None)

    def blocks(self) -> dict[Node, Binding]:
        return {binding.node: binding for (kind, _), binding in self.names.items() if kind == Kind.BLOCK}

    def resolve(self, name: Token, *kinds: Kind) -> Node:
        """The node of the first kind that has the name. The user's definitions go before the library's."""
        for kind in kinds:
            if binding := self.find(name, kind):
                return binding.node
        if any(self._is_built_in(name, kind) for kind in kinds):
            return JVM[name]
        # Each suggestion compares every name, which is too slow when there are very many faults.
        known = self._visible(kinds) if len(self.source.description.diagnostics) < MAX_GUESSES else []
        wanted = kinds[0] if len(kinds) == 1 else "definition"
        hint = _HINTS.get(kinds[0], "") if len(kinds) == 1 else f'if it is text, put it in quotes: "{name}"'
        return self.source.error(name, "unknown-name", f"no {wanted} is named {name}{did_you_mean(name, known)}", hint)

    def root_type(self, name: Token) -> Node:
        """The built-in type that a value type comes down to."""
        scope, seen = self, set()
        while (binding := scope.find(name, Kind.VALUE_TYPE)) and binding not in seen:
            seen.add(binding)
            derived = binding.definition
            assert isinstance(derived, ValueType)
            if not (base := derived.fields[0].type if len(derived.fields) == 1 else derived.base):
                break
            scope, name = binding.scope, base
        root = scope.resolve(name, Kind.VALUE_TYPE)
        while is_jvm(root) and (built_on := self._declared(root, JVM.base)):
            root = built_on
        return root

    def _visible(self, kinds: tuple[Kind, ...]) -> list[str]:
        own = [name for kind, name in self.names if kind in kinds]
        if self.parent:
            return own + self.parent._visible(kinds)
        built_in = map(local_name, built_in_terms())
        return own + [name for name in built_in if any(self._is_built_in(name, kind) for kind in kinds)]

    def _is_built_in(self, name: str, kind: Kind) -> bool:
        return kind in _CLASSES and self._declared(JVM[name], RDF.type) == _CLASSES[kind]

    def _declared(self, term: Node, predicate: Node) -> Node | None:
        """What the library says of one of its terms."""
        load_term(self.source.description, term)
        return self.source.description.value(term, predicate)
