"""Reads Turtle with rdflib's parser, keeping the line of each statement.

rdflib has no public way to those lines, so this extends its parser. `pyproject.toml` therefore pins rdflib's minor
version, and `tests/pipelines/test_turtle.py` holds every hook that is used here.
"""

import re
import warnings
from bisect import bisect
from collections.abc import MutableSequence
from pathlib import Path
from typing import Any, NoReturn

from rdflib import XSD, Graph, Literal, URIRef
from rdflib.plugins.parsers.notation3 import BadSyntax, RDFSink, SinkParser
from rdflib.term import Node

from jvrunner.diagnostics import Location, shown_path
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.rdflib_settings import rdflib_settings
from jvrunner.graph.vocabulary import PREFIXES, iri

_SPACE = re.compile(r"(?:\s|#.*)++")
_PREFIXED = re.compile(r"([\w.-]*):")
_WORD = re.compile(r"[^\s\"']{1,40}")


@rdflib_settings()
def read_turtle(
    description: Description,
    path: Path,
    text: str,
    *,
    library: bool = False,
    base: str | None = None,
    shown_as: str = "",
) -> None:
    """Relative IRIs start at `base`, and messages call the text `shown_as`. Both are `path` by default."""
    start = Origin(Location(shown_as or shown_path(path)), path.absolute().parent, library)
    parser = _Parser(description, text, start, base or path.absolute().as_uri())
    try:
        with warnings.catch_warnings(action="ignore"):
            parser.loadBuf(text)
    except _Misplaced as error:
        description.refuse(parser.locate(error.offset), "syntax", *parser.explain(error))
    except RecursionError:
        description.refuse(parser.locate(parser.reached), "syntax", "brackets are nested too deeply")
    except (BadSyntax, AssertionError, IndexError, TypeError, ValueError, AttributeError):
        # What rdflib raises for text that breaks off; its messages quote the file, secrets and all.
        hint = "look for a quote or a bracket that is not closed, or a missing final '.'"
        description.refuse(parser.locate(parser.reached), "syntax", "this is not valid Turtle", hint)
    description.prefixes.update(parser.prefixes)


class _Misplaced(Exception):
    def __init__(self, offset: int, why: str) -> None:
        self.offset = offset
        self.why = why


class _Sink(RDFSink):
    def __init__(self, description: Description) -> None:
        super().__init__(Graph(bind_namespaces="none"))
        self.description = description
        self.origins: list[Origin] = []
        """Where the current predicate stands, for each open bracket."""
        self.last_symbol = ""

    def newSymbol(self, *args: str) -> URIRef:
        self.last_symbol = args[0]
        return iri(args[0])

    def newLiteral(self, s: str, dt: URIRef | None, lang: str | None) -> Literal:
        # Left to itself rdflib respells values, and "01" as a constant of a mapping would become "1".
        return Literal(s, datatype=dt, normalize=False) if dt else Literal(s, lang=lang)

    def makeStatement(self, quadruple: Any, why: Any = None) -> None:
        formula, *terms = quadruple
        predicate, subject, value = (self.normalise(formula, term) for term in terms)
        self.description.add(subject, predicate, value, self.origins[-1])


class _Parser(SinkParser):
    def __init__(self, description: Description, text: str, start: Origin, base: str) -> None:
        self._sink = _Sink(description)
        super().__init__(self._sink, baseURI=base, turtle=True)
        self._file, self._folder, self._library = start.location.file, start.folder, start.library
        self._text = text
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._last = max(len(text.rstrip()) - 1, 0)
        self.prefixes: dict[str, str] = {}
        self.reached = 0
        """Where the last predicate starts."""
        self._verb_end = self._object_end = self._value_end = -1
        self._sink.origins.append(self._origin(0))

    def locate(self, offset: int) -> Location:
        offset = offset if 0 <= offset <= self._last else self._last
        line = bisect(self._line_starts, offset)
        return Location(self._file, line, offset - self._line_starts[line - 1] + 1)

    def explain(self, error: _Misplaced) -> tuple[str, str]:
        """A message and a hint, from what was read last and what stands where the parser stopped."""
        text = self._text
        start = self._next_token(error.offset) if error.offset >= 0 else len(text)
        if start == len(text):
            return "the file ends in the middle of a statement", "end each statement with '.'"
        if (name := _PREFIXED.match(text, start)) and name[1] not in (*self.prefixes, "_") and not self._is_gap(start):
            prefix = name[1]
            return f"the prefix {prefix}: is not declared", f"add: @prefix {prefix}: <{PREFIXES.get(prefix, '…')}> ."
        if self._is_gap(start):
            found = _WORD.match(text, start)
            line = self.locate(self._value_end - 1).line
            return (
                f"expected ';' or the end of the statement before {found[0] if found else 'this'}",
                f"a semicolon (or a final '.' or ']') is missing after the value on line {line}",
            )
        if self._verb_end >= 0 and start == self._next_token(self._verb_end) and text[start] not in "[(":
            return "a property needs a value here", 'write text in quotes, like "this"'
        return f"this is not valid Turtle: {error.why.splitlines()[0]}", ""

    def _is_gap(self, offset: int) -> bool:
        """Whether a property's value has ended just before `offset`, and no punctuation follows it."""
        return self._value_end >= 0 and offset == self._next_token(self._value_end)

    def _next_token(self, offset: int) -> int:
        space = _SPACE.match(self._text, offset)
        return space.end() if space else offset

    def _origin(self, offset: int) -> Origin:
        return Origin(self.locate(offset), self._folder, self._library)

    def bind(self, qn: str, uri: bytes) -> None:
        # `uri` has been percent-encoded, unlike the IRIs that are made with the prefix.
        self.prefixes[qn] = self._sink.last_symbol

    def property_list(self, argstr: str, i: int, subj: Node) -> int:
        self._sink.origins.append(self._sink.origins[-1])
        end = super().property_list(argstr, i, subj)
        self._sink.origins.pop()
        return end

    def verb(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        self.reached = i
        self._sink.origins[-1] = self._origin(i)
        self._verb_end = super().verb(argstr, i, res)
        return self._verb_end

    def objectList(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        end = super().objectList(argstr, i, res)
        if end >= 0:
            self._value_end = self._object_end
        return end

    def object(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        self._object_end = super().object(argstr, i, res)
        return self._object_end

    def nodeOrLiteral(self, argstr: str, i: int, res: MutableSequence[Any]) -> int:
        end = super().nodeOrLiteral(argstr, i, res)
        if end >= 0 and type(res[-1]) is int:  # rdflib would respell 007 as 7.
            res[-1] = Literal(argstr[self._next_token(i) : end], datatype=XSD.integer, normalize=False)
        return end

    def BadSyntax(self, argstr: str, i: int, msg: str) -> NoReturn:
        raise _Misplaced(i, msg)
