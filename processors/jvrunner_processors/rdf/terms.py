"""Writes and reads RDF terms in the syntax of N-Triples, a column at a time."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of
from jvrunner.values.arrays import only

XSD = "http://www.w3.org/2001/XMLSchema#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
UCSCHAR = "\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef\U000e1000-\U000efffd" + "".join(
    f"{chr(plane << 16)}-{chr((plane << 16) + 0xFFFD)}" for plane in range(1, 14)
)
"""What RFC 3987 lets an IRI hold beyond ASCII, as the inside of a character class."""

_MOST_PASSES = 40


def written(*parts: str | pa.Array, between: str = "") -> pa.Buffer:
    """The bytes of each row's parts, nulls aside, in one pass. There is a row at least."""
    rows = pc.binary_join_element_wise(*parts, between, null_handling="skip")
    return rows.buffers()[2].slice(0, pc.sum(pc.binary_length(rows)).as_py())


def for_each_distinct(values: pa.Array, function: Callable[[Any], str | None]) -> pa.Array:
    """For what Arrow has no kernel for. Null stays null."""
    encoded = values.dictionary_encode()
    return pa.array(map(function, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


class Escaping:
    """Replaces each character that matches `unsafe`. `marker`, which begins each replacement, goes first."""

    def __init__(self, unsafe: str, marker: str, escape: Callable[[str], str]) -> None:
        self._unsafe, self._marker, self._escape = re.compile(unsafe), marker, escape
        self._harmless = bytes(code for code in range(128) if not self._unsafe.match(chr(code)))

    def __call__(self, text: pa.Array) -> pa.Array:
        suspects = bytes_of(text).translate(None, self._harmless).decode(errors="ignore")
        present = sorted(filter(self._unsafe.match, set(suspects)), key=lambda found: found != self._marker)
        if len(present) > _MOST_PASSES:
            table = {ord(character): self._escape(character) for character in present}
            return for_each_distinct(text, lambda value: value.translate(table))
        for character in present:
            text = pc.replace_substring(text, character, self._escape(character))
        return text


def _octets(marker: str) -> Callable[[str], str]:
    return lambda character: "".join(f"{marker}{octet:02X}" for octet in character.encode())


def _backslashed(character: str) -> str:
    return json.dumps(character)[1:-1] if character in '\b\t\n\f\r"\\' else f"\\u{ord(character):04X}"


iri_safe = Escaping(f"[^A-Za-z0-9._~{UCSCHAR}-]", "%", _octets("%"))
uri_safe = Escaping("[^A-Za-z0-9._~-]", "%", _octets("%"))
label_safe = Escaping("[^A-Za-z0-9-]", "_", _octets("_"))
escaped = Escaping('[\x00-\x1f"\\\\\x7f\ufffe\uffff]', "\\", _backslashed)


def unescaped(text: pa.Array) -> pa.Array:
    data = bytes_of(text)
    if b"\\" not in data:
        return text
    # Between the escaped backslashes, each backslash begins an escape of its own.
    pieces = pc.split_pattern(text.fill_null(""), "\\\\")
    inner = pieces.values
    for escape in set(re.findall(rb"\\(?:u[0-9A-Fa-f]{4}|U[0-9A-Fa-f]{8}|[^uU])", data)) - {b"\\\\"}:
        inner = pc.replace_substring(inner, escape, escape.decode("unicode_escape"))
    return pc.if_else(text.is_valid(), pc.binary_join(pa.ListArray.from_arrays(pieces.offsets, inner), "\\"), None)


def inside(text: pa.Array, before: int, after: int = 0) -> pa.Array:
    """Without so many ASCII characters at each end."""
    return pc.binary_slice(text.view(pa.binary()), before, -after or 2**31).view(pa.string())


def split_last(text: pa.Array, separator: str) -> tuple[pa.Array, pa.Array]:
    """What is before and after the last `separator`. Where there is none, nothing is before it."""
    halves = pc.split_pattern(text.fill_null(""), separator, max_splits=1, reverse=True)
    first, last = halves.values.take(halves.offsets[:-1]), halves.values.take(pc.subtract(halves.offsets[1:], 1))
    return only(pc.equal(pc.list_value_length(halves), 2), first), last


@dataclass(frozen=True)
class Parts:
    """Terms taken apart. Each array is null where a term has no such part."""

    iri: pa.Array
    blank: pa.Array
    """With its `_:`."""
    text: pa.Array
    """A literal's lexical form, still escaped."""
    datatype: pa.Array
    language: pa.Array
    triple: pa.Array

    @classmethod
    def of(cls, terms: pa.Array) -> "Parts":
        triple = pc.starts_with(terms, "<<")
        opened, suffix = split_last(only(pc.starts_with(terms, '"'), terms), '"')
        return cls(
            iri=inside(only(pc.and_not(pc.starts_with(terms, "<"), triple), terms), 1, 1),
            blank=only(pc.starts_with(terms, "_"), terms),
            text=inside(opened, 1),
            datatype=inside(only(pc.starts_with(suffix, "^"), suffix), 3, 1),
            language=inside(only(pc.starts_with(suffix, "@"), suffix), 1),
            triple=only(triple, terms),
        )
