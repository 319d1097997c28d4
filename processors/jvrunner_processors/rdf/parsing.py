"""Parses one RDF document, as a stream, into batches of quads."""

import codecs
import io
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast
from urllib.parse import quote, urlsplit

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from jvrunner import Failure, shown_path
from jvrunner.formats.compression import gunzipped
from jvrunner.formats.pieces import as_stream, chunks_of, peek, read_chunks
from jvrunner_processors.rdf.formats import FORMATS, format_to_read
from jvrunner_processors.rdf.guards import guard_json, guard_turtle, guard_xml, refusal
from jvrunner_processors.rdf.quads import in_batches, labelled

MAX_CONTEXT_BYTES = 2**27
_HEAD_BYTES, _SNIFFED_BYTES = 2**16, 2**21
_WEB_PAGE = re.compile(rb"(?is)(\s|<\?.*?\?>|<!--.*?-->)*+<(!doctype\s+html|html\s|html>\s*<(head|body))")
_NO_BASE = "x-relative:/"
"""A JSON-LD parser silently drops statements with relative IRIs. With this base they can be found."""
_NEEDS_BASE = "set jvm:baseIri to what it is relative to"
# pyoxigraph tells these errors apart by their text alone.
_HINTS = {
    "No scheme found in an absolute IRI": ("it has a relative IRI", _NEEDS_BASE),
    "No LoadDocumentCallback": (
        "it uses a remote context, and nothing is fetched while parsing",
        'save a copy, and add: jvm:context [ jvm:url "…" ; jvm:file "…" ]',
    ),
    "Reached the buffer maximal size": ("it has a term of more than 16 MB", ""),
    "UTF-8": ("it is not UTF-8 text", "save it as UTF-8"),
}


def parse(
    name: str,
    chunks: Iterable[bytes],
    syntax: str | None = None,
    base: str | None = None,
    contexts: Mapping[str, Path] | None = None,
    charset: str | None = None,
) -> Iterator[pa.RecordBatch]:
    """At least one batch. Its blank nodes are those of no other document.

    `charset` counts for XML that names no encoding. The other formats are UTF-8 by definition.
    """
    feed = _Feed(iter(()))
    try:
        head, content = _opened(name, chunks)
        if not head:
            logging.getLogger("jvrunner").warning("%s is empty", name)
        if _WEB_PAGE.match(head):
            raise Failure(f"{name} is a web page, not RDF")
        if not syntax:
            beginning, content = peek(content, _SNIFFED_BYTES)
            syntax = format_to_read(name, beginning.decode(errors="ignore"))
        if syntax == "json-ld":
            content = guard_json(_with_contexts(content, contexts) if contexts else content)
        else:
            content = guard_xml(_as_utf8(head, content, charset)) if syntax == "rdf-xml" else guard_turtle(content)
        feed = _Feed(content)
        stream = cast(IO[bytes], feed) if syntax in ("json-ld", "rdf-xml") else as_stream(content)
        watched = syntax == "json-ld" and base is None
        parser = ox.parse(stream, FORMATS[syntax], base_iri=_NO_BASE if watched else base, rename_blank_nodes=True)
        for quads in in_batches(parser):
            if watched:
                _check_absolute(quads)
            if syntax == "json-ld" and not quads.num_rows and _is_plain_json(head):
                raise Failure(f"{name} is JSON, but not JSON-LD\n  read it with a jvm:TableExtractor, and map that")
            yield labelled(quads, name, parser.prefixes)
    except (SyntaxError, MemoryError, ValueError) as error:
        message = _explain(name, error, feed.line)
        if base and (query := base.partition("?")[2]):
            message = message.replace(f"?{query}", "")  # It may be secret.
        raise Failure(message) from None


def parse_file(path: Path) -> Iterator[pa.RecordBatch]:
    return parse(shown_path(path), read_chunks(path), base=path.as_uri())


def as_base(address: str) -> str | None:
    """A download's IRIs are relative to its URL. A local file's path has no place in the data."""
    if not address.startswith(("http://", "https://")):
        return None
    parts = urlsplit(address)
    origin = f"{parts.scheme}://{parts.netloc}"
    rest = quote(address.removeprefix(origin), safe=":/?%@!$&'()*+,;=")
    return origin + re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", rest)


class _Feed:
    """Hands on a document's first lines one by one, since most faults in JSON-LD and RDF/XML come without a line."""

    _EXACT_LINES = 20_000

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._stream = as_stream(chunks)
        self._last = b""
        self.line = 0

    def read(self, size: int) -> bytes:
        piece: bytes = (self._stream.readline if self.line < self._EXACT_LINES else self._stream.read)(size)
        if piece:
            self.line, self._last = max(self.line, 1) + self._last.count(b"\n"), piece
        return piece


def _opened(name: str, chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The beginning of the document, and all of it, unzipped and with any byte order mark obeyed."""
    head, rest = peek(iter(chunks), 2)
    if head == b"\x1f\x8b":
        head, rest = peek(gunzipped(name, rest), 2)
    if head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        rest = map(str.encode, codecs.iterdecode(rest, "utf-16"))
    stream = as_stream(rest)
    head = re.sub(rb"(?i)^(<\?xml[^>]*)utf-16", rb"\1utf-8", stream.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8))
    return head, chain([head], chunks_of(stream))


def _as_utf8(head: bytes, chunks: Iterator[bytes], charset: str | None) -> Iterator[bytes]:
    """XML names its own encoding and reads any line end as a line feed; pyoxigraph does neither."""
    declared = re.match(rb"""<\?xml[^>]*?( encoding\s*=\s*["']([\w.-]+)["'])""", head)
    # UTF-16 has been recoded by now.
    fallback = "utf-8" if charset in (None, "utf-16") else charset
    encoding = declared[2].decode() if declared else fallback
    if declared:
        chunks = chain([next(chunks).replace(declared[1], b"", 1)], chunks)
    try:
        text = io.TextIOWrapper(as_stream(chunks), encoding)
    except LookupError:
        raise refusal(f'its encoding "{encoding}" is not known', 1) from None
    return map(str.encode, iter(partial(text.read, _HEAD_BYTES), ""))


def _with_contexts(chunks: Iterator[bytes], contexts: Mapping[str, Path]) -> Iterator[bytes]:
    """pyoxigraph cannot be given contexts, so they are put into the document."""
    copied = 0

    def local(context: Any, within: tuple[str, ...]) -> list[Any]:
        nonlocal copied
        if isinstance(context, list):
            return [part for each in context for part in local(each, within)]
        if not isinstance(context, str):
            return [context]
        if context not in contexts or context in within:
            raise Failure(f"no jvm:context stands in for {context}, and nothing is fetched while parsing")
        if (copied := copied + len(copy := contexts[context].read_bytes())) > MAX_CONTEXT_BYTES:
            raise Failure(f"its uses of {context} add up to more than {MAX_CONTEXT_BYTES >> 20} MB; name it once")
        try:
            return local(load(copy, (*within, context))["@context"], within)
        except (ValueError, KeyError, TypeError):
            raise Failure(f'{shown_path(contexts[context])} is not a JSON object with an "@context"') from None

    def load(data: bytes, within: tuple[str, ...]) -> Any:
        def fill(node: dict[str, Any]) -> dict[str, Any]:
            return {**node, "@context": local(node["@context"], within)} if "@context" in node else node

        return json.loads(b"".join(guard_json([data])), object_hook=fill)

    yield json.dumps(load(b"".join(chunks), ())).encode()


def _is_plain_json(head: bytes) -> bool:
    """Of a document without triples. An empty graph is written as an empty list, or with a keyword."""
    return b'"@' not in head and b"".join(head.split()) not in (b"", b"[]")


def _check_absolute(quads: pa.RecordBatch) -> None:
    for terms in quads.columns:
        if len(relative := terms.filter(pc.starts_with(terms, f"<{_NO_BASE}"))):
            iri = relative[0].as_py().replace(_NO_BASE, "", 1)
            raise ValueError(f"it has the relative IRI {iri}\n  {_NEEDS_BASE}")


def _explain(name: str, error: Exception, reached: int) -> str:
    problem = re.sub(r"^Parser error [^:]*: ", "", getattr(error, "msg", None) or str(error))[:300]
    known = (words for sign, words in _HINTS.items() if sign.lower() in problem.lower())
    problem, hint = next(known, (problem, ""))
    if line := getattr(error, "lineno", None):
        name += f":{line}"
    elif reached and isinstance(error, SyntaxError):
        name += f", near line {reached}"
    return f"{name}: {problem}\n  {hint}" if hint else f"{name}: {problem}"
