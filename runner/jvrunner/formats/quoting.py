"""Finds where the last whole record of a block of CSV ends, and holds its quoting to the rules.

Arrow's parser takes any quoting without complaint, so one stray quote would swallow rows unseen.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

_GLANCED_BYTES = 2**13
_CELLS_BEFORE_SKIPPING = 300
"""To mend that many takes about as long as to start a search for the next flaw."""


class BadQuote(Exception):
    def __init__(self, text: bytes, offset: int, problem: str) -> None:
        self.text, self.offset, self.problem = text, offset, problem


class Quoting:
    def __init__(self, delimiter: str, quote: str, escape: str) -> None:
        self._quote, self._escape = quote.encode(), escape.encode() if escape != quote else b""
        self._borders = f"{delimiter}{quote}\r\n".encode()
        d, q, e = (rf"\x{ord(character or quote or delimiter):02x}" for character in (delimiter, quote, escape))
        blank = "[ ]" if delimiter != " " else r"[^\x00-\xff]"
        bare = rf"{blank}*(?:[^ {q}{d}\r\n][^{d}\r\n]*)?"
        cell = rf"(?:{q}(?:[^{q}{e}]|{q}{q})*{q}|{bare})"
        self._sound_records = rf"\A(?:{cell}(?:{d}{cell})*(?:\r\n|\n|\r))*"
        inside = rf"(?:[^{q}{e}]++|{q}{q}" + (rf"|{e}[{q}{e}]?" if self._escape else "") + ")*+"
        # Besides sound cells: spaces around a quoted one, and one that only starts with a quote, like "Big" Al.
        literal = rf"{blank}*+{q}[^{q}{d}\r\n]*+{q}(?!{q})[^{d}\r\n]*[^{q}{d}\r\n]"
        loose = rf"{blank}*+{q}({inside}){q}{blank}*+|({literal})|{bare}"
        self._cell = re.compile(rf"(?:{loose})({d}|\r\n|\n|\r)".encode())
        self._unfinished = re.compile(rf"{blank}*+{q}{inside}\Z".encode())
        self._escaped = re.compile(rf"{q}{q}|{e}([{q}{e}])".encode())

    def cut(self, text: bytes, *, final: bool) -> tuple[bytes, bytes]:
        """The whole records, in plain RFC 4180, and the rest. A final text ends in a line break."""
        # A CR at the very end may be half of a CRLF.
        end = len(text) if final else _end_of_last_line(text, len(text.removesuffix(b"\r")))
        if not self._quote or text.find(self._quote, 0, end) < 0:
            return text[:end], text[end:]
        position, sound = 0, self._paired_length(text, end) or self._sound_length(text, 0, end)
        if sound == end:
            return text[:end], text[end:]
        parts: list[bytes | memoryview] = []
        while True:
            parts.append(memoryview(text)[position : position + sound])
            mended, position, is_done = self._mend(text, position + sound, end, final)
            parts.append(mended)
            if is_done:
                return b"".join(parts), text[position:]
            sound = self._sound_length(text, position, end)

    def _sound_length(self, text: bytes, start: int, end: int) -> int:
        """Of the records from `start` on that need no mending."""
        lines = pa.scalar(memoryview(text)[start:end], pa.large_binary())
        unsound: int = pc.replace_substring_regex(lines, self._sound_records, "").as_buffer().size
        return end - start - unsound

    def _paired_length(self, text: bytes, end: int) -> int:
        """The same from the start, for long cells: only the quotes are looked at. 0 unless all come in plain pairs."""
        if text.count(self._quote, 0, _GLANCED_BYTES) > _GLANCED_BYTES // 32 or (self._escape and self._escape in text):
            return 0
        every = pa.Array.from_buffers(pa.uint8(), end, [None, pa.py_buffer(text)])
        is_quote = pc.equal(every, pa.scalar(self._quote[0], pa.uint8()))
        before, after = _selected(every[:-1], is_quote[1:]), _selected(every[1:], is_quote[:-1])
        if text.startswith(self._quote):
            before = b"\n" + before
        # Every other quote opens a cell, and the next closes it. A doubled one closes it and opens it again.
        if (before[::2] + after[1::2]).translate(None, self._borders):
            return 0
        count = len(before)
        while count % 2:
            line_start = _end_of_last_line(text, text.rfind(self._quote, 0, end))
            count, end = count - text.count(self._quote, line_start, end), line_start
        return end

    def _mend(self, text: bytes, start: int, end: int, final: bool) -> tuple[bytes, int, bool]:
        """Some whole records, where they end, and whether they are the last."""
        cells: list[bytes] = []
        whole, position, unchanged = 0, start, 0
        while position < end and (cell := self._cell.match(text, position, end)):
            cells.append(self._plain(cell))
            unchanged = unchanged + 1 if cells[-1] == cell[0] else 0
            position = cell.end()
            if text[position - 1] in b"\r\n":
                whole, start = len(cells), position
                if unchanged > _CELLS_BEFORE_SKIPPING:
                    return b"".join(cells), position, False
        if position < end:
            if not self._unfinished.match(text, position, end):
                raise BadQuote(text, position, "has a stray quote")
            if final:
                raise BadQuote(text, position, "opens a quote that is never closed")
        return b"".join(cells[:whole]), start, True

    def _plain(self, cell: re.Match[bytes]) -> bytes:
        quote = self._quote
        enclosed, literal, end = cell.groups()
        if literal is not None:
            return quote + literal.replace(quote, quote * 2) + quote + end
        if enclosed is None:
            return cell[0]
        if self._escape and self._escape in enclosed:
            enclosed = self._escaped.sub(
                lambda found: found[1] if found[1] not in (None, quote) else quote * 2, enclosed
            )
        return quote + enclosed + quote + end


def _end_of_last_line(text: bytes, stop: int) -> int:
    line_feed = text.rfind(b"\n", 0, stop)
    return max(line_feed, text.rfind(b"\r", line_feed + 1, stop)) + 1


def _selected(every: pa.Array, wanted: pa.Array) -> bytes:
    chosen = every.filter(wanted)
    return bytes(chosen.buffers()[1][: len(chosen)])
