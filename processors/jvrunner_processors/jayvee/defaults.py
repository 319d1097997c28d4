"""Spells out what Jayvee takes for granted and Turtle does not."""

from collections.abc import Iterable

from rdflib import RDF, Literal
from rdflib.term import Node

from jvrunner.language import JVM, Catalog, Description
from jvrunner_processors.jayvee.scopes import Binding, Scope
from jvrunner_processors.jayvee.syntax import Block

_SPLIT_CELLS = (JVM.CSVInterpreter, JVM.CSVFileInterpreter, JVM.CSVExtractor)


def add_defaults(description: Description, bindings: Iterable[Binding]) -> None:
    blocks = [binding for binding in bindings if isinstance(binding.definition, Block)]
    keeps_rows = _error_models(description, blocks)
    for block in blocks:
        node, kind = block.node, description.value(block.node, RDF.type)
        origin = description.origin(node)
        # Left out, the delimiter would be told from the data.
        if kind in _SPLIT_CELLS and not description.values(node, JVM.delimiter):
            description.add(node, JVM.delimiter, Literal(","), origin)
        # To Python this name means that a byte order mark tells the order.
        if description.value(node, JVM.encoding) == Literal("utf-16"):
            description.replace((node, JVM.encoding, Literal("utf-16")), Literal("utf-16-le"))
        if kind == JVM.TableTransformer and keeps_rows[block.scope] and not description.values(node, JVM.keepRows):
            description.add(node, JVM.keepRows, Literal(True), origin)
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
        if can_reject and not description.values(node, JVM.maxRejected):
            description.add(node, JVM.maxRejected, Literal("100%"), description.origin(node))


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
