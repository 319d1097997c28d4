"""Reads a plain argument as its datatype. As in RDF-Connect only its text counts, so "5" is an integer too."""

import math
import operator
import re
from datetime import datetime

from rdflib import SH, XSD, BNode, Literal
from rdflib.term import Node

from jvrunner.language import Description
from jvrunner_processors.rdf_connect.reading.shapes import Field

_INTEGERS = (XSD.integer, XSD.int, XSD.long, XSD.short, XSD.nonNegativeInteger, XSD.positiveInteger)
_NUMBERS = (XSD.decimal, XSD.double, XSD.float)
_PLAIN = (*_INTEGERS, *_NUMBERS, XSD.string, XSD.boolean, XSD.dateTime)
_LIMITS = {
    SH.minInclusive: (operator.ge, "at least"),
    SH.minExclusive: (operator.gt, "more than"),
    SH.maxInclusive: (operator.le, "at most"),
    SH.maxExclusive: (operator.lt, "less than"),
}


class Unfit(Exception):
    def __init__(self, kind: str, demand: str) -> None:
        self.kind, self.demand = kind, demand


def plain_value(description: Description, field: Field, term: Node) -> str | float | bool:
    """Raises `Unfit`."""
    if isinstance(term, BNode) and field.datatype in _PLAIN:
        raise Unfit("wrong-datatype", "must be one plain value")
    value = _typed(str(term), field.datatype or (term.datatype if isinstance(term, Literal) else None))
    choices = description.members(description.value(field.shape, SH["in"]))
    if choices and str(term) not in map(str, choices):
        raise Unfit("wrong-value", f"must be one of {', '.join(map(description.show, choices))}")
    for predicate, (holds, words) in _LIMITS.items():
        limit = description.value(field.shape, predicate)
        if limit is not None and not isinstance(value, str) and not holds(value, _number(str(limit))):
            raise Unfit("wrong-value", f"must be {words} {limit}")
    return value


def _typed(text: str, datatype: Node | None) -> str | float | bool:
    if datatype == XSD.boolean:
        if text not in ("true", "false"):
            raise Unfit("wrong-datatype", "must be true or false")
        return text == "true"
    if datatype in _INTEGERS:
        if not (whole := re.fullmatch(r"\s*([+-]?[0-9]{1,100})(\.0*)?\s*", text)):
            raise Unfit("wrong-datatype", "must be an integer, like 10")
        return int(whole[1])
    if datatype in _NUMBERS:
        if not math.isfinite(number := _number(text)):
            raise Unfit("wrong-datatype", "must be a number, like 1.5")
        return number
    if datatype == XSD.dateTime:
        try:
            # JavaScript has a year 0, which pipelines use for "always".
            datetime.fromisoformat(re.sub("^0000", "2000", text))
        except ValueError:
            raise Unfit("wrong-datatype", 'must be a date and time, like "2025-01-31T12:00:00Z"') from None
    return text


def _number(text: str) -> float:
    is_number = re.fullmatch(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*", text)
    return float(text) if is_number else math.nan
