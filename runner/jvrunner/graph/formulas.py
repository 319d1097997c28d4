"""Expressions that are settled before a run: constant ones, and those that name a composite's arguments."""

import re

from rdflib import Literal
from rdflib.term import Node

from jvrunner.graph.catalog import Property
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM

PLACEHOLDER = re.compile(r"`\$(\w+)`")


def placeholder(name: str) -> str:
    return f"`${name}`"


def spelled(description: Description, value: Node, declared: Property) -> str:
    """An argument as an expression writes it."""
    if description.is_list(value):
        return f"[{', '.join(_spelled(member, declared) for member in description.members(value))}]"
    return _spelled(value, declared)


def computed(text: str) -> Literal:
    """The value of an expression without names. Raises `ExpressionError`."""
    from jvrunner.values.evaluation import constant

    return Literal(constant(text))


def _spelled(value: Node, declared: Property) -> str:
    if declared.syntax == JVM.Regex:
        return "/" + re.sub(r"\\.|/", lambda piece: r"\/" if piece[0] == "/" else piece[0], str(value)) + "/"
    if isinstance(value, Literal) and not isinstance(value.toPython(), str):
        return f"({value})"
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(value)) + '"'
