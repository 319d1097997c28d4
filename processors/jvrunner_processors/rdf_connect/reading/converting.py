"""Rewrites a pipeline with implicit channels, for `jvrunner convert`."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob
from itertools import islice

from rdflib import RDF, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner import Failure, shown_path
from jvrunner.language import JVM, Description, local_file, local_name
from jvrunner_processors.rdf_connect.reading.assigning import Assignment, is_in_main_file
from jvrunner_processors.rdf_connect.reading.definitions import Definitions
from jvrunner_processors.rdf_connect.reading.instances import arguments_of
from jvrunner_processors.rdf_connect.reading.ports import Port, Ports
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC
from jvrunner_processors.rdf_connect.reading.wiring import READING, WRITING, Wiring
from jvrunner_processors.rdf_connect.reading.writing import as_turtle

_MAX_FILES, _MAX_BYTES = 100, 2**22


def convert(description: Description) -> str:
    """The statements of the pipeline's own file. It imports what it did."""
    definitions = Definitions(description)
    assignment = Assignment(definitions)
    if not assignment.runners:
        raise Failure("it has none of RDF-Connect's processors, so there is nothing to convert")
    wiring = Wiring(description, arguments_of(definitions, assignment))
    channels = _convertible(description, wiring)
    read = channels.intersection(port.channel for port in wiring.all(READING))
    for side in (READING, WRITING):
        for ports in wiring.ports[side].values():
            _detach(description, ports, channels, read)
    for channel in channels:
        for side in (READING, WRITING):
            description.remove(channel, RDF.type, side.role)
    if not _needs_parts(definitions, assignment):
        for pipeline in assignment.pipelines:
            _remove(description, pipeline, RDFC.consistsOf, keep={*assignment.runners, *assignment.undefined})
            description.remove(pipeline, RDF.type, RDFC.Pipeline)
    _add_channels(description, wiring, [pair for pair in wiring.pairs() if pair[0].channel in channels])
    main = shown_path(description.path)
    return as_turtle(description, [(s, p, v) for s, p, v, at in description.statements() if at.location.file == main])


def _convertible(description: Description, wiring: Wiring) -> set[Node]:
    """The channels that only ports name, and only in the pipeline's own file."""
    ports = [port for side in (READING, WRITING) for port in wiring.all(side)]
    channels = {port.channel for port in ports if port.channel}
    mentions = Counter(value for _, _, value, _ in description.statements())
    uses = Counter(port.channel for port in ports)
    for port in ports:
        socket = port.socket
        place = (socket.holder, socket.field.path)
        is_ours = socket.field.is_property and description.values(*place) and is_in_main_file(description, *place)
        if port.channel and (not is_ours or mentions[port.channel] > uses[port.channel]):
            channels.difference_update(socket.channels)
    for text in _named_files(description):
        for port in ports:
            if isinstance(port.channel, URIRef) and _is_mentioned(port.channel, text):
                channels.difference_update(port.socket.channels)
    return channels


def _named_files(description: Description) -> Iterator[bytes]:
    """The start of each file that the pipeline names by a path or a glob. An RML mapping can name channels."""
    main, folder = shown_path(description.path), description.path.absolute().parent
    for _, predicate, value, origin in description.statements():
        path = local_file(value)
        if path is None or origin.location.file != main or predicate == RDFC.file:
            continue
        with suppress(OSError, ValueError):  # Most texts are no paths.
            matches = iglob(str(path), root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
            for file in {folder / name for name in (str(path), *islice(matches, _MAX_FILES))}:
                if file.is_file() and file.resolve() not in description.sources:
                    with file.open("rb") as opened:
                        yield opened.read(_MAX_BYTES)


def _is_mentioned(channel: URIRef, text: bytes) -> bool:
    """Whether an IRI or a prefixed name ends as the channel's does."""
    name = re.escape(local_name(channel))
    return re.search(rf"[</#]{name}>|:{name}(?![\w-])".encode(), text) is not None


def _detach(description: Description, ports: Ports, channels: set[Node], read: set[Node]) -> None:
    """`[]` stays for a writer that nobody reads, and wherever the names of ports depend on how many there are."""
    for socket in ports.sockets:
        if channels.isdisjoint(socket.channels):
            continue
        place = (socket.holder, socket.field.path)
        origin = description.origin(*place)
        _remove(description, *place, keep=set(socket.channels))
        is_last = socket is [each for each in ports.sockets if each.field.name == socket.field.name][-1]
        if not (read.issuperset(socket.channels) and (is_last or socket.field.is_single)):
            for channel in socket.channels:
                description.add(*place, BNode() if channel in channels else channel, origin)


def _needs_parts(definitions: Definitions, assignment: Assignment) -> bool:
    """Whether rdfc:consistsOf says more than the classes do: a choice of runner, or that a processor does not run."""
    for node, runner in assignment.runners.items():
        kind = definitions.kind(node)
        if kind and runner != next(filter(assignment.command, definitions.runners_of(kind)), None):
            return True
    is_imported = not all(is_in_main_file(definitions.description, each) for each in assignment.pipelines)
    return is_imported or bool(assignment.left_out)


def _remove(description: Description, subject: Node, predicate: Node, keep: set[Node]) -> None:
    """A property, with the blank nodes within it but for those to `keep`."""
    waiting = description.values(subject, predicate)
    description.remove(subject, predicate)
    for node in waiting:
        if isinstance(node, BNode) and node not in keep:
            waiting += [value for _, value, _ in description.about(node)]
            description.remove(node)


def _add_channels(description: Description, wiring: Wiring, pairs: list[tuple[Port, Port]]) -> None:
    origin = description.origin(BNode())
    links: list[tuple[Node, Node]] = []
    channels = []
    for writer, reader in pairs:
        ends = ((WRITING, writer), (READING, reader))
        named = [(side, port) for side, port in ends if wiring.ports[side][port.socket.processor].default() is not port]
        if named:
            statements: list[tuple[Node, Node]] = [(side.end, port.socket.processor) for side, port in ends]
            channels.append(statements + [(side.target, Literal(port.name)) for side, port in named])
        else:
            links.append((writer.socket.processor, reader.socket.processor))
    for chain in _chains(links):
        description.add(pipeline := BNode(), RDF.type, JVM.Pipeline, origin)
        description.add(pipeline, JVM.chain, description.add_list(chain, origin), origin)
    for statements in channels:
        description.add(channel := BNode(), RDF.type, JVM.Channel, origin)
        for predicate, value in statements:
            description.add(channel, predicate, value, origin)


def _chains(links: list[tuple[Node, Node]]) -> list[list[Node]]:
    """Each link once, in chains that are as long as can be. The links have no cycle."""
    chains = []
    while links:
        fed = {consumer for _, consumer in links}
        chain = [next(producer for producer, _ in links if producer not in fed)]
        while link := next((link for link in links if link[0] == chain[-1]), None):
            links.remove(link)
            chain.append(link[1])
        chains.append(chain)
    return chains
