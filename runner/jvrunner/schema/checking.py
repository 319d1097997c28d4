"""Gives each part of an expression its type, or says why it has none."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime

from jvrunner.diagnostics import did_you_mean
from jvrunner.schema.expression import Expression, ExpressionError
from jvrunner.schema.patterns import to_re2
from jvrunner.schema.types import BUILT_IN, converts

__all__ = ["SHEET_ROW", "check"]

SHEET_ROW = "sheet row"
_ORDERED = ("integer", "decimal", "text", "date", "timestamp")

# For each operator, the types of its operands and then of its result. The first that fits is taken.
_GROUPS: dict[str, list[tuple[str, ...]]] = {
    "not": [("boolean", "boolean")],
    "and or xor": [("boolean", "boolean", "boolean")],
    "negate plus": [("integer", "integer"), ("decimal", "decimal")],
    "floor ceil round": [("integer", "integer"), ("decimal", "integer")],
    "sqrt": [("decimal", "decimal")],
    "+": [(kind,) * 3 for kind in ("integer", "decimal", "text")],
    "- * %": [("integer",) * 3, ("decimal",) * 3],
    "/ pow root": [("decimal",) * 3],
    "< <= > >=": [(kind, kind, "boolean") for kind in _ORDERED],
    "== !=": [(kind, kind, "boolean") for kind in (*_ORDERED, "boolean")],
    "if": [("boolean", kind, kind, kind) for kind in (*_ORDERED, "boolean")],
    "matches": [("text", "regex", "boolean")],
    "replace": [("text", "regex", "text", "text")],
    "lowercase uppercase": [("text", "text")],
    "lengthof": [("text", "integer")],
    "asText": [(kind, "text") for kind in BUILT_IN],
    "asInteger": [("text", "integer"), ("integer", "integer"), ("decimal", "integer")],
    "asDecimal": [("text", "decimal"), ("decimal", "decimal")],
    "asBoolean": [("text", "boolean"), ("boolean", "boolean")],
    "asDate": [("text", "date"), ("date", "date"), ("timestamp", "date")],
    "asTimestamp": [("text", "timestamp"), ("timestamp", "timestamp")],
    "yearof monthof dayof weekdayof": [("date", "integer"), ("timestamp", "integer")],
    "hourof minuteof secondof": [("timestamp", "integer")],
    "cell": [(SHEET_ROW, "text")],
}
_SIGNATURES = {operator: signatures for group, signatures in _GROUPS.items() for operator in group.split()}
_SPELLINGS = {"negate": "-", "plus": "+", "cell": ".", "if": "if … else"}


def check(expression: Expression, scope: Mapping[str, str], wanted: str | None = None) -> Expression:
    """`expression` with types, given those of its names, and with each conversion made explicit."""
    typed = _typed(expression, scope)
    if wanted is None:
        return typed
    if not _fits(typed, wanted):
        raise ExpressionError(f"it gives {typed.type} where {wanted} is needed")
    return _converted(typed, wanted)


def _typed(expression: Expression, scope: Mapping[str, str]) -> Expression:
    operator, value = expression.operator, expression.value
    if expression.type:
        return expression
    if operator == "name":
        if value not in scope:
            raise ExpressionError(f'"{value}" is not known here' + did_you_mean(value, scope, '"'))
        return replace(expression, type=scope[value])
    if operator == "regex":
        return replace(expression, value=to_re2(value), type="regex")
    operands = tuple(_typed(operand, scope) for operand in expression.operands)
    if operator in ("list", "row"):
        return replace(expression, operands=operands, type=operator)
    if operator == "lengthof" and operands[0].type == "list":
        return Expression("literal", value=len(operands[0].operands), type="integer")
    if operator == "in":
        return _membership(*operands)
    if operator in ("/", "%") and operands[1].operator == "literal" and operands[1].value == 0:
        raise ExpressionError("it divides by zero")
    for *taken, result in _SIGNATURES[operator]:
        if all(map(_fits, operands, taken)):
            return replace(expression, operands=tuple(map(_converted, operands, taken)), type=result)
    given = [operand.type for operand in operands]
    hint = "; convert with asInteger, asDecimal or asText" if "text" in given and len(given) < 3 else ""
    raise ExpressionError(f"{_SPELLINGS.get(operator, operator)} cannot take {' and '.join(given)}{hint}")


def _membership(value: Expression, choices: Expression) -> Expression:
    if choices.type != "list":
        raise ExpressionError(f"in takes a list, like [1, 2], not {choices.type}")
    operands = (value, *choices.operands)
    for kind, *_ in _SIGNATURES["=="]:
        if all(_fits(operand, kind) for operand in operands):
            return Expression("in", tuple(_converted(operand, kind) for operand in operands), type="boolean")
    kinds = " and ".join(dict.fromkeys(operand.type for operand in operands))
    raise ExpressionError(f"in cannot compare {kinds}")


def _fits(operand: Expression, wanted: str) -> bool:
    if operand.type == "nothing":
        return wanted in BUILT_IN
    return converts(operand.type, wanted) or _date_literal(operand, wanted) is not None


def _converted(operand: Expression, wanted: str) -> Expression:
    if operand.type == wanted:
        return operand
    if operand.type == "nothing":
        return replace(operand, type=wanted)
    if (parsed := _date_literal(operand, wanted)) is not None:
        return Expression("literal", value=parsed, type=wanted)
    if operand.operator == "literal" and wanted == "decimal":
        return Expression("literal", value=float(operand.value), type=wanted)
    return Expression("widen", (operand,), type=wanted)


def _date_literal(operand: Expression, wanted: str) -> date | None:
    """Text in ISO 8601 is how a date or a timestamp is written in an expression."""
    if (operand.operator, operand.type) != ("literal", "text") or wanted not in ("date", "timestamp"):
        return None
    try:
        if wanted == "date":
            return date.fromisoformat(operand.value)
        parsed = datetime.fromisoformat(operand.value)
    except ValueError:
        return None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
