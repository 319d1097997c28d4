"""A Jayvee file as a tree. Names are lark's tokens, which know their place; values stay lark's trees."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, TypeVar

from lark import Discard, Token, Tree, v_args
from lark.visitors import Transformer_NonRecursive

Value = Tree[Token]
T = TypeVar("T")


class Kind(StrEnum):
    """Each kind has names of its own, so a block may be called like its type."""

    PIPELINE = "pipeline"
    BLOCK_TYPE = "block type"
    BLOCK = "block"
    PROPERTY = "property"
    VALUE_TYPE = "value type"
    CONSTRAINT = "constraint"
    TRANSFORM = "transform"


class Setting(NamedTuple):
    name: Token
    value: Value


class Typed(NamedTuple):
    name: Token
    type: Token


class Port(NamedTuple):
    direction: Token
    name: Token
    type: Token


class Rule(NamedTuple):
    """A constraint within a value type: an expression, or another constraint by name, maybe on one field."""

    name: Token
    test: Value | Token
    field: Token | None = None


class Alias(NamedTuple):
    name: Token
    alias: Token


class Use(NamedTuple):
    path: Token
    names: list[Alias] | None
    """None takes all that the file publishes."""


class Pipe(NamedTuple):
    blocks: tuple[Token, ...]


@dataclass(eq=False)
class Definition:
    kind: ClassVar[Kind]
    name: Token
    published: bool = field(default=False, kw_only=True)


@dataclass(eq=False)
class Block(Definition):
    kind = Kind.BLOCK
    type: Token
    settings: list[Setting]


@dataclass(eq=False)
class Constraint(Definition):
    kind = Kind.CONSTRAINT
    type: Token
    """A type of constraint if it has settings, and the value type that it is on if it has an expression."""
    body: list[Setting] | Value


@dataclass(eq=False)
class ValueType(Definition):
    kind = Kind.VALUE_TYPE
    base: Token | None
    fields: list[Typed]
    rules: list[Rule]


@dataclass(eq=False)
class Transform(Definition):
    kind = Kind.TRANSFORM
    ports: list[Port]
    assignments: list[Setting]


@dataclass(eq=False)
class Property(Definition):
    kind = Kind.PROPERTY
    type: Token
    member_type: Token | None
    default: Value | None


@dataclass(eq=False)
class Container(Definition):
    definitions: list[Definition]
    pipes: list[Pipe]
    ports: list[Port]


class Pipeline(Container):
    kind = Kind.PIPELINE


class Composite(Container):
    kind = Kind.BLOCK_TYPE


class Model(NamedTuple):
    uses: list[Use]
    definitions: list[Definition]
    publications: list[Alias]


def _only(kind: type[T], parts: tuple[object, ...]) -> list[T]:
    return [part for part in parts if isinstance(part, kind)]


@v_args(inline=True)
class Builder(Transformer_NonRecursive[Token, Model]):
    def model(self, *parts: object) -> Model:
        return Model(_only(Use, parts), _only(Definition, parts), _only(Alias, parts))

    def use(self, *parts: Any) -> Use:
        return Use(parts[-1], parts[0].children if len(parts) == 2 else None)

    def alias(self, name: Token, alias: Token | None = None) -> Alias:
        return Alias(name, alias or name)

    def publication(self, alias: Alias) -> Alias:
        return alias

    def published(self, definition: Definition | None = None) -> object:
        if definition:
            definition.published = True
        return definition

    def built_in(self, *_: object) -> object:
        """It repeats what is built in, which is in scope anyway."""
        return Discard

    def pipeline(self, name: Token, *parts: object) -> Pipeline:
        return Pipeline(name, _only(Definition, parts), _only(Pipe, parts), [])

    def composite(self, name: Token, *parts: object) -> Composite:
        return Composite(name, _only(Definition, parts), _only(Pipe, parts), _only(Port, parts))

    def port(self, direction: Token, typed: Typed, _: Token) -> Port:
        return Port(direction, *typed)

    def property(self, name: Token, kind: Token, member: Token | None, default: Value | None) -> Property:
        return Property(name, kind, member, default)

    def block(self, name: Token, kind: Token, settings: Any) -> Block:
        return Block(name, kind, settings.children)

    def pipe(self, *blocks: Token) -> Pipe:
        return Pipe(blocks)

    def start(self, name: Token) -> Token:
        return name

    def value_type(self, name: Token, base: Token | None, *parts: object) -> ValueType:
        return ValueType(name, base, _only(Typed, parts), [rule for rules in _only(list, parts) for rule in rules])

    def constraints(self, *names: Token) -> list[Rule]:
        return [Rule(name, name) for name in names]

    def rule(self, *parts: Any) -> list[Rule]:
        return [Rule(*parts)]

    def constraint(self, name: Token, kind: Token, settings: Any) -> Constraint:
        return Constraint(name, kind, settings.children)

    def expression_constraint(self, name: Token, on: Token, expression: Value) -> Constraint:
        return Constraint(name, on, expression)

    def transform_definition(self, name: Token, *parts: object) -> Transform:
        return Transform(name, _only(Port, parts), _only(Setting, parts))

    def typed(self, name: Token, kind: Token) -> Typed:
        return Typed(name, kind)

    def setting(self, name: Token, value: Value) -> Setting:
        return Setting(name, value)
