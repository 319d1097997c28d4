"""Joins the two kinds of channel: RDF-Connect's become ours, and each port in use gets an IRI for its runner."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count

from rdflib import RDF, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner import did_you_mean, quoted
from jvrunner.language import CHANNEL_CLASSES, JVM, Description, Origin
from jvrunner_processors.rdf_connect.reading.arguments import Arguments
from jvrunner_processors.rdf_connect.reading.ports import Port, Ports, Socket
from jvrunner_processors.rdf_connect.reading.vocabulary import RDFC, escaped_iri


@dataclass(frozen=True)
class Side:
    role: Node
    word: str
    end: Node
    """The property by which our channels name such a processor."""
    target: Node
    """The one by which they name its port."""
    default: str
    towards: str


READING = Side(RDFC.Reader, "reader", JVM.output, JVM.inputTarget, "input", "into")
WRITING = Side(RDFC.Writer, "writer", JVM.input, JVM.outputTarget, "output", "from")


class Wiring:
    def __init__(self, description: Description, processors: Mapping[Node, Arguments]) -> None:
        self._description = description
        self._misnamed: set[tuple[Node, Side]] = set()
        self.ports = {
            side: {
                node: Ports((each for each in found.sockets.values() if each.field.kind == side.role), side.default)
                for node, found in processors.items()
            }
            for side in (READING, WRITING)
        }

    def all(self, side: Side) -> Iterator[Port]:
        return (port for ports in self.ports[side].values() for port in ports.by_name.values())

    def pairs(self) -> list[tuple[Port, Port]]:
        """Each writer with each reader that names the same channel."""
        writers: defaultdict[Node | None, list[Port]] = defaultdict(list)
        for writer in self.all(WRITING):
            writers[writer.channel].append(writer)
        return [
            (writer, reader) for reader in self.all(READING) if reader.channel for writer in writers[reader.channel]
        ]

    def join(self, undefined: list[Node], left_out: list[Node]) -> None:
        """`undefined` are processors of unknown classes, and `left_out` those that do not run."""
        description = self._description
        for side in (READING, WRITING):
            self._attach(side)
        for writer, reader in self.pairs():
            channel, origin = BNode(), self._origin(reader)
            description.add(channel, RDF.type, JVM.Channel, origin)
            for side, port in ((WRITING, writer), (READING, reader)):
                description.add(channel, side.end, port.socket.processor, origin)
                description.add(channel, side.target, Literal(port.name), origin)
                port.is_joined = True
        maybe_written = {term for node in undefined for term in _within(description, node)}
        for reader in self.all(READING):
            if reader.channel and not reader.is_joined and reader.channel not in maybe_written:
                self._report_unwritten(reader, left_out)
        for side in (READING, WRITING):
            self._give_iris(side)

    def _attach(self, side: Side) -> None:
        """Finds the port of each of our channels."""
        description = self._description
        names = {
            each: description.text(each, side.target, side.default) for each in description.instances(*CHANNEL_CLASSES)
        }
        # So "input.2" is added before "input.10", however the channels are written.
        for channel, name in sorted(names.items(), key=lambda pair: (len(pair[1]), pair[1])):
            processor = description.value(channel, side.end)
            if processor is None or (ports := self.ports[side].get(processor)) is None:
                continue
            if port := ports.find(name):
                port.is_joined = True
                origin = description.origin(channel, side.target)
                description.remove(channel, side.target)
                description.add(channel, side.target, Literal(port.name), origin)
                continue
            message = f'{description.title(processor)} has no {side.word} "{name}"' + did_you_mean(
                name, ports.by_name, '"'
            )
            hint = f"it has no {side.word}s"
            if ports.by_name:
                hint = f"its {side.word}s, for a jvm:Channel's {description.show(side.target)}: {quoted(ports.by_name)}"
            description.report_wiring("unknown-port", message, hint, channel, side.target)
            self._misnamed.add((processor, side))

    def _give_iris(self, side: Side) -> None:
        """A port keeps the IRI that the pipeline gives it, which a processor may know from elsewhere."""
        taken: set[Node] = set()
        owners: dict[tuple[Node, Node], Node] = {}
        fresh = (f"urn:jvrunner:{side.word}:{number}" for number in count(1))
        for port in self.all(side):
            if isinstance(port.channel, URIRef) and port.channel not in taken:
                taken.add(port.channel)
                port.iri = escaped_iri(port.channel)
            elif port.channel or port.is_joined:
                port.iri = next(fresh)
        for socket in (socket for ports in self.ports[side].values() for socket in ports.sockets):
            self._check_socket(socket, side, owners.setdefault((socket.holder, socket.field.path), socket.processor))

    def _check_socket(self, socket: Socket, side: Side, owner: Node) -> None:
        description, field = self._description, socket.field
        title, in_use = description.title(socket.processor), [port for port in socket.ports if port.iri]
        if owner != socket.processor and in_use:
            message = f"{description.title(owner)} and {title} share {description.title(socket.holder)}"
            hint = "give each an object of its own"
            description.report("wrong-value", f"{message}, which holds a {side.word}", hint, socket.processor)
        for channel in socket.channels:
            if isinstance(channel, Literal):
                message = f"{description.show(field.path)} of {title} is {description.show(channel)}"
                hint = "write its name in angle brackets, like <this>"
                description.report("wrong-value", f"{message}, but must be a channel", hint, socket.holder, field.path)
        is_misspelt = (socket.holder, field.path) in description.faulty_properties
        is_excused = is_misspelt or (socket.processor, side) in self._misnamed
        if len(in_use) < field.least and not is_excused and description.get(socket.processor, JVM.idle) is not True:
            message = f'{title} has no channel {side.towards} its {side.word} "{field.name}"'
            if in_use:
                message = (
                    f'{title} needs {field.least} channels {side.towards} "{field.name}", "{field.name}.2" and so on'
                )
            hint = f"put it in a jvm:chain or a jvm:Channel, or add: {description.show(field.path)} <channel>"
            description.report_wiring("missing-channel", message, hint, socket.holder)

    def _report_unwritten(self, reader: Port, left_out: list[Node]) -> None:
        description, socket, show = self._description, reader.socket, self._description.show
        if isinstance(reader.channel, Literal) or description.get(socket.processor, JVM.idle) is True:
            return
        assert reader.channel
        read = {port.channel for port in self.all(READING)}
        unread = [show(port.channel) for port in self.all(WRITING) if port.channel and port.channel not in read]
        message = f"{description.title(socket.processor)} reads {show(reader.channel)}, which nobody writes"
        message += did_you_mean(show(reader.channel), unread)
        hint = "it would wait for ever; name that channel as the writer of another processor"
        for node in left_out:
            if reader.channel in _within(description, node):
                hint = f"{description.title(node)} names it too, but is in no rdfc:processor"
        description.report_wiring("missing-channel", message, hint, socket.holder, socket.field.path, reader.channel)

    def _origin(self, port: Port) -> Origin:
        return self._description.origin(port.socket.holder, port.socket.field.path, port.channel)


def _within(description: Description, node: Node) -> set[Node]:
    """All that `node` refers to, however indirectly."""
    found, waiting = set[Node](), [node]
    while waiting:
        new = {value for predicate, value, _ in description.about(waiting.pop()) if predicate != RDF.type} - found
        found |= new
        waiting += new
    return found
