"""Brings property values into the one form that validation checks: parameters filled, lists as lists."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

from rdflib import RDF, SH, XSD, Literal, URIRef
from rdflib.term import Node

from jvrunner.diagnostics import closest, did_you_mean
from jvrunner.graph.catalog import Catalog, Property
from jvrunner.graph.description import Description
from jvrunner.graph.library import is_built_in
from jvrunner.graph.sources import local_file
from jvrunner.graph.vocabulary import JVM

_LIST = (RDF.first, RDF.rest)


def fill_parameters(description: Description, catalog: Catalog, given: Mapping[str, str]) -> None:
    _warn_of_slips(description, given)
    for node in description.subjects(JVM.parameter):
        name = description.text(node, JVM.parameter)
        _check_parameter(description, node)
        text = given.get(name, os.environ.get(name))
        default = description.value(node, JVM.default)
        if description.get(node, JVM.secret) is True:
            description.secrets.add(text or "")
            description.secrets.add(str(default or ""))
        if text is None and default is None:
            message = f'the parameter "{name}" has no value' + did_you_mean(name, given, '"')
            hint = f"give it with -e {name}=value or in the environment"
            description.report("missing-parameter", message, hint, node, JVM.parameter)
        for subject, predicate in description.uses(node):
            use, origin = (subject, predicate, node), description.origin(subject, predicate, node)
            if text is not None:
                declared = _declared(description, catalog, subject, predicate)
                datatypes = declared.datatypes if declared else ()
                # Within a nested node, the declaration that is found may be that of a namesake.
                is_nested = catalog.of(subject) is None and predicate not in (*_LIST, SH.defaultValue)
                if (is_nested or not datatypes) and isinstance(default, Literal) and default.datatype:
                    datatypes = (default.datatype, *datatypes)
                # A path typed in a shell means what it means there.
                description.replace(use, _typed(text, datatypes), replace(origin, folder=Path.cwd()))
            elif default is not None:
                description.replace(use, default)
            else:
                description.faulty.add(subject)
                description.faulty_properties.add((subject, predicate))
        if text is not None or default is not None:
            description.remove(node)


def _warn_of_slips(description: Description, given: Mapping[str, str]) -> None:
    """A parameter that nothing uses is ignored, since scripts rely on that. One that looks misspelt is reported."""
    nodes = {description.text(node, JVM.parameter): node for node in description.subjects(JVM.parameter)}
    for name in sorted(given.keys() - nodes.keys()):
        for wanted in nodes.keys() - given.keys():
            if closest(name, [wanted]) or sorted(name.lower()) == sorted(wanted.lower()):
                message = f'no parameter is named "{name}"; did you mean "{wanted}"?'
                description.warn("unknown-parameter", message, "", nodes[wanted], JVM.parameter)


def _check_parameter(description: Description, node: Node) -> None:
    allowed = {description.show(known): known for known in (JVM.parameter, JVM.default, JVM.secret)}
    for predicate, value, _ in description.about(node):
        name = description.show(predicate)
        if name.startswith("jvm:") and name not in allowed:
            message = f"a parameter has no property {name}" + did_you_mean(name, allowed)
            description.report("unknown-property", message, f"it takes {', '.join(allowed)}", node, predicate)
        elif predicate == JVM.secret and value not in (Literal(True), Literal(False)):
            description.report("wrong-datatype", "jvm:secret must be true or false", "", node, predicate)


def _declared(description: Description, catalog: Catalog, subject: Node, predicate: Node) -> Property | None:
    """The declaration of a statement's property; for a member of a list, of the property that has the list."""
    seen = set()
    while predicate in _LIST and subject not in seen:
        seen.add(subject)
        subject, predicate = next(iter(description.uses(subject)), (subject, predicate))
    return catalog.defaults.get(subject) if predicate == SH.defaultValue else catalog.property(subject, predicate)


def _typed(text: str, datatypes: tuple[Node, ...]) -> Literal:
    """`text` as the first datatype that it spells, else as a string for validation to refuse."""
    for datatype in datatypes:
        with suppress(ValueError, ArithmeticError, KeyError):
            if datatype == XSD.string:
                break
            if datatype == XSD.boolean:
                return Literal({"true": True, "false": False}[text.strip().lower()])
            if datatype in (XSD.decimal, XSD.double, XSD.float) and not math.isfinite(Decimal(text)):
                continue
            if datatype in (XSD.date, XSD.dateTime):
                return Literal((date if datatype == XSD.date else datetime).fromisoformat(text.strip()))
            literal = Literal(text.strip(), datatype=URIRef(str(datatype)))
            if not literal.ill_typed:
                return literal
    return Literal(text)


def normalise_values(description: Description, catalog: Catalog) -> None:
    for shape, defaulted in catalog.defaults.items():
        origin = description.origin(shape, SH.defaultValue)
        if origin.library and not is_built_in(origin):
            _normalise(description, (shape, SH.defaultValue, description.values(shape, SH.defaultValue)[0]), defaulted)
    for subject, predicate, value, origin in description.statements():
        if origin.library:
            continue
        if isinstance(value, Literal | URIRef):
            description.secrets.add_passwords(value)
        if declared := _declared(description, catalog, subject, predicate) if predicate not in _LIST else None:
            _normalise(description, (subject, predicate, value), declared)


def _normalise(description: Description, triple: tuple[Node, Node, Node], declared: Property) -> None:
    subject, predicate, value = triple
    if value not in description.values(subject, predicate):
        return
    if declared.is_list and not description.is_list(value):
        # A row type stands for the list of its fields.
        if description.value(value, JVM.fields) is not None:
            return
        values, origin = description.values(subject, predicate), description.origin(*triple)
        description.remove(subject, predicate)
        value = description.add_list(values, origin)
        description.add(subject, predicate, value, origin)
    places = [(cell, RDF.first) for cell in description.cells(value)] if declared.is_list else [triple[:2]]
    for place in places:
        for member in description.values(*place):
            if declared.secret:
                description.secrets.add(str(member))
            if (plain := _plain(member, declared)) != member:
                description.replace((*place, member), plain)


def _plain(value: Node, declared: Property) -> Node:
    """`2` where `2.0` is declared, and `<file.csv>` where a path is, mean what they say."""
    places = (JVM.Path, JVM.PathOrObject, JVM.Location, JVM.LocationOrObject, JVM.Url)
    if isinstance(value, URIRef) and declared.syntax in places:
        return Literal(str(local_file(value) or value))
    numbers = (XSD.decimal, XSD.double, XSD.float)
    if isinstance(value, Literal) and value.datatype not in declared.datatypes:
        wanted = tuple(kind for kind in declared.datatypes if kind in numbers)
        if wanted and value.datatype in (XSD.integer, *numbers):
            return _typed(str(value), wanted)
    return value
