"""Writes the graph of a model as Turtle, laid out as a person would: in the model's order, with its comments."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from rdflib import RDF, BNode, Literal, URIRef
from rdflib.term import Node

from jvrunner import shown_path
from jvrunner.language import JVM, PREFIXES, Description
from jvrunner_processors.jayvee.parsing import comments

WIDTH = 116
MAX_PADDED = 50
INDENT = "    "


@dataclass
class _Line:
    text: str
    origins: set[int] = field(default_factory=set)
    """The lines of the model that it stands for."""
    above: list[str] = field(default_factory=list)
    beside: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        indent = self.text[: -len(self.text.lstrip())]
        lines = [f"{indent}# {comment}".rstrip() for comment in self.above]
        return "\n".join([*lines, self.text + (f"{INDENT}# {' '.join(self.beside)}" if self.beside else "")])


def as_turtle(description: Description) -> str:
    """`description` holds a model as it was read, with nothing expanded or filled in."""
    writer, main = _Writer(description), shown_path(description.path)
    parts: dict[str, list[_Line]] = {main: []}
    for subject in _subjects(description):
        file = description.origin(subject).location.file
        heading = [_Line(""), _Line(f"# From {' '.join(file.split())}")]
        parts.setdefault(file, heading).extend([_Line(""), *writer.subject(subject)])
    for path in description.sources:
        if lines := parts.get(shown_path(path)):
            _add_comments(description, path, lines)
    head = [f"@prefix {prefix}: <{PREFIXES[prefix]}> ." for prefix in sorted(writer.prefixes)]
    if description.subjects(JVM.file) or description.subjects(JVM.filePath):
        head.insert(0, "# A relative path starts at the folder of this file.")
    return "".join(f"{line}\n" for line in chain(head, *parts.values()))


def _subjects(description: Description) -> list[Node]:
    """All that the model defines, and as much of other files as that needs."""
    main = shown_path(description.path)
    own = {subject for subject, _, _, origin in description.statements() if not origin.library}
    waiting = [node for node in own if description.origin(node).location.file == main]
    needed = set(waiting)
    while waiting:
        found = {value for _, value, _ in description.about(waiting.pop()) if value in own} - needed
        needed |= found
        waiting += found
    return sorted((node for node in needed if isinstance(node, URIRef)), key=description.position)


def _add_comments(description: Description, path: Path, lines: list[_Line]) -> None:
    """Each comment goes with the statement that it stood beside, or else with the next one, if that is written."""
    written = {number: line for line in reversed(lines) for number in line.origins}
    file, locations = shown_path(path), (origin.location for *_, origin in description.statements())
    ahead = sorted({location.line for location in locations if location.file == file}, reverse=True)
    closing = []
    for number, alone, text in comments(path.read_text(encoding="utf-8-sig")):
        while ahead and ahead[-1] < number:
            ahead.pop()
        if not ahead:
            closing += text
        elif target := written.get(ahead[-1]):
            if ahead[-1] == number and not alone:
                target.beside.extend(text)
            else:
                target.above.extend(text)
    if closing:
        lines.append(_Line(""))
        lines.extend(_Line(f"# {each}".rstrip()) for each in closing)


class _Writer:
    def __init__(self, description: Description) -> None:
        self.description = description
        self.base = description.path.absolute().parent.as_uri().removesuffix("/") + "/"
        self.prefixes = {"jvm"}

    def subject(self, node: Node) -> list[_Line]:
        head = _Line(f"{self._term(node)} {self._classes(node)}", {self.description.origin(node).location.line})
        statements = list(self._statements(node))
        whole = _Line(" ; ".join([head.text, *(line.text for line in statements)]) + " .", head.origins.copy())
        if len(statements) <= 1 and _fits(whole.text):
            whole.origins.update(*(line.origins for line in statements))
            return [whole]
        lines = [head]
        for predicate, value, origin in self.description.about(node):
            if predicate != RDF.type:
                lines[-1].text += " ;"
                lines += self._spread(f"{INDENT}{self._term(predicate)} ", value, origin.location.line)
        lines[-1].text += " ."
        return lines

    def _classes(self, node: Node) -> str:
        return "a " + ", ".join(map(self._term, self.description.values(node, RDF.type)))

    def _statements(self, node: Node) -> Iterator[_Line]:
        for predicate, value, origin in self.description.about(node):
            if predicate != RDF.type:
                inner = self._inline(value)
                yield _Line(f"{self._term(predicate)} {inner.text}", {origin.location.line, *inner.origins})

    def _inline(self, node: Node) -> _Line:
        if self.description.is_list(node):
            parts = self._members(node)
            text = " ".join(["(", *(part.text for part in parts), ")"]) if parts else "()"
        elif isinstance(node, BNode):
            parts = [_Line(self._classes(node))] if self.description.values(node, RDF.type) else []
            parts += self._statements(node)
            text = f"[ {' ; '.join(part.text for part in parts)} ]"
        else:
            return _Line(self._term(node))
        return _Line(text, {origin for part in parts for origin in part.origins})

    def _members(self, head: Node) -> list[_Line]:
        members = []
        for cell in self.description.cells(head):
            member = self._inline(self.description.values(cell, RDF.first)[0])
            member.origins.add(self.description.origin(cell).location.line)
            members.append(member)
        return members

    def _spread(self, start: str, value: Node, origin: int) -> list[_Line]:
        """A statement on one line, or with its list over several if the model had it so or it needs the room."""
        whole, members, columns = self._inline(value), self._members(value), self._columns(value)
        compact = all(member.origins == members[0].origins for member in members) and _fits(start + whole.text)
        if not members or (compact and len(columns) <= 1):
            return [_Line(start + whole.text, {origin, *whole.origins})]
        lines: list[_Line] = []
        for member, text in zip(members, columns or [member.text for member in members], strict=True):
            if lines and not columns and member.origins == lines[-1].origins and _fits(f"{lines[-1].text} {text}"):
                lines[-1].text += f" {text}"
            else:
                lines.append(_Line(INDENT * 2 + text, member.origins))
        lines[-1].text += " )"
        return [_Line(f"{start}(", {origin}), *lines]

    def _columns(self, head: Node) -> list[str]:
        """The members of a list of columns, with their types below one another. Nothing for any other value."""
        members = self.description.members(head)
        if not members or not all(self.description.values(member, JVM.type) for member in members):
            return []
        rows = [[line.text for line in self._statements(member)] for member in members]
        widths = [min(max(map(len, cells)), MAX_PADDED) for cells in zip(*rows, strict=True)]
        return [f"[ {' ; '.join(map(str.ljust, row, widths)).rstrip()} ]" for row in rows]

    def _term(self, term: Node) -> str:
        if isinstance(term, Literal):
            return _quoted(term) if term.datatype is None else str(term)
        for prefix, namespace in PREFIXES.items():
            if str(term).startswith(namespace):
                self.prefixes.add(prefix)
                return f"{prefix}:{str(term).removeprefix(namespace)}"
        return f"<{str(term).removeprefix(self.base)}>"


def _fits(text: str) -> bool:
    return len(text) <= WIDTH and "\n" not in text


def _quoted(text: str) -> str:
    """With the quotes that need the fewest escapes."""
    quote = "'" if text.count('"') > text.count("'") else '"'
    long = "\n" in text.strip()

    def escaped(character: str) -> str:
        if character in "\"'":
            return "\\" + character if character == quote else character
        return character if long and character in "\n\t" else json.dumps(character, ensure_ascii=False)[1:-1]

    return "".join([quote * 3 if long else quote, *map(escaped, text), quote * 3 if long else quote])
