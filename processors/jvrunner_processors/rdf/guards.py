"""Sees a document's bytes before pyoxigraph does, and refuses what that would misread or not survive."""

import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate
from xml.parsers import expat

MAX_DEPTH = 256
MAX_ENTITY_BYTES = 2**18
MAX_PROLOG_BYTES = 2**20

_TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"
_TRIPLE_TERMS = re.compile(rb'(?:<<\((?:[^<()"]|<(?!<))*+){%d}' % (MAX_DEPTH + 1))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_ENTITY = re.compile(rb"""<!ENTITY\s*%?\s*(\S+)\s+(?:"([^"]*)"|'([^']*)')""")


def refusal(problem: str, line: int | None = None) -> SyntaxError:
    return SyntaxError(problem, (None, line, None, None))


def guard_turtle(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Only triple terms are parsed by recursion."""
    for chunk in chunks:
        if b"(" in chunk and _TRIPLE_TERMS.search(chunk):
            raise refusal(_TOO_DEEP)
        yield chunk


def guard_json(chunks: Iterable[bytes]) -> Iterator[bytes]:
    depth, in_string, unfinished = 0, False, b""
    for chunk in chunks:
        plain = re.sub(rb"(?s)\\.", b"", unfinished + chunk)
        pieces = plain.split(b'"')
        outside_strings = pieces[1::2] if in_string else pieces[::2]
        steps = array("b", b"".join(outside_strings).translate(_STEPS, _NOT_BRACKETS))
        if max(accumulate(steps, initial=depth)) > MAX_DEPTH:
            raise refusal(_TOO_DEEP)
        depth += sum(steps)
        quotes = len(pieces) - 1
        if quotes % 2:
            in_string = not in_string
        unfinished = b"\\" if plain.endswith(b"\\") else b""
        yield chunk


def guard_xml(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """pyoxigraph takes XML that breaks off for complete, and expands every entity as it is declared."""
    parser, prolog, depth, in_root = expat.ParserCreate(), b"", 0, False

    def enter(*_: object) -> None:
        nonlocal depth, in_root
        depth, in_root = depth + 1, True
        if depth > MAX_DEPTH:
            raise refusal(_TOO_DEEP, parser.CurrentLineNumber)

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    try:
        for chunk in chunks:
            if not in_root:
                _check_prolog(prolog := prolog + chunk)
            # Following each element would double the time, so it is done where many more seem to open than close.
            deepens = chunk.count(b"<") - 2 * chunk.count(b"</") - chunk.count(b"/>") > MAX_DEPTH // 4
            if not deepens:
                depth = 0
            follow = deepens or not in_root
            parser.StartElementHandler, parser.EndElementHandler = (enter, leave) if follow else (None, None)
            parser.Parse(chunk)
            yield chunk
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        cut_off = in_root and error.code == expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS]
        problem = "it ends before its last element does" if cut_off else expat.ErrorString(error.code)
        raise refusal(problem, error.lineno) from None


def _check_prolog(prolog: bytes) -> None:
    if len(prolog) > MAX_PROLOG_BYTES:
        raise refusal(f"it has more than {MAX_PROLOG_BYTES >> 20} MB before its root element")
    sizes: dict[bytes, int] = {}
    total = 0
    for name, *texts in _ENTITY.findall(prolog):
        text = b"".join(texts)
        sizes[name] = len(text) + sum(sizes.get(used, 0) for used in re.findall(rb"&([^&;]+);", text))
        if (total := total + sizes[name]) > MAX_ENTITY_BYTES:
            raise refusal(f"its entities expand to more than {MAX_ENTITY_BYTES >> 10} kB")
