"""Finds where the last whole record of a block of CSV ends, and holds its quoting to the rules.

Arrow's parser takes any quoting without complaint, so one stray quote would swallow rows unseen.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc


class BadQuote(Exception):
    def __init__(self, offset: int, problem: str) -> None:
        self.offset, self.problem = offset, problem


class Quoting:
    def __init__(self, delimiter: str, quote: str, escape: str) -> None:
        self._quote, self._escape = quote.encode(), escape.encode() if escape != quote else b""
        d, q, e = (rf"\x{ord(character or quote or delimiter):02x}" for character in (delimiter, quote, escape))
        blank = "[ ]" if delimiter != " " else r"[^\x00-\xff]"
        bare = rf"{blank}*(?:[^ {q}{d}\r\n][^{d}\r\n]*)?"
        cell = rf"(?:{q}(?:[^{q}]|{q}{q})*{q}|{bare})"
        self._sound_records = rf"\A(?:{cell}(?:{d}{cell})*(?:\r\n|\n|\r))*"
        inside = rf"(?:[^{q}{e}]++|{q}{q}" + (rf"|{e}[{q}{e}]?" if self._escape else "") + ")*+"
        # Besides sound cells: spaces around a quoted one, and one that only starts with a quote, like "Big" Al.
        literal = rf"{blank}*+{q}[^{q}{d}\r\n]*+{q}(?!{q})[^{d}\r\n]*[^{q}{d}\r\n]"
        loose = rf"{blank}*+{q}({inside}){q}{blank}*+|({literal})|{bare}"
        self._cell = re.compile(rf"(?:{loose})({d}|\r\n|\n|\r)".encode())
        self._unfinished = re.compile(rf"{blank}*+{q}{inside}\Z".encode())
        self._escaped = re.compile(rf"{q}{q}|{e}([{q}{e}])".encode())

    def cut(self, block: bytes, *, final: bool) -> tuple[bytes, bytes]:
        """The whole records, in plain RFC 4180, and the rest. A final block ends in a line break."""
        # A CR at the very end may be half of a CRLF.
        end = len(block) if final else max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        lines = block[:end]
        if not self._quote or self._quote not in lines:
            return lines, block[end:]
        sound = 0
        if not (self._escape and self._escape in lines):
            unsound = pc.replace_substring_regex(pa.scalar(lines, pa.large_binary()), self._sound_records, "")
            sound = end - unsound.as_buffer().size
        mended, used = self._mend(lines, sound, final)
        return lines[:sound] + mended, block[used:]

    def _mend(self, lines: bytes, start: int, final: bool) -> tuple[bytes, int]:
        quote, cells, whole, position = self._quote, [], 0, start
        while position < len(lines) and (cell := self._cell.match(lines, position)):
            enclosed, literal, end = cell.groups()
            if enclosed is not None and self._escape:
                enclosed = self._escaped.sub(
                    lambda found: found[1] if found[1] not in (None, quote) else quote * 2, enclosed
                )
            if literal is not None:
                enclosed = literal.replace(quote, quote * 2)
            cells.append(cell[0] if enclosed is None else quote + enclosed + quote + end)
            position = cell.end()
            if end[-1] in b"\r\n":
                whole, start = len(cells), position
        if position < len(lines):
            if not self._unfinished.match(lines, position):
                raise BadQuote(position, "has a stray quote")
            if final:
                raise BadQuote(position, "opens a quote that is never closed")
        return b"".join(cells[:whole]), start
