"""Rewrites chains and explicit readers and writers as plain channels."""

from itertools import pairwise

from rdflib import RDF, BNode, Literal
from rdflib.term import Node

from jvrunner.diagnostics import did_you_mean
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.vocabulary import CHANNEL_CLASSES, JVM, local_name

# For each explicit end: its classes, and the properties that say the same on a plain channel.
_ENDS = {
    JVM.reader: ((JVM.MemoryChannelReader, JVM.HttpChannelReader), JVM.output, JVM.inputTarget),
    JVM.writer: ((JVM.MemoryChannelWriter, JVM.HttpChannelWriter), JVM.input, JVM.outputTarget),
}


def connect(description: Description, producer: Node, consumer: Node, origin: Origin) -> Node:
    channel = BNode()
    description.add(channel, RDF.type, JVM.Channel, origin)
    description.add(channel, JVM.input, producer, origin)
    description.add(channel, JVM.output, consumer, origin)
    return channel


def expand_chains(description: Description) -> None:
    joined = set()
    for pipeline in description.subjects(JVM.chain):
        if JVM.Processor in description.values(pipeline, RDF.type):
            continue
        for chain in description.values(pipeline, JVM.chain):
            if not description.is_list(chain):
                hint = "write: jvm:chain ( <first> <second> )"
                description.report("wrong-value", "jvm:chain takes a list", hint, pipeline, JVM.chain)
            # Chains that branch repeat their common start, which must not deliver each message twice.
            cells = list(description.cells(chain))
            for link, cell in zip(pairwise(description.members(chain)), cells[1:], strict=False):
                if link not in joined:
                    joined.add(link)
                    connect(description, *link, description.origin(cell))


def expand_explicit_channels(description: Description) -> None:
    channels = description.instances(*CHANNEL_CLASSES)
    for role, (classes, side, target) in _ENDS.items():
        users = {end: _detach_users(description, end) for end in description.instances(*classes)}
        for channel in channels:
            for end in description.values(channel, role):
                origin = description.origin(channel, role, end)
                if not users.get(end):
                    _report_loose_end(description, channel, role, end, users)
                for processor, port in users.get(end, ()):
                    description.add(channel, side, processor, origin)
                    description.add(channel, target, Literal(port), origin)
                description.remove(channel, role, end)


def _detach_users(description: Description, end: Node) -> list[tuple[Node, str]]:
    """The processors that name `end`, each with its port: the name of the property that it uses."""
    uses = [use for use in description.uses(end) if use[1] not in _ENDS]
    for processor, predicate in uses:
        description.remove(processor, predicate, end)
    return [(processor, local_name(predicate)) for processor, predicate in uses]


def _report_loose_end(
    description: Description, channel: Node, role: Node, end: Node, ends: dict[Node, list[tuple[Node, str]]]
) -> None:
    name = description.show(end)
    start = f"{description.title(channel)} has {name} as its {local_name(role)}"
    if end in ends:
        message = f"{start}, but no processor uses that"
        hint = f"add to a processor: {'jvm:input' if role == JVM.reader else 'jvm:output'} {name}"
    else:
        message = f"{start}, but no such {local_name(role)} is declared"
        message += did_you_mean(name, map(description.show, ends))
        hint = f"correct the name, or add: {name} a jvm:MemoryChannel{local_name(role).title()} ."
    description.report("dangling-channel", message, hint, channel, role, end)
