"""Finds misspelt classes and puts the likely one in their place, so that one typo gives one message."""

from rdflib import RDF, RDFS, SH
from rdflib.term import Node

from jvrunner.diagnostics import closest
from jvrunner.graph.catalog import Catalog
from jvrunner.graph.description import Description
from jvrunner.graph.library import built_in_terms, installed_index, is_built_in
from jvrunner.graph.vocabulary import CHANNEL_CLASSES, JVM, is_jvm, local_name

_STANDARD = (SH.NodeShape, SH.PropertyShape, RDFS.Class)


def check_classes(description: Description, catalog: Catalog) -> None:
    known = {*catalog.declarations, *built_in_terms()}
    classes: dict[str, Node] = {}
    wired = _wired(description)
    for node, kind in description.pairs(RDF.type):
        if kind in known or kind in _STANDARD or is_built_in(description.origin(node)):
            continue
        classes = classes or _classes(description, catalog)
        name = description.show(kind)
        guess = closest(name, classes)
        # Other vocabularies may annotate a pipeline, so a foreign class is a fault only where it must be ours.
        needed = node in wired and not known.intersection(description.values(node, RDF.type))
        near_miss = guess is not None and _namespace(classes[guess]) == _namespace(kind)
        if not (is_jvm(kind) or needed or (near_miss and not description.about(kind))):
            continue
        hint = "`jvrunner list` shows the processors; a plugin's Turtle file needs owl:imports"
        message = f"unknown class {name}" + (f"; did you mean {guess}?" if guess else "")
        description.report("unknown-class", message, hint, node, RDF.type, kind)
        if guess and classes[guess] in (*CHANNEL_CLASSES, JVM.Pipeline):
            description.replace((node, RDF.type, kind), classes[guess])
    for node in description.subjects(JVM.input):
        if description.value(node, JVM.output) and not description.values(node, RDF.type):
            message = f"{description.show(node)} has jvm:input and jvm:output but no class"
            description.report("unknown-class", message, "add: a jvm:Channel", node)
            description.add(node, RDF.type, JVM.Channel, description.origin(node))


def _classes(description: Description, catalog: Catalog) -> dict[str, Node]:
    """What a class may have been meant to be, by its name."""
    names = {term: local_name(term) for term in built_in_terms()}
    built_in = [term for term, name in names.items() if name[:1].isupper() and not name.endswith("Shape")]
    terms = [*installed_index().instances[JVM.Processor], *built_in, *catalog.declarations]
    return {description.show(term): term for term in terms}


def _wired(description: Description) -> set[Node]:
    links = description.pairs(JVM.input) + description.pairs(JVM.output)
    chained = [step for _, chain in description.pairs(JVM.chain) for step in description.members(chain)]
    return {*chained, *(node for link in links for node in link)}


def _namespace(term: Node) -> str:
    return str(term).removesuffix(local_name(term))
