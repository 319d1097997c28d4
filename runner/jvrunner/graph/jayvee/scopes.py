"""What each name stands for: a definition nearby, one in another file, or a term of the library."""

import re
from dataclasses import dataclass, field
from functools import cache

from lark import Token
from rdflib import URIRef
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean
from jvrunner.graph.jayvee.source import Source
from jvrunner.graph.jayvee.syntax import Container, Definition, Kind, ValueType
from jvrunner.graph.library import built_in_terms
from jvrunner.graph.vocabulary import JVM, is_jvm, local_name

MAX_GUESSES = 50
_CLASSES = {Kind.BLOCK_TYPE: "Processor", Kind.VALUE_TYPE: "ValueType", Kind.TRANSFORM: "Transform"}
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
        if any(_is_built_in(name, kind) for kind in kinds):
            return JVM[name]
        # Each guess looks at every name, which a flood of faults is not worth.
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
        while is_jvm(root) and (built_on := _heading(local_name(root))[1]):
            root = JVM[built_on]
        return root

    def _visible(self, kinds: tuple[Kind, ...]) -> list[str]:
        own = [name for kind, name in self.names if kind in kinds]
        if self.parent:
            return own + self.parent._visible(kinds)
        return own + [name for name in map(local_name, built_in_terms()) if any(_is_built_in(name, k) for k in kinds)]


def _is_built_in(name: str, kind: Kind) -> bool:
    return kind in _CLASSES and _heading(str(name))[0] == _CLASSES[kind]


@cache
def _heading(name: str) -> tuple[str | None, ...]:
    """The class and base type of a built-in term. They are taken from the first line of its declaration, because
    parsing that is left until the graph mentions it."""
    path = built_in_terms().get(JVM[name])
    text = path.read_text(encoding="utf-8") if path else ""
    found = re.search(rf"^jvm:{name} a jvm:(\w+)(?: ; jvm:base jvm:(\w+))?", text, re.MULTILINE)
    return found.groups() if found else (None, None)
