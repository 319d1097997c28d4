"""The ports of one processor, which depend on its arguments: they can be lists, and lie within objects."""

from collections.abc import Iterable
from dataclasses import dataclass

from rdflib.term import Node

from jvrunner_processors.rdf_connect.reading.shapes import Field


@dataclass(eq=False)
class Socket:
    """A field that takes readers or writers, in a processor or in an object among its arguments."""

    processor: Node
    holder: Node
    field: Field
    channels: list[Node]
    """Those that the pipeline names."""
    ports: list["Port"]

    def as_json(self) -> object:
        found = [{"@id": port.iri, "@type": str(self.field.kind)} for port in self.ports if port.iri]
        return next(iter(found), None) if self.field.is_single else found


@dataclass(eq=False)
class Port:
    socket: Socket
    name: str
    channel: Node | None
    """The one that the pipeline names."""
    is_joined: bool = False
    """Whether one of our channels ends at it."""
    iri: str = ""
    """Empty unless the processor is given this port."""


class Ports:
    """The readers, or the writers, of a processor. They go by their fields' names: "input", then "input.2"."""

    def __init__(self, sockets: Iterable[Socket], default: str) -> None:
        self.sockets, self._default = list(sockets), default
        self.by_name: dict[str, Port] = {}
        for socket in self.sockets:
            channels: list[Node | None] = [*socket.channels] or [None]
            for channel in channels:
                self._add(socket, channel)

    def find(self, name: str) -> Port | None:
        """A list grows by the port that comes next in it."""
        if name in self.by_name:
            return self.by_name[name]
        if name == self._default and (port := self.default()):
            return port
        for socket in reversed(self.sockets):
            has_room = socket.field.most is None or len(socket.ports) < socket.field.most
            if has_room and name == self._next_name(socket):
                return self._add(socket, None)
        return None

    def default(self) -> Port | None:
        """The one that a chain uses."""
        is_lone = len(self.sockets) == 1 and len(self.sockets[0].channels) <= 1
        return self.sockets[0].ports[0] if is_lone else self.by_name.get(self._default)

    def _next_name(self, socket: Socket) -> str:
        taken = sum(len(each.ports) for each in self.sockets if each.field.name == socket.field.name)
        return f"{socket.field.name}.{taken + 1}" if taken else socket.field.name

    def _add(self, socket: Socket, channel: Node | None) -> Port:
        port = Port(socket, self._next_name(socket), channel)
        socket.ports.append(port)
        self.by_name[port.name] = port
        return port
