"""Reads the term maps of a mapping: how a row gives a subject, predicate, object or graph."""

import re
from dataclasses import dataclass, field, replace
from typing import get_args

import pyoxigraph as ox

from jvrunner.checks import Location, Value
from jvrunner_processors.rdf.rml.model import Constant, Fresh, Template, TermMap, TermType
from jvrunner_processors.rdf.rml.parts import Part, rml_name

_ANY: tuple[TermType, ...] = get_args(TermType)
_IRIS = tuple(kind for kind in _ANY if kind not in ("BlankNode", "Literal"))
_TERM_TYPES: dict[str, tuple[TermType, ...]] = {
    "subject": (*_IRIS, "BlankNode"),
    "predicate": _IRIS,
    "object": _ANY,
    "graph": (*_IRIS, "BlankNode"),
    "datatype": _IRIS,
    "language": ("Literal",),
}
_LITERAL_ONLY = ("datatype", "datatypeMap", "language", "languageMap")
_TEXT = r"(?:[^{}\\]|\\[{}\\])"


@dataclass
class TermMaps:
    """Reads those of one mapping, and notes what they need."""

    json_path: bool = False
    base: str | None = None
    columns: dict[str, Location] = field(default_factory=dict)
    _fresh: dict[Value, Fresh] = field(default_factory=dict)

    def of(self, owner: Part, position: str) -> list[TermMap]:
        """All that `owner` has for a position like "graph", in full or by the shortcut for a constant."""
        constants = [constant(owner, position, value, position) for value in owner.all(position)]
        return [*constants, *(self.read(part, position) for part in owner.parts(f"{position} map", f"{position}Map"))]

    def read(self, part: Part, position: str) -> TermMap:
        value, term_type = part.one("constant", "column", "reference", "template"), _term_type(part, position)
        if value is None and term_type == "BlankNode":
            return self._fresh.setdefault(part.node, Fresh(len(self._fresh)))
        if value is None:
            raise part.fault("needs a constant, a template, or a column or reference")
        name = part.has("constant", "column", "reference", "template") or ""
        if name == "constant":
            # R2RML gives a constant's term type no effect, but generators of mappings write IRIs this way.
            as_iri = value.is_literal and part.has("termType") is not None and term_type in _IRIS
            if not (term_type == "Literal" and value.is_literal and part.has(*_LITERAL_ONLY)):
                return constant(part, name, value, position, as_iri=as_iri)
            template = Template(term_type, (), (value.text,))
        elif not value.is_literal:
            raise part.fault(f"needs text in quotes as its {part.show(name)}", "", name)
        elif name == "template":
            template = self._template(part, value.text, term_type)
        else:
            template = Template(term_type, (self._column(part, name, value.text),))
        if part.one(*_LITERAL_ONLY) is None:
            return replace(template, base=self.base)
        if term_type != "Literal":
            raise part.fault("has a datatype or a language, which only a literal can have", "", "termType")
        datatypes, languages = self.of(part, "datatype"), self.of(part, "language")
        return replace(template, datatype=next(iter(datatypes), None), language=next(iter(languages), None))

    def _template(self, part: Part, text: str, term_type: TermType) -> Template:
        if not re.fullmatch(rf"(?:{_TEXT}|\{{{_TEXT}+\}})*", text):
            hint = r"write {column}; for a brace or a backslash itself, write \\{, \\} or \\\\ in Turtle"
            raise part.fault("has a template with a stray brace or backslash", hint, "template")
        pairs = re.findall(rf"({_TEXT}*)\{{({_TEXT}+)\}}", text + "{end}")
        *pieces, _ = (re.sub(r"\\(.)", r"\1", piece) for pair in pairs for piece in pair)
        texts = tuple(pieces[::2])
        if term_type in _IRIS and (bad := re.search(r'[\x00-\x20<>"{}|\\^`]', "".join(texts))):
            hint = "percent-encode it, or for text add the term type Literal"
            raise part.fault(f"has a template with {bad[0]!r} in it, which no IRI can have", hint, "template")
        return Template(term_type, tuple(self._column(part, "template", name) for name in pieces[1::2]), texts)

    def _column(self, part: Part, name: str, text: str) -> str:
        if self.json_path and (step := re.fullmatch(r"\$\.(.+)|\$\[(['\"])(.+)\2\]", text)):
            text = step[1] or step[3]
        elif delimited := re.fullmatch(r'"(.+)"', text):
            text = delimited[1].replace('""', '"')
        self.columns.setdefault(text, part.place(name).location)
        return text


def constant(part: Part, name: str, value: Value, position: str, *, as_iri: bool = False) -> Constant:
    given = f"has {part.show(name)} {value}"
    try:
        if position == "language":
            return Constant(f'"{ox.Literal("", language=value.text).language}"')
        if value.is_iri or as_iri:
            return Constant(str(ox.NamedNode(value.text)))
        if value.is_literal and position == "object":
            datatype = ox.NamedNode(value.datatype) if value.datatype else None
            return Constant(str(ox.Literal(value.text, language=value.language, datatype=datatype)))
    except ValueError as error:
        raise part.fault(f"{given}, which is not valid: {error}", "", name) from None
    wanted = "an IRI or a literal" if position == "object" else "an IRI"
    raise part.fault(f"{given}, where it needs {wanted}", "", name)


def _term_type(part: Part, position: str) -> TermType:
    allowed = _TERM_TYPES[position]
    if (given := part.one("termType")) is None:
        return "Literal" if position == "object" and part.has("column", "reference", *_LITERAL_ONLY) else allowed[0]
    for term_type in allowed:
        if term_type == rml_name(given):
            return term_type
    problem = f"cannot have the term type {given}"
    raise part.fault(problem, f"it can be {', '.join(allowed)}", "termType")
