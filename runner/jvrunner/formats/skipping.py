"""Takes rows that the pipeline names out of a file: its first ones, and comments.

In CSV that happens before the text is split, since such rows keep neither to its delimiter nor to its quoting.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.formats.sheets import sheet, without_first
from jvrunner.formats.text import Piece, text_of
from jvrunner.rows import traced_like

__all__ = ["skipped_in_sheet"]

_LONGEST_QUOTED = 2**24
_LINE_BREAK = re.compile(r"\r\n?|\n")


class RowSplitter:
    """A line break is part of a cell only if that is soundly quoted, and not in a comment."""

    def __init__(self, delimiters: str, quote: str, escape: str, comment_prefix: str | None) -> None:
        comment = rf"{re.escape(comment_prefix)}[^\r\n]*+|" if comment_prefix else ""
        q, e, ends = re.escape(quote), re.escape(escape), rf"{re.escape(delimiters)} \r\n"
        inside = rf"(?:[^{q}{e}]++|{q}{q}" + (rf"|{e}[{q}{e}]?" if escape != quote else "") + ")*+"

        def row(closing: str) -> re.Pattern[str]:
            cells = rf"(?:[^{q}\r\n]++|(?<![^{ends}]){q}{inside}(?:{closing})|{q})*+" if quote else r"[^\r\n]*+"
            return re.compile(rf"(?!\Z)(?:{comment}{cells})(?:\r\n?|\n|\Z)")

        self._marks = [mark for mark in (quote, comment_prefix) if mark]
        closed = rf"{q}(?![^{ends}])"
        self._row, self._unfinished_row = row(closed), row(rf"{closed}|\Z")

    def has_only_plain_rows(self, text: str) -> bool:
        """Whether each line feed ends a row, and no row is a comment."""
        return "\n" in text and not any(mark in text for mark in self._marks)

    def split(self, text: str, *, is_final: bool) -> tuple[list[str], str]:
        """The whole rows, and the last one if it may go on."""
        rows = (self._row if is_final else self._unfinished_row).findall(text)
        if is_final or not rows:
            return rows, ""
        if len(rows[-1]) > _LONGEST_QUOTED:
            rows[-1:] = self._row.findall(rows[-1])
        return rows[:-1], rows[-1]


def skipped_in_sheet(
    batches: Iterable[pa.RecordBatch], count: int, comment_prefix: str | None
) -> Iterator[pa.RecordBatch]:
    """Without the first `count` rows. A comment becomes an empty row."""
    for batch in without_first(batches, count):
        if comment_prefix and (comments := pc.starts_with(batch.column(0), comment_prefix)).true_count:
            absent, comments = pa.scalar(None, pa.string()), comments.fill_null(False)
            batch = traced_like(sheet([pc.if_else(comments, absent, cells) for cells in batch.columns]), batch)
        yield batch


def skipped_in_text(
    pieces: Iterator[Piece], count: int, comment_prefix: str | None, splitter: RowSplitter
) -> Iterator[Piece]:
    """The same for the pieces of one file."""
    first = next(pieces)
    line, rest = first["line"], ""
    for piece in chain([first], pieces, [None]):
        text = rest + (text_of(piece) if piece else "")
        if not count and not comment_prefix:
            rows, rest = [text], ""
        elif piece and not count and splitter.has_only_plain_rows(text):
            end = text.rfind("\n") + 1
            rows, rest = [text[:end]], text[end:]
        else:
            rows, rest = splitter.split(text, is_final=piece is None)
        if count:
            line += sum(len(_LINE_BREAK.findall(row)) for row in rows[:count])
            rows, count = rows[count:], max(count - len(rows), 0)
        if comment_prefix:
            rows = ["\r\n" if row.startswith(comment_prefix) else row for row in rows]
        if rows or piece is None:
            yield first | {"line": line, "text": "".join(rows)}
            line = None
