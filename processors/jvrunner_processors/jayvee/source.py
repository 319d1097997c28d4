"""One `.jv` file, as the place of its statements and its faults."""

from collections.abc import Sequence
from pathlib import Path

from lark import Token, Tree
from rdflib import RDF, BNode
from rdflib.term import Node

from jvrunner import Diagnostic, shown_path
from jvrunner.language import Description, Location, Origin
from jvrunner_processors.jayvee.syntax import Value

Place = Token | Value


class Source:
    def __init__(self, description: Description, path: Path, text: str) -> None:
        self.description, self.path, self.text = description, path, text
        # In Jayvee the paths of data start at the working directory, wherever the model lies.
        self._file, self._folder = shown_path(path), Path.cwd()

    def location(self, at: Place | int = 0) -> Location:
        """Where a token, a value or an offset is."""
        if isinstance(at, int):
            line, column = self.text.count("\n", 0, at) + 1, at - self.text.rfind("\n", 0, at)
            return Location(self._file, line, column, shows_column=True)
        start = at.meta if isinstance(at, Tree) else at
        return Location(self._file, start.line or 1, start.column or 1, shows_column=True)

    def origin(self, at: Place) -> Origin:
        return Origin(self.location(at), self._folder)

    def say(self, subject: Node, at: Place, *statements: tuple[Node, Node]) -> Node:
        origin = self.origin(at)
        for predicate, value in statements:
            self.description.add(subject, predicate, value, origin)
        return subject

    def items(self, members: Sequence[tuple[Node, Place]]) -> Node:
        """A list in which each member keeps its own place."""
        head: Node = RDF.nil
        for member, at in reversed(members):
            head = self.say(BNode(), at, (RDF.first, member), (RDF.rest, head))
        return head

    def error(self, at: Place, kind: str, message: str, hint: str = "") -> Node:
        """Record a fault, and return a stand-in about which the later stages say nothing more."""
        self.description.diagnostics.append(Diagnostic(self.location(at), kind, message, hint))
        self.description.faulty.add(stand_in := BNode())
        return stand_in

    def warn(self, at: Place | int, kind: str, message: str, hint: str = "") -> None:
        self.description.diagnostics.append(Diagnostic(self.location(at), kind, message, hint, "warning"))

    def refuse(self, at: Place | int, kind: str, message: str, hint: str = "") -> None:
        self.description.refuse(self.location(at), kind, message, hint)
