"""Reads what a declaration, and one use of it, tell the runner about a processor."""

import os
from collections.abc import Mapping
from pathlib import Path

from rdflib.term import Node

from jvrunner.addresses import S3Object
from jvrunner.graph.catalog import Declaration
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM
from jvrunner.pipeline.identity import state_identity
from jvrunner.pipeline.model import Limit, Traits


def traits_of(description: Description, node: Node, kind: Declaration, arguments: Mapping[str, object]) -> Traits:
    def says(trait: Node) -> bool:
        """A trait is either true, or names properties. Then it holds if any of them is given."""
        if description.get(kind.iri, trait) is True:
            return True
        return any(description.values(node, path) for path in description.values(kind.iri, trait))

    def text_of(path: Node | None) -> str | None:
        declared = kind.properties.get(path) if path else None
        value = arguments.get(declared.name) if declared else None
        if isinstance(value, Path):
            return os.path.realpath(value)
        return None if value is None else str(value)

    reads: list[Path | S3Object] = []
    writes: list[Path | S3Object] = []
    replaces = False
    for declared in kind.properties.values():
        value = arguments.get(declared.name)
        if isinstance(value, Path | S3Object):
            paths = writes if description.get(declared.shape, JVM.written) else reads
            paths.append(Path(os.path.realpath(value)) if isinstance(value, Path) else value)
        if value is not None and value == description.get(declared.shape, JVM.replacesIf):
            replaces = True
    # Unlike `jvm:dropTable false`, which chooses a mode, `jvm:onlyNew false` switches nothing on.
    switches = [each for each in kind.properties.values() if each.path in description.values(kind.iri, JVM.stateful)]
    is_switched_on = any(arguments.get(each.name, False) is not False for each in switches)
    is_stateful = description.get(kind.iri, JVM.stateful) is True or is_switched_on
    return Traits(
        endless=says(JVM.endless),
        incremental=says(JVM.incremental),
        polled=says(JVM.polled) and not is_stateful,
        state=state_identity(description, node, kind, arguments) if is_stateful else None,
        replaces=replaces,
        lacks_mode=description.value(kind.iri, JVM.modeFrom) is not None and not says(JVM.modeFrom),
        only_adds=description.value(kind.iri, JVM.addsUnless) is not None and not says(JVM.addsUnless),
        destination=tuple(map(text_of, description.members(description.value(kind.iri, JVM.destination)))),
        max_rejected=_limit(description, node),
        needs_end=says(JVM.needsEnd),
        needs_snapshot=says(JVM.needsSnapshot),
        replicable=description.get(kind.iri, JVM.replicable) is not False and not is_stateful,
        traces_rows=says(JVM.tracesRows),
        stores_types=says(JVM.storesTypes),
        reads=tuple(reads),
        writes=tuple(writes),
        may_store=says(JVM.mayStore),
        prints=says(JVM.prints),
        shares=text_of(description.value(kind.iri, JVM.shares)),
    )


def _limit(description: Description, node: Node) -> Limit | None:
    value = description.value(node, JVM.maxRejected)
    if value is None or (node, JVM.maxRejected) in description.faulty_properties:
        return None
    try:
        return Limit.parse(str(value))
    except ValueError as error:
        message = f"jvm:maxRejected of {description.title(node)} is {description.show(value)}: {error}"
        description.report("wrong-value", message, "", node, JVM.maxRejected)
        return None
