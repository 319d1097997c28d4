"""Translates RDF-Connect's statements into ours. It starts nothing, and imports nothing that a run needs."""

from collections.abc import Callable, Mapping

from rdflib import RDF, SH
from rdflib.term import Node

from jvrunner.language import JVM, Catalog, Description, is_jvm
from jvrunner_processors.rdf_connect.reading.declaring import declare, declare_other_classes
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.instances import make_instances
from jvrunner_processors.rdf_connect.reading.variables import translate_variables


def translate(description: Description, parameters: Mapping[str, str]) -> Callable[[Catalog], None] | None:
    if any(fault.severity == "error" and fault.kind not in ("file", "import") for fault in description.diagnostics):
        return None
    definitions = Definitions(description)
    # A package that is missing leaves only its own processors unchecked.
    description.readable = True
    translate_variables(definitions, parameters)
    own_shapes = _own_shapes(definitions)
    # The catalog would take these for parts of our declarations.
    hidden = [
        (subject, predicate, value, origin)
        for subject, predicate, value, origin in description.statements()
        if (predicate == SH.targetClass and value in definitions.languages)
        or (predicate == SH.property and subject in definitions.languages)
    ]
    for subject, predicate, value, _ in hidden:
        description.remove(subject, predicate, value)
    for kind in definitions.languages:
        declare(definitions, kind)
    declare_other_classes(definitions)

    def finish(catalog: Catalog) -> None:
        for statement in hidden:
            description.add(*statement)
        make_instances(definitions, catalog)
        _remove_definitions(definitions, own_shapes)

    return finish


def _own_shapes(definitions: Definitions) -> set[Node]:
    """The shapes in the user's files that are SHACL for us to run: those of plugins."""
    description = definitions.description
    plugins = description.instances(JVM.Processor)
    files = {description.origin(plugin).location.file for plugin in plugins}
    files -= {description.origin(kind).location.file for kind in definitions.languages}
    waiting = [
        subject
        for subject, predicate, value, origin in description.statements()
        if origin.location.file in files or (_is_shacl(predicate) and (value in plugins or is_jvm(value)))
    ]
    waiting += plugins
    found = set()
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            parts = description.about(node)
            waiting += [value for p, value, _ in parts if _is_shacl(p) or p in (RDF.first, RDF.rest, JVM.each)]
    return found


def _remove_definitions(definitions: Definitions, own_shapes: set[Node]) -> None:
    """As SHACL, RDF-Connect's shapes would refuse much that it accepts."""
    description = definitions.description
    for subject, predicate, value, origin in description.statements():
        is_shape = subject not in own_shapes and (_is_shacl(predicate) or _is_shacl(value))
        if not origin.library and (is_shape or subject in definitions.languages):
            description.remove(subject, predicate, value)


def _is_shacl(term: Node) -> bool:
    return str(term).startswith(str(SH))
