"""Finds where the last whole record of a block of CSV ends, and holds its quoting to the rules.

Arrow's parser takes any quoting without complaint, so one stray quote would swallow rows unseen.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

_GLANCED_BYTES = 2**13
_FEWEST_MENDED = 200
"""To mend that many cells takes about as long as to start a search for the next flaw."""


class BadQuote(Exception):
    def __init__(self, text: bytes, offset: int, problem: str) -> None:
        self.text, self.offset, self.problem = text, offset, problem


class Quoting:
    def __init__(self, delimiter: str, quote: str, escape: str) -> None:
        self._quote, self._escape = quote.encode(), escape.encode() if escape != quote else b""
        self._borders = f"{delimiter}{quote}\r\n".encode()
        self._blank = b" " if delimiter != " " else b""
        d, q, e = (rf"\x{ord(character or quote or delimiter):02x}" for character in (delimiter, quote, escape))
        blank = "[ ]" if delimiter != " " else r"[^\x00-\xff]"
        bare = rf"{blank}*(?:[^ {q}{d}\r\n][^{d}\r\n]*)?"
        self._plain_records = _records(rf"{q}(?:[^{q}{e}]|{q}{q})*{q}|{bare}", d)
        # Here each quote belongs to a quoted cell, and each escape that has a meaning too.
        escaped = rf"|{e}(?s:.)" if self._escape else ""
        unquoted = rf"(?:[^{q}{e}{d}\r\n]" + (rf"|{e}[^{q}{e}{d}\r\n]" if self._escape else "") + ")*"
        self._regular_records = _records(rf"{blank}*{q}(?:[^{q}{e}]|{q}{q}{escaped})*{q}{blank}*|{unquoted}", d)
        inside = rf"(?:[^{q}{e}]++|{q}{q}" + (rf"|{e}[{q}{e}]?" if self._escape else "") + ")*+"
        # Besides sound cells: spaces around a quoted one, and one that only starts with a quote, like "Big" Al.
        literal = rf"{blank}*+{q}[^{q}{d}\r\n]*+{q}(?!{q})[^{d}\r\n]*[^{q}{d}\r\n]"
        loose = rf"{blank}*+{q}({inside}){q}{blank}*+|({literal})|{bare}"
        self._cell = re.compile(rf"(?:{loose})({d}|\r\n|\n|\r)".encode())
        self._unfinished = re.compile(rf"{blank}*+{q}{inside}\Z".encode())

    def cut(self, text: bytes, *, final: bool) -> tuple[bytes, bytes]:
        """The whole records, in plain RFC 4180, and the rest. A final text ends in a line break."""
        # A CR at the very end may be half of a CRLF.
        end = len(text) if final else _end_of_last_line(text, len(text.removesuffix(b"\r")))
        if not self._quote or text.find(self._quote, 0, end) < 0:
            return text[:end], text[end:]
        position = self._paired_length(text, end) or _matched_length(self._plain_records, text, 0, end)
        if position == end:
            return text[:end], text[end:]
        parts: list[bytes | memoryview] = [memoryview(text)[:position]]
        most = _FEWEST_MENDED
        while True:
            stop = position + _matched_length(self._regular_records, text, position, end)
            parts.append(self._unpadded(self._unescaped(text[position:stop])))
            mended, after, is_done = self._mend(text, stop, end, most, final)
            parts.append(mended)
            if is_done:
                return b"".join(parts), text[after:]
            plain = _matched_length(self._plain_records, text, after, end)
            parts.append(memoryview(text)[after : after + plain])
            most = _FEWEST_MENDED if stop - position + plain > len(mended) else 2 * most
            position = after + plain

    def _paired_length(self, text: bytes, end: int) -> int:
        """Of the whole records, if all their quotes come in plain pairs, or else 0. It is quick for long cells."""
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

    def _mend(self, text: bytes, start: int, end: int, most: int, final: bool) -> tuple[bytes, int, bool]:
        """The rule itself. Whole records with about `most` cells, where they end, and whether they are the last."""
        cells: list[bytes] = []
        whole, position = 0, start
        while position < end and (cell := self._cell.match(text, position, end)):
            cells.append(self._plain(cell))
            position = cell.end()
            if text[position - 1] in b"\r\n":
                whole, start = len(cells), position
                if whole >= most:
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
        return quote + self._unescaped(enclosed) + quote + end

    def _unescaped(self, text: bytes) -> bytes:
        """With a quote doubled where it was escaped."""
        escape, quote = self._escape, self._quote
        if not escape:
            return text
        return escape.join([part.replace(escape + quote, 2 * quote) for part in text.split(2 * escape)])

    def _unpadded(self, records: bytes) -> bytes:
        """Without spaces around quoted cells. Every other quote opens one."""
        if not self._blank or (self._blank + self._quote not in records and self._quote + self._blank not in records):
            return records
        parts = records.split(self._quote)
        parts[0], parts[-1] = parts[0].rstrip(self._blank), parts[-1].lstrip(self._blank)
        parts[2:-1:2] = [between.strip(self._blank) for between in parts[2:-1:2]]
        return self._quote.join(parts)


def _records(cell: str, delimiter: str) -> str:
    return rf"\A(?:(?:{cell})(?:{delimiter}(?:{cell}))*(?:\r\n|\n|\r))*"


def _matched_length(pattern: str, text: bytes, start: int, end: int) -> int:
    """By RE2, which is many times quicker than `re`."""
    lines = pa.scalar(text[start:end], pa.large_binary())  # Arrow would never release a memoryview.
    rest = pc.replace_substring_regex(lines, pattern, "")
    return end - start - int(rest.as_buffer().size)


def _end_of_last_line(text: bytes, stop: int) -> int:
    line_feed = text.rfind(b"\n", 0, stop)
    return max(line_feed, text.rfind(b"\r", line_feed + 1, stop)) + 1


def _selected(every: pa.Array, wanted: pa.Array) -> bytes:
    chosen = every.filter(wanted)
    return bytes(chosen.buffers()[1][: len(chosen)])
