"""Spells out what Jayvee takes for granted and Turtle does not."""

from collections.abc import Iterable
from contextlib import suppress

import webencodings
from rdflib import RDF, SH, Literal
from rdflib.term import Node

from jvrunner.language import JVM, Catalog, Description
from jvrunner.schema import codec_name
from jvrunner_processors.jayvee.scopes import Binding, Scope
from jvrunner_processors.jayvee.syntax import Block, Kind

_SPLIT_CELLS = (JVM.CSVInterpreter, JVM.CSVFileInterpreter, JVM.CSVExtractor)


def add_defaults(description: Description, bindings: Iterable[Binding]) -> None:
    blocks = [binding for binding in bindings if isinstance(binding.definition, Block)]
    keeps_rows = _error_models(description, blocks)
    _name_codecs(description, blocks, JVM.encoding)
    for block in blocks:
        node, kind = block.node, description.value(block.node, RDF.type)
        if kind in _SPLIT_CELLS:
            # Left out, the delimiter would be told from the data.
            _default(description, node, JVM.delimiter, ",")
            if description.value(node, JVM.delimiter) == Literal('"'):
                _default(description, node, JVM.enclosing, "")
        if _may_read_numbers(description, node) and not description.values(node, JVM.decimalMark):
            # To Jayvee the one mark in 1.234 or 1,234 is always the decimal mark.
            _default(description, node, JVM.guessThousands, False)
        if kind == JVM.GtfsRTInterpreter:
            _default(description, node, JVM.detailed, False)
        if kind == JVM.TableTransformer and keeps_rows[block.scope]:
            _default(description, node, JVM.keepRows, True)
        if kind == JVM.TableInterpreter and description.value(node, JVM.columns) == RDF.nil:
            _take_all_columns(description, node)


def lift_limits(description: Description, bindings: Iterable[Binding], catalog: Catalog) -> None:
    """Constraints are filters in Jayvee, so no share of rejected rows is too much."""
    for node in (binding.node for binding in bindings if isinstance(binding.definition, Block)):
        declaration = catalog.of(node)
        # The blocks within a composite of the model get their own.
        if declaration is None or not description.origin(declaration.iri).library:
            continue
        can_reject = "rejected" in declaration.writers or "output" not in declaration.writers
        if can_reject:
            _default(description, node, JVM.maxRejected, "100%")


def _default(description: Description, node: Node, path: Node, value: str | bool) -> None:
    if not description.values(node, path):
        description.add(node, path, Literal(value), description.origin(node))


def _may_read_numbers(description: Description, node: Node) -> bool:
    kind = description.value(node, RDF.type)
    if kind == JVM.TableTransformer and (transform := description.value(node, JVM.uses)):
        # The property of a composite could stand for any transform.
        expression = description.text(transform, JVM.expression)
        return not expression or any(cast in expression for cast in ("asDecimal", "asInteger", "asNumeric"))
    return kind == JVM.TableInterpreter


def _name_codecs(description: Description, blocks: list[Binding], path: Node) -> None:
    """Gives Python's names to the encodings that blocks have as `path`, also through the properties of composites."""
    for block in blocks:
        _name_codec(description, block.node, path)
        value = description.value(block.node, path)
        argument = description.value(value, JVM.argument) if value else None
        if argument and (declared := block.scope.find(str(argument), Kind.PROPERTY)) and declared.node != path:
            _name_codecs(description, [other for other in blocks if other is not block], declared.node)
            for shape in description.subjects(SH.path, declared.node):
                _name_codec(description, shape, SH.defaultValue)


def _name_codec(description: Description, node: Node, path: Node) -> None:
    """Jayvee's encodings are the labels of the WHATWG, to which "ascii" and "latin1" mean Windows-1252."""
    label = description.value(node, path)
    if isinstance(label, Literal) and (known := webencodings.lookup(str(label))):
        with suppress(ValueError):
            if codec_name(label) != known.codec_info.name:
                description.replace((node, path, label), Literal(known.codec_info.name))


def _error_models(description: Description, blocks: list[Binding]) -> dict[Scope, bool]:
    """Whether a failed transform keeps its row. Only Jayvee's head does so, and `parseWith` shows a model for it.

    A pipeline or composite that reads no table itself goes by the rest of the model.
    """
    known: dict[Scope, bool] = {}
    for block in blocks:
        if description.value(block.node, RDF.type) == JVM.TableInterpreter:
            known[block.scope] = known.get(block.scope) or bool(description.values(block.node, JVM.parseWith))
    anywhere = any(known.values())
    return {block.scope: known.get(block.scope, anywhere) for block in blocks}


def _take_all_columns(description: Description, node: Node) -> None:
    message = f"{description.show(node)} lists no columns, so all are taken, as text"
    description.warn("no-columns", message, 'list them, like ["id" oftype integer]', node, JVM.columns)
    description.remove(node, JVM.columns)
