"""Splits text whose columns are aligned with spaces."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, groupby, pairwise, zip_longest

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.profile import is_mostly_values, is_rule, is_value
from jvrunner.formats.sheets import MAX_COLUMNS, Row, sheet
from jvrunner.formats.text import Piece, text_of
from jvrunner.rows import traced

_WORD = re.compile(r"^# *[^ ]+|[^ ]+")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_THREE_WORDS = re.compile(r"[^\W\d] [^\W\d]+ [^\W\d]")
_UNDERLINES = re.compile(r" *[-=]+(?: +[-=]+)+ *")
_LETTER_OR_COLON = re.compile(r"(?![eE][-+]?\d)[^\W\d]|:")
"""Not the letter of an exponent."""
_SAMPLED_LINES = 500
_LONGEST_LINE = 2**24

Span = tuple[int, int]


@dataclass(frozen=True)
class Alignment:
    width: int
    heading: str
    """The line above the aligned ones. It may be a header whose names are not in their places."""
    spans: list[Span]
    """Where each column starts and stops. Empty if the lines do not keep to positions."""
    with_spaces: frozenset[int] = frozenset()
    """The columns in which a record has several words."""

    def split(self, line: str) -> Row:
        """A line that fits no way stays one cell, as a title does, so that no value lands in the wrong column."""
        words = _WORD.findall(line)
        if len(words) == self.width and line.rstrip() == self.heading:
            return words
        is_prose = _is_prose(line)
        cells = self._by_position(line) if self.spans else None
        if cells and not (is_prose and any(" " in cell for cell in cells)):
            return cells
        if len(words) == self.width and not self.with_spaces and not (is_prose and self.spans):
            return words
        return [line.strip()]

    def _by_position(self, line: str) -> Row | None:
        found: dict[int, Span] = {}
        for word in _WORD.finditer(line):
            start, stop = word.span()
            column = max(bisect_right(self.spans, (stop, 0)) - 1, 0)
            if column and start < self.spans[column - 1][1]:
                return None  # It reaches into two columns.
            is_inside = start < self.spans[column][1] and stop > self.spans[column][0]
            if column in found and (is_inside or start == found[column][1] + 1):
                if is_value(word[0]) and start > found[column][1] + 1 and column not in self.with_spaces:
                    return None
                start = found[column][0]
            elif not is_inside:
                return None
            found[column] = start, stop
        return [line[slice(*found[column])] if column in found else "" for column in range(self.width)]


def find_alignment(lines: list[str]) -> Alignment | None:
    """Of the first lines of a text that has no delimiter. None if they are one column."""
    underlines = next(filter(_UNDERLINES.fullmatch, lines), "")
    written = [line.rstrip() for line in lines if line.strip("# ") and not is_rule([line])]
    lines = [line for line in written if not line.startswith("#")][:_SAMPLED_LINES]
    runs = [list(run) for is_tabular, run in groupby(lines, _is_tabular) if is_tabular]
    table = _without_prose(max(runs, key=lambda run: sum(map(len, run)), default=[]))
    width, agreeing = Counter(len(line.split()) for line in table or [""]).most_common(1)[0]
    if len(table) < 2 or not 1 < width <= MAX_COLUMNS or 3 * len(table) < min(len(lines), 3 * width):
        return None
    above = written[: written.index(table[0])]
    heading = above[-1] if above and is_mostly_values(table[0]) else ""
    underlined = _underlined_spans(underlines, table)
    spans = underlined or _spans(table)
    columns = [[line[start:stop].strip() for line in table[1:]] for start, stop in spans]
    has_a_stray_name = agreeing == len(table) and not all(map(any, columns))
    if underlined or (len(spans) > 1 and not has_a_stray_name and not any(map(_holds_several_numbers, columns))):
        with_spaces = frozenset(index for index, cells in enumerate(columns) if any(" " in cell for cell in cells))
        return Alignment(len(spans), heading, spans, with_spaces)
    return Alignment(width, heading, []) if 2 * agreeing > len(table) else None


def _is_tabular(line: str) -> bool:
    if "  " in line.strip() or line.startswith("   "):
        return True
    return not is_value(line) and is_mostly_values(line)


def _is_prose(line: str) -> bool:
    return "  " not in line.strip() and not is_mostly_values(line)


def _without_prose(run: list[str]) -> list[str]:
    """A centred title above the table, or a note below it, would hide the gaps between its columns."""
    lines = list(dropwhile(_is_prose, run))
    has_numbers = 2 * sum(map(is_mostly_values, lines)) > len(lines)
    while has_numbers and not is_mostly_values(lines[-1]) and _THREE_WORDS.search(lines[-1]):
        lines.pop()
    return lines


def _underlined_spans(underlines: str, table: list[str]) -> list[Span]:
    """A database's shell draws dashes as wide as each column. Empty unless every line keeps to them."""
    spans = [run.span() for run in re.finditer("[-=]+", underlines)]
    if not spans:
        return []
    spans[0] = 0, spans[0][1]
    spans[-1] = spans[-1][0], max(spans[-1][1], *map(len, table))
    gaps = [slice(left[1], right[0]) for left, right in pairwise(spans)]
    return [] if any(line[gap].strip() for line in table for gap in gaps) else spans


def _spans(table: list[str]) -> list[Span]:
    """Columns lie between the positions that are blank in every line.

    One such position may as well be a space within a name or a text, unless both the first line and another
    have something on each side of it.
    """
    used = "".join(" " if set(characters) == {" "} else "x" for characters in zip_longest(*table, fillvalue=" "))

    def stands_alone(span: Span) -> bool:
        first, *others = (line[slice(*span)].strip() for line in table)
        return bool(first) and any(others)

    spans: list[Span] = []
    for span in (run.span() for run in re.finditer("x+", used)):
        if spans and span[0] == spans[-1][1] + 1 and not (stands_alone(spans[-1]) and stands_alone(span)):
            spans[-1] = spans[-1][0], span[1]
        else:
            spans.append(span)
    return spans


def _holds_several_numbers(cells: list[str]) -> bool:
    several = [cell for cell in cells if sum(map(is_value, cell.split())) > 1]
    if any("  " in cell for cell in several):
        return True
    return 2 * sum(not _LETTER_OR_COLON.search(cell) for cell in several) > len(cells)


def aligned_cells(name: str, pieces: Iterator[Piece], alignment: Alignment) -> Iterator[pa.RecordBatch]:
    line, rest = 1, ""
    for piece in chain(pieces, [None]):
        if piece and piece["line"] is not None:
            line = piece["line"]
        text = rest + (text_of(piece) if piece else "")
        # A CR at the very end may be half of a CRLF.
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1 if piece else len(text)
        lines, rest = _LINE_BREAK.split(text[:end]), text[end:]
        if len(rest) > _LONGEST_LINE:
            raise Failure(f"{name} has a line of over {_LONGEST_LINE >> 20} MB")
        if rows := [alignment.split(each) for each in (lines if lines[-1] else lines[:-1])]:
            yield traced(sheet([pa.array(cells, pa.string()) for cells in zip_longest(*rows)]), name, line)
            line += len(rows)
