"""An expression as a tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


class ExpressionError(ValueError):
    """An expression or a pattern is malformed or ill-typed."""


@dataclass(frozen=True)
class Expression:
    operator: str
    """As written (`+`, `matches`), or one of: literal, regex, name, list, row, negate, cell, if."""
    operands: tuple["Expression", ...] = ()
    value: Any = None
    """A literal's value, a pattern, a name, the names of a row's fields, or the key of a cell."""
    type: str = ""
    """Filled in by `check`."""
    depth: int = 1

    def walk(self) -> Iterator["Expression"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def names(self) -> list[str]:
        return list(dict.fromkeys(part.value for part in self.walk() if part.operator == "name"))
