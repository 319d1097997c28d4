"""Cuts JSON Lines and JSON documents into blocks of records, without holding more of a list than one block."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.formats.json_flaws import flaw
from jvrunner.formats.pieces import PIECE_BYTES
from jvrunner.rows.json_texts import split_lines

__all__ = ["blocks_of_lines", "blocks_of_list", "members_by_key", "whole"]

MAX_VALUE_BYTES = 2**28
"""For a record, or a document that is not a list."""
BLOCK_BYTES = PIECE_BYTES
"""So that the pieces of a file need no cutting."""
_GLANCED_BYTES = 2**12
"""Most records are shorter, so that one ends among so many."""

_SPACE = re.compile(r"[ \t\r\n]*")
_lists = msgspec.json.Decoder(list[msgspec.Raw])
_objects = msgspec.json.Decoder(dict[str, msgspec.Raw])
# It takes NaN and half a surrogate pair, which then cost only their record. No number is too long for it.
_lenient = json.JSONDecoder(parse_int=len, parse_float=len)

Text = bytes | msgspec.Raw


@dataclass(frozen=True)
class Block:
    lines: bytes
    """In UTF-8, each with its line feed. A line should hold a record, but may hold anything."""
    numbers: pa.Array
    """Of each line."""

    @classmethod
    def starting_at(cls, first: int, lines: bytes, count: int) -> "Block":
        return cls(lines, pa.arange(first, first + count))

    @classmethod
    def empty(cls) -> "Block":
        return cls.starting_at(1, b"", 0)

    @property
    def count(self) -> int:
        return len(self.numbers)

    def is_tidy(self) -> bool:
        """Whether each line begins and ends as an object does, so that no value can span two."""
        if self.count <= 1:
            return self.lines.startswith(b"{") and self.lines.endswith(b"}\n")
        lines = split_lines(self.lines)
        return not (pc.starts_with(lines, "{").false_count or pc.ends_with(lines, "}").false_count)


def blocks_of_lines(name: str, chunks: Iterable[bytes]) -> Iterator[Block]:
    line = 1
    rest = bytearray()
    for piece in _pieces(chunks):
        if end := piece.rfind(b"\n") + 1:
            lines, rest = b"".join([rest, memoryview(piece)[:end]]), bytearray()
            count = len(lines) - len(lines.replace(b"\n", b""))  # Twice as fast as `count`.
            yield Block.starting_at(line, lines.replace(b"\r\n", b"\n") if b"\r" in lines else lines, count)
            line += count
        rest += piece[end:]
        if len(rest) > MAX_VALUE_BYTES:
            raise Failure(f"{name}:{line}: a line is over {MAX_VALUE_BYTES >> 20} MB")
    if rest:
        yield Block.starting_at(line, bytes(rest).removesuffix(b"\r") + b"\n", 1)


def blocks_of_list(name: str, chunks: Iterable[bytes]) -> Iterator[Block]:
    """The text must begin with a bracket, after any spaces."""
    number, rest, is_open, wanted = 1, b"", False, 0
    for piece, following in pairwise(chain(_pieces(chunks), [b""])):
        # A line break is no more allowed in a string than a tab is, and between values both are spaces.
        rest += piece.replace(b"\n", b"\t")
        if not is_open:
            is_open, rest = bool(rest.strip()), rest.lstrip()[1:]
        if following and len(rest) < wanted:
            continue
        members, rest = _leading_members(name, rest, number, is_last=not following)
        if len(rest) > MAX_VALUE_BYTES:
            raise Failure(f"{name} is not valid JSON at record {number}, or that is over {MAX_VALUE_BYTES >> 20} MB")
        # A long record is looked at again only once there is twice as much of it.
        wanted = min(2 * len(rest), MAX_VALUE_BYTES)
        if members:
            yield Block.starting_at(number, b"\n".join([*members, b""]), len(members))
            number += len(members)


def whole(name: str, chunks: Iterable[bytes]) -> bytes:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) > MAX_VALUE_BYTES:
            raise Failure(f"{name} is over {MAX_VALUE_BYTES >> 20} MB, and not a list or JSON Lines")
    return b"".join(parts)


def members_by_key(name: str, text: Text) -> dict[str, Text]:
    """Empty for a value that is no object. Raises `Failure` for what is not JSON."""
    with suppress(ValueError, RecursionError):
        return dict(_objects.decode(text))
    source = bytes(text).decode()
    try:
        if not isinstance(_lenient.decode(source), dict):
            return {}
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else ""
        raise Failure(f"{name} is not valid JSON{where}: {flaw(error)}") from None
    members: dict[str, Text] = {}
    position = source.index("{")
    while source[position] != "}" and source[start := _after_space(source, position + 1)] != "}":
        key, colon = _lenient.raw_decode(source, start)
        start = _after_space(source, source.index(":", colon) + 1)
        _, end = _lenient.raw_decode(source, start)
        members[key], position = source[start:end].encode(), _after_space(source, end)
    return members


def members_of_list(name: str, text: bytes) -> list[Text]:
    """The text must begin with a bracket. Raises `Failure` for what is not JSON."""
    return _leading_members(name, text[1:], 1, is_last=True)[0]


def _leading_members(name: str, text: bytes, number: int, *, is_last: bool) -> tuple[list[Text], bytes]:
    """The members with which `text` begins, and what follows the comma after the last of them."""
    if is_last:
        with suppress(ValueError, RecursionError):
            members: list[Text] = list(_lists.decode(b"[" + text))
            if members or number == 1:
                return members, b""
    else:
        for comma in _likely_commas(text):
            with suppress(ValueError, RecursionError):
                # If this is sound, then the comma is one of the outermost list.
                return list(_lists.decode(b"".join([b"[", memoryview(text)[:comma], b"]"]))), text[comma + 1 :]
    return _one_by_one(name, text, number, is_last=is_last)


def _likely_commas(text: bytes) -> Iterator[int]:
    """Guesses at the last that follows a whole record. Braces in strings may mislead them."""
    near_the_end = list(_commas_after_braces(text, max(len(text) - _GLANCED_BYTES, 0)))
    if near_the_end:
        yield min(near_the_end, key=lambda found: found[1])[0]
    depth_at_the_end = text.count(b"{") - text.count(b"}")
    yield from islice((comma for comma, depth in _commas_after_braces(text, 0) if depth == -depth_at_the_end), 1)


def _commas_after_braces(text: bytes, start: int) -> Iterator[tuple[int, int]]:
    """From the end back to `start`: where each is, and in how many more objects than the end."""
    depth, end = 0, len(text)
    while (brace := text.rfind(b"}", start, end)) >= 0:
        depth -= text.count(b"{", brace, end)
        if text[brace + 1 : brace + 20].lstrip().startswith(b","):
            yield text.index(b",", brace), depth
        depth, end = depth + 1, brace


def _one_by_one(name: str, text: bytes, number: int, *, is_last: bool) -> tuple[list[Text], bytes]:
    source = text.decode("latin-1")  # A character for each byte, wherever the text was cut.
    members: list[Text] = []
    position = 0
    try:
        while True:
            start = _after_space(source, position)
            _, end = _lenient.raw_decode(source, start)
            separator = _after_space(source, end)
            if source[separator] not in ",]":
                raise json.JSONDecodeError("expected a comma", source, separator)
            if source[separator] == "]":
                break
            members.append(text[start:end])
            position = separator + 1
    except (ValueError, IndexError, RecursionError) as error:
        if not is_last:
            return members, text[position:]
        raise Failure(f"{name} is not valid JSON at record {number + len(members)}: {flaw(error)}") from None
    if (after := _after_space(source, separator + 1)) < len(source):
        problem = flaw(json.JSONDecodeError("it goes on", source, after))
        raise Failure(f"{name} is not valid JSON after its list: {problem}")
    return ([*members, text[start:end]], b"") if is_last else (members, text[position:])


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The bytes again, about a block at a time."""
    parts, size = [], 0
    for chunk in chunks:
        for start in range(0, len(chunk), BLOCK_BYTES):
            parts.append(chunk[start : start + BLOCK_BYTES])
            if (size := size + len(parts[-1])) >= BLOCK_BYTES // 2:
                yield b"".join(parts)
                parts, size = [], 0
    if parts:
        yield b"".join(parts)
