"""Turns the values of properties, and expressions, into terms of the graph."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal

from lark import Token, Tree
from rdflib import BNode, Literal
from rdflib.term import Node

from jvrunner.language import JVM, PLACEHOLDER, computed, placeholder
from jvrunner.schema import ExpressionError
from jvrunner.schema.grammar import unquote
from jvrunner_processors.jayvee.scopes import Scope
from jvrunner_processors.jayvee.syntax import Kind, Value, ValueType

_REFERABLE = (Kind.TRANSFORM, Kind.VALUE_TYPE, Kind.CONSTRAINT)
_KINDS = {"uses": (Kind.TRANSFORM,), "parseWith": (Kind.TRANSFORM,)}


def term(scope: Scope, value: Value, name: str = "") -> Node:
    """`value` as that of the property `name`."""
    if value.data != "items":
        return _columns(scope, value) if name == "columns" else _single(scope, value, _KINDS.get(name, _REFERABLE))
    members = [member for member in value.children if isinstance(member, Tree)]
    read = _columns if name == "columns" else _single
    return scope.source.items([(read(scope, member), member) for member in members])


def typed(scope: Scope, at: Token, name: str, kind: Token) -> Node:
    """A column, a field or the port of a transform."""
    node = scope.source.say(BNode(), at, (JVM.name, Literal(str(name))))
    return scope.source.say(node, kind, (JVM.type, scope.resolve(kind, Kind.VALUE_TYPE)))


def expression(scope: Scope, value: Value, variables: Collection[str] = ()) -> Literal:
    """The text of an expression, respelled only where the expression language would misread it."""
    text, pieces, done = scope.source.text, [], value.meta.start_pos
    for token in sorted(_leaves(value), key=lambda token: token.start_pos or 0):
        pieces += [text[done : token.start_pos], _respelled(scope, token, variables)]
        done = token.end_pos or 0
    return Literal("".join(pieces) + text[done : value.meta.end_pos])


def _columns(scope: Scope, value: Value) -> Node:
    """One column, a value type with properties, or the property of a composite that holds either."""
    node = _single(scope, value, (Kind.VALUE_TYPE,))
    named = scope.find(str(value.children[0]), Kind.VALUE_TYPE) if value.data == "name" else None
    if isinstance(node, BNode) or (named and isinstance(named.definition, ValueType) and named.definition.fields):
        return node
    hint = 'write: columns: ["id" oftype integer, "name" oftype text];'
    return scope.source.error(value, "wrong-value", "this is no column, nor a value type with properties", hint)


def _single(scope: Scope, value: Value, kinds: tuple[Kind, ...] = _REFERABLE) -> Node:
    source = scope.source
    match value.data, value.children:
        case "string", [Token() as token]:
            return Literal(unquote(_closed(token)))
        case "regex", [Token() as token]:
            return Literal(token[1:-1])
        case "cells", [Token() as token]:
            return Literal(" ".join(re.sub(r"^[a-z]+", r"\g<0> ", token).split()))
        case "parameter", [Token() as token]:
            return source.say(BNode(), value, (JVM.parameter, Literal(str(token))))
        case "name", [Token() as token]:
            return _named(scope, token, kinds)
        case "column", [Token() as name, Token() as kind]:
            column = typed(scope, name, unquote(_closed(name)), kind)
            # A bad or empty cell drops its row in Jayvee, which has no null there.
            return source.say(column, name, (JVM.required, Literal(True)))
        case "items", _:
            return source.error(value, "wrong-value", "a list cannot hold another list")
    return _formula(scope, value)


def _named(scope: Scope, name: Token, kinds: tuple[Kind, ...]) -> Node:
    if name in ("true", "false"):
        return Literal(name == "true")
    if scope.find(name, Kind.PROPERTY):
        return scope.source.say(BNode(), name, (JVM.argument, Literal(str(name))))
    return scope.resolve(name, *kinds)


def _formula(scope: Scope, value: Value) -> Node:
    text = expression(scope, value)
    if number := re.fullmatch(r"-?[0-9]{1,18}(\.[0-9]{1,18})?", text):
        return Literal(Decimal(text) if number[1] else int(text))
    if PLACEHOLDER.search(text):
        return scope.source.say(BNode(), value, (JVM.expression, text))
    try:
        return computed(text)
    except ExpressionError as error:
        return scope.source.error(value, "wrong-value", f"this value cannot be computed: {error}")


def _leaves(value: Value) -> Iterator[Token]:
    """The names and strings in an expression, less the `length` in `x.length`."""
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if part.data in ("name", "string"):
            yield from (token for token in part.children if isinstance(token, Token))
        branches = [child for child in part.children if isinstance(child, Tree)]
        waiting += branches[:1] if part.data == "select" and branches[1].children == ["length"] else branches


def _respelled(scope: Scope, token: Token, variables: Collection[str]) -> str:
    if token.type == "STRING":
        return _closed(token)
    if token in variables:
        # These are keywords only in Jayvee's head. Its releases allow them as names.
        return f"`{token}`" if token in ("invalid", "missing") else token
    return placeholder(token) if scope.find(token, Kind.PROPERTY) else token


def _closed(string: str) -> str:
    """A string whose closing quote follows a lone backslash means that backslash."""
    backslashes = len(string) - 1 - len(string[:-1].rstrip("\\"))
    return f"{string[:-1]}\\{string[-1]}" if backslashes % 2 else str(string)
