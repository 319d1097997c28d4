"""Splits text into cells: cuts it into blocks of whole records, has threads parse those, and numbers the rows."""

import re
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner import Failure
from jvrunner.formats.aligned import Alignment, aligned_cells
from jvrunner.formats.csv_records import RecordParser, Rows
from jvrunner.formats.delimiters import CANDIDATES, SAMPLE_CHARACTERS, find_delimiter
from jvrunner.formats.error_objects import json_value
from jvrunner.formats.pages import doubted, may_be_a_notice, refuse_page
from jvrunner.formats.questions import NeedsProperty, Question
from jvrunner.formats.quoting import BadQuote, Quoting
from jvrunner.formats.skipping import RowSplitter, skipped_in_text
from jvrunner.formats.text import Piece, WrongEncoding, text_of, utf8_of
from jvrunner.formats.threads import in_threads
from jvrunner.rows import traced

__all__ = ["cells"]

MAX_RECORD_BYTES = 2**27
_BLOCK_BYTES = 3 * 2**20 - 2**10
"""Two pieces of a file. Each call to Arrow has a fixed cost, and each further MB takes 40 MB of memory."""
_BLOCK_BYTES_PER_COLUMN = 2**13
"""Wide files get larger blocks, since each column of each block has a fixed cost."""
_TOLD_DELIMITER = re.compile(r'"?sep=(.)"?\1*(?:\r\n?|\n)', re.IGNORECASE)
"""Excel's first line."""


def cells(
    pieces: Iterator[Piece],
    delimiter: str | None,
    quote: str,
    escape: str | None,
    wanted: Collection[str] = (),
    *,
    skip_rows: int = 0,
    comment_prefix: str | None = None,
    may_be_aligned: bool = True,
) -> Iterator[pa.RecordBatch]:
    """`wanted` are names that the header is known to have, which helps to tell the delimiter."""
    first, sample, pieces = _sampled(pieces)
    name = first["name"]
    _require_csv(name, sample)
    if told := _TOLD_DELIMITER.match(first["text"]):
        delimiter = delimiter or told[1]
        first["text"], first["line"], sample = first["text"][told.end() :], 2, sample[told.end() :]
    if skip_rows or comment_prefix:
        splitter = RowSplitter(delimiter or CANDIDATES, quote, escape or quote, comment_prefix)
        _, sample, pieces = _sampled(skipped_in_text(pieces, skip_rows, comment_prefix, splitter))
    split = delimiter or find_delimiter(name, sample, quote, wanted, may_be_aligned=may_be_aligned)
    if isinstance(split, Alignment):
        batches, delimiter = aligned_cells(name, pieces, split), "  "
    elif split == quote:
        raise Failure("jvm:delimiter and jvm:enclosing are the same")
    else:
        batches, delimiter = _Parser(name, split, quote, escape or quote).parse(pieces), split
    if "media_type" in first and sample.strip() and may_be_a_notice(name, first["media_type"], sample, delimiter):
        batches = map(doubted, batches)
    yield from batches


def _sampled(pieces: Iterator[Piece]) -> tuple[Piece, str, Iterator[Piece]]:
    """The first piece, the start of the text, and all the pieces again."""
    seen, sample = [], ""
    while len(sample) < SAMPLE_CHARACTERS and (piece := next(pieces, None)):
        seen.append(dict(piece))
        sample += text_of(piece)[: SAMPLE_CHARACTERS - len(sample)]
    if not seen:
        raise Failure("the text is empty")
    return seen[0], sample, chain(seen, pieces)


def _require_csv(name: str, sample: str) -> None:
    if not sample.strip():
        raise Failure(f"{name} is empty")
    if sample.count("\0") > len(sample) // 4:
        raise WrongEncoding(f"{name} is not text in this encoding", 'if it is UTF-16, set jvm:encoding "utf-16-le"')
    refuse_page(name, sample)
    if json_value(sample) is not None:
        raise Failure(f"{name} is JSON, not CSV: {' '.join(sample[:200].split())}")


@dataclass(frozen=True)
class _Block:
    records: bytes
    line: int | None
    """None where it follows on."""
    width: int


class _LongRow(Exception):
    pass


class _Parser:
    def __init__(self, name: str, delimiter: str, quote: str, escape: str) -> None:
        self._name, self._quote, self._escape = name, quote, escape
        self._records = RecordParser(name, delimiter, quote)
        self._quoting = Quoting(self._records.delimiter, quote, escape)
        self._line = 1
        """Of the next row to be numbered. Cutting is some blocks ahead of that."""
        self._told_line: int | None = None
        """Of the next block to be cut, if a piece has told it."""
        self._width = 0
        """How many cells most rows have."""

    def parse(self, pieces: Iterator[Piece]) -> Iterator[pa.RecordBatch]:
        def work(block: _Block) -> tuple[_Block, tuple[list[Rows], int]]:
            return block, self._records.parse(block.records, block.width)

        try:
            for block, parsed in in_threads(work, self._blocks(pieces)):
                if block.width != self._width:  # So that no result depends on how far the threads were ahead.
                    parsed = self._records.parse(block.records, self._width)
                rows, self._width = parsed
                self._line = block.line or self._line
                yield from map(self._numbered, rows)
        except BadQuote as bad:
            raise self._bad_quote(bad) from None
        except _LongRow:
            place = f"{self._name}:{self._told_line or self._line}"
            raise Failure(f"{place}: a row is over {MAX_RECORD_BYTES >> 20} MB; is a quote open?") from None

    def _blocks(self, pieces: Iterator[Piece]) -> Iterator[_Block]:
        parts: list[bytes] = []
        fresh = 0
        for piece in pieces:
            if piece["line"] is not None:
                rest = yield from self._cut(b"".join(parts), final=False)
                parts, fresh, self._told_line = [rest], 0, piece["line"] - _line_breaks(rest)
            parts.append(self._records.prepared(utf8_of(piece)))
            fresh += len(parts[-1])
            if fresh >= max(_BLOCK_BYTES, min(self._width, 2048) * _BLOCK_BYTES_PER_COLUMN, len(parts[0]) // 2):
                # Joining only whole lines spares a second copy, to cut off the last.
                last = parts.pop()
                end = last.rfind(b"\n") + 1 or len(last)
                rest = yield from self._cut(b"".join([*parts, memoryview(last)[:end]]), final=False)
                parts, fresh = [rest + last[end:]], 0
        if rest := b"".join(parts):
            yield from self._cut(rest if rest.endswith((b"\n", b"\r")) else rest + b"\n", final=True)

    def _cut(self, text: bytes, *, final: bool) -> Generator[_Block, None, bytes]:
        """Returns what is left after the last whole record."""
        records, rest = self._quoting.cut(text, final=final)
        if records:
            self._width = self._width or self._records.likely_width(records)
            line, self._told_line = self._told_line, None
            yield _Block(records, line, self._width)
        if len(rest) > MAX_RECORD_BYTES:
            raise _LongRow
        return rest

    def _bad_quote(self, bad: BadQuote) -> Failure:
        before, after = bad.text[: bad.offset], bad.text[bad.offset :]
        line = (self._told_line or self._line) + _line_breaks(before)
        shown = after[:40].splitlines()[0].decode(errors="ignore")
        problem = f"{self._name}:{line}: the cell that begins {shown} {bad.problem}"
        if before.rpartition(b"\n")[2].startswith(b"# "):
            return Question(problem, {"commentPrefix": "#"})
        if self._escape == self._quote and f"\\{self._quote}".encode() in after.splitlines()[0]:
            return Question(problem, {"enclosingEscape": "\\"})
        hint = 'mend it, or set jvm:enclosingEscape (often "\\\\"), or jvm:enclosing "" if quotes are ordinary data'
        return NeedsProperty(problem, hint)

    def _numbered(self, rows: Rows) -> pa.RecordBatch:
        first = self._line
        if rows.heights is None:
            self._line += rows.batch.num_rows
            return traced(rows.batch, self._name, first)
        self._line += pc.sum(rows.heights).as_py()
        return traced(rows.batch, self._name, pc.subtract(pc.cumulative_sum(rows.heights, start=first), rows.heights))


def _line_breaks(text: bytes) -> int:
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)
