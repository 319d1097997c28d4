"""Freezes a graph into a `Pipeline`. Faults that only show in the values go into the description."""

import hashlib
import re

from rdflib import RDF, RDFS, URIRef
from rdflib.term import Node

from jvrunner.graph.catalog import Catalog, Declaration, Port, named_code
from jvrunner.graph.description import Description
from jvrunner.graph.vocabulary import JVM, local_name
from jvrunner.pipeline.arguments import Arguments
from jvrunner.pipeline.flow import Flow
from jvrunner.pipeline.model import Channel, Implementation, Pipeline, Placement, Step, Transport
from jvrunner.pipeline.plugins import Plugins
from jvrunner.pipeline.traits import traits_of
from jvrunner.validation.wiring import Link, links

_TRANSPORTS: dict[Node, Transport] = {JVM.MemoryChannel: "memory", JVM.HttpChannel: "http"}


def build_pipeline(description: Description, catalog: Catalog, *, trust: bool) -> Pipeline:
    """Without `trust` no code runs but that of installed packages, and the pipeline may lack arguments."""
    processors = {node: kind for node, kind in catalog.processors().items() if not kind.steps}
    wired = [link for link in links(description, catalog) if {link.producer, link.consumer} <= processors.keys()]
    plugins = Plugins(description, trust=trust)
    arguments = Arguments(description, catalog, plugins)
    values = {node: arguments.of(node, kind.properties.values()) for node, kind in processors.items()}
    arguments.schemas.check_unused()
    wired = Flow(description, plugins, processors, values, arguments.incomplete).follow(wired)
    processors = {node: kind for node, kind in processors.items() if description.get(node, JVM.idle) is not True}
    for link in wired:
        if (link.producer in processors) != (link.consumer in processors):
            message = f"a channel joins {description.title(link.producer)} to {description.title(link.consumer)}"
            description.report_wiring("dangling-channel", f"{message}, of which only one is jvm:idle", "", link.node)
    wired = [link for link in wired if {link.producer, link.consumer} <= processors.keys()]
    names, groups = _names(description, list(processors)), _groups(description)
    description.step_names = names
    uses = dict.fromkeys(outermost(description, node) for node in processors if node in description.parents)
    composites = _names(description, list(uses))
    readers: dict[Node, list[str]] = {node: [] for node in processors}
    writers: dict[Node, list[str]] = {node: [] for node in processors}
    for link in wired:
        readers[link.consumer].append(link.reader_name)
        writers[link.producer].append(link.writer_name)
    steps = {
        names[node]: Step(
            name=names[node],
            kind=description.show(kind.iri),
            location=description.origin(node).location,
            implementation=_implementation(description, kind),
            arguments=values[node],
            properties=tuple(description.arguments.get(node, (known.name for known in kind.properties.values()))),
            readers=_port_names(kind.readers, readers[node]),
            writers=_port_names(kind.writers, writers[node]),
            carries={"*" if p.any_name else p.name: local_name(p.carries) for p in kind.readers.values() if p.carries},
            has_any_writer=any(port.any_name for port in kind.writers.values()),
            traits=traits_of(description, node, kind, values[node]),
            placement=Placement() if node in description.faulty else _placement(description, node, kind),
            iri=str(node) if isinstance(node, URIRef) else None,
            group=groups.get(outermost(description, node)),
            composite=composites.get(outermost(description, node)),
        )
        for node, kind in processors.items()
    }
    files = tuple(dict.fromkeys([*description.sources, *description.attachments]))
    checksums = {path.as_uri(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files if path.is_file()}
    return Pipeline(
        path=description.path,
        steps={name: steps[name] for name in _reading_order(names, wired)},
        channels=tuple(_channel(description, link, names) for link in wired),
        files=files,
        checksums=checksums | description.fetched,
        secrets=description.secrets,
        warnings=tuple(found for found in description.findings() if found.severity == "warning"),
    )


def _port_names(declared: dict[str, Port], wired: list[str]) -> tuple[str, ...]:
    """A port of any name stands for each name that a channel gives it."""
    return tuple(dict.fromkeys([*(name for name, port in declared.items() if not port.any_name), *wired]))


def _names(description: Description, nodes: list[Node]) -> dict[Node, str]:
    """Without the brackets around an IRI."""
    return {node: re.sub(r"^<(\S*?)>", r"\1", name) for node, name in description.names(nodes).items()}


def _reading_order(names: dict[Node, str], wired: list[Link]) -> list[str]:
    """The order written, except that a processor comes after those that feed it."""
    feeders: dict[Node, list[Node]] = {node: [] for node in names}
    for link in wired:
        feeders[link.consumer].append(link.producer)
    ordered: dict[Node, None] = {}
    visited, stack = set(), list(reversed(names))
    while stack:
        if (node := stack[-1]) in visited:
            ordered.setdefault(stack.pop())
        else:
            visited.add(node)
            stack += [feeder for feeder in reversed(feeders[node]) if feeder not in visited]
    return [names[node] for node in ordered]


def _groups(description: Description) -> dict[Node, str]:
    return {
        member: description.text(pipeline, RDFS.label) or description.labels.get(pipeline) or local_name(pipeline)
        for pipeline in description.instances(JVM.Pipeline)
        for chain in description.values(pipeline, JVM.chain)
        for member in description.members(chain)
    }


def outermost(description: Description, node: Node) -> Node:
    """The processor as the user wrote it: `node`, or the composite that it comes from."""
    while node in description.parents:
        node = description.parents[node]
    return node


def _implementation(description: Description, declaration: Declaration) -> Implementation:
    for code in named_code(description, declaration.iri, JVM.implementation):
        return Implementation(code.module, code.name, code.location, code.built_in)
    return Implementation("", "", description.origin(declaration.iri).location)


def _placement(description: Description, node: Node, kind: Declaration) -> Placement:
    # A processor may declare a jvm:host of its own.
    host = description.text(node, JVM.runsOn)
    if not host and JVM.host not in kind.properties:
        host = description.text(node, JVM.host)
    cpus = description.get(node, JVM.cpus)
    return Placement(
        host=host or None,
        replicas=description.get(node, JVM.replicas, 1),
        partition_by=tuple(map(str, description.members(description.value(node, JVM.partitionBy)))),
        cpus=None if cpus is None else float(cpus),
        resources={
            description.text(resource, JVM.name): float(description.get(resource, JVM.amount, 1))
            for resource in description.values(node, JVM.resource)
            if resource not in description.faulty
        },
    )


def _channel(description: Description, link: Link, names: dict[Node, str]) -> Channel:
    kinds = description.values(link.node, RDF.type)
    carries = link.writer.carries or link.reader.carries
    return Channel(
        producer=names[link.producer],
        consumer=names[link.consumer],
        location=description.origin(link.node).location,
        writer=link.writer_name,
        reader=link.reader_name,
        transport=next((_TRANSPORTS[kind] for kind in kinds if kind in _TRANSPORTS), None),
        port=description.get(link.node, JVM.port),
        carries=local_name(carries) if carries else None,
        unit=description.get(carries, JVM.unit) if carries else None,
        in_pieces=carries is not None and description.get(carries, JVM.mergeable) is False,
    )
