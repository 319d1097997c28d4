"""The rules for finding the header of a sheet, as docs/files.md states them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import pyarrow as pa

from jvrunner import Failure
from jvrunner.formats.framing import BARE, Framing
from jvrunner.formats.headers import joined_names, lacking_columns, positions_of
from jvrunner.formats.profile import Contents, Widths, is_rule, is_value
from jvrunner.formats.questions import Answer, Question, as_turtle
from jvrunner.formats.sheets import Row, count_filled, is_filled, rows_of, shown_row, title_of
from jvrunner.rows import lines_of

_SAMPLED_ROWS = 200
_MOST_COMMENTS = 10_000
_USUAL_HEADER_ROWS = 3
_SURELY_COUNTING = 6


class TopRows:
    """The first rows of a sheet. Each goes by its index among them."""

    def __init__(self, batches: Iterator[pa.RecordBatch], framing: Framing) -> None:
        self._framing, self._height, self.skipped = framing, framing.header_rows or 1, framing.skip_rows or 0
        self.batches: list[pa.RecordBatch] = []
        self.rows: list[Row] = []
        self.filled: list[int] = []
        self._sample(batches)
        self.source = title_of(self.batches[0]) if self.batches else "the sheet"
        self.is_double_spaced = all(below > above + 1 for above, below in pairwise(self.filled))
        if not self.filled:
            is_cut = framing.skip_rows or framing.skip_footer
            raise Failure(f"{self.source} is empty" + (" but for the rows that are skipped" if is_cut else ""))

    def _sample(self, batches: Iterator[pa.RecordBatch]) -> None:
        lacking = _SAMPLED_ROWS + self._height
        for batch in batches:
            self.batches.append(batch)
            for row in rows_of(batch):
                if has_cells := is_filled(row):
                    self.filled.append(len(self.rows))
                self.rows.append(row)
                if (has_cells and not row[0].startswith("#")) or len(self.rows) > _MOST_COMMENTS:
                    lacking -= 1
                if not lacking:
                    return

    def line(self, index: int) -> int:
        return pa.chunked_array(map(lines_of, self.batches))[index].as_py() or index + 1

    def header_naming(self, wanted: Sequence[str]) -> tuple[int, Row]:
        """The first row that has all these names."""
        best, most = self._names(self.filled[0]), 0
        for start in self.filled if self._framing.skip_rows is None else self.filled[:1]:
            for names in (self._names(start), self._names(start, as_written=True)):
                if (count := len(positions_of(wanted, names))) == len(wanted):
                    return start, names
                if count > most:
                    best, most = names, count
        problem = lacking_columns(self.source, wanted, best)
        if most or self._framing == BARE:
            raise Failure(problem)
        hint = "set jvm:header false if it has no header, jvm:headerRows if that has several rows"
        raise Failure(f"{problem}; {hint}, or jvm:delimiter if its cells are split wrongly")

    def header(self) -> tuple[int, Row]:
        """The first row below the titles, if the rows under it agree."""
        start = self._below_titles() if self._framing.skip_rows is None else self.filled[0]
        if self._framing.header_rows is None:
            self._require_one_row_of_names(start)
        elif self._framing.skip_rows is None and (further := self._further_names(start)):
            start = max(min(start, further[-1] + 1 - self._height), self.filled[0])
        elif self._framing.skip_rows is None and self._starts_records(start + 1):
            start = max(start + 1 - self._height, self.filled[0])
        return start, self._names(start)

    def end_of_header(self, start: int) -> int:
        end = start + self._height
        return end + 1 if end < len(self.rows) and self._framing != BARE and is_rule(self.rows[end]) else end

    def _names(self, start: int, *, as_written: bool = False) -> Row:
        rows = [list(row) for row in self.rows[start : start + self._height]]
        if not as_written and start > self.filled[0]:
            rows[0][0] = rows[0][0].removeprefix("# ")  # The last comment of a preamble may be the header.
        names = joined_names(rows, repeats_merged=self._framing.repeats_merged)
        return ["", *names] if self._framing.row_names else names

    @cached_property
    def _widths(self) -> Widths:
        return Widths(self.rows)

    @cached_property
    def _first_full(self) -> int:
        return next((index for index in self.filled if self._widths.is_full(self.rows[index])), self.filled[0])

    @cached_property
    def _contents(self) -> Contents:
        """Of the rows below the first full one, down to an empty row, under which another table may begin."""
        return Contents(self._first_records())

    def _first_records(self) -> Iterator[Row]:
        with_values = 0
        for row in self.rows[self._first_full + 1 :]:
            if with_values >= 2 and not count_filled(row) and not self.is_double_spaced:
                return
            if not self._widths.is_narrow(row):
                with_values += any(map(is_value, row))
                yield row

    def _below_titles(self) -> int:
        start = self._first_full
        names, values = self._contents.evidence(self.rows[start])
        if values >= names and not self._numbers_the_columns(start):
            start = self._above_records(start) if values else self._top_of_text(start)
        while start and not self._widths.is_narrow(self.rows[start - 1]):
            start -= 1
        self._require_no_table_above(start)
        return start

    def _above_records(self, start: int) -> int:
        """The first full row is a record, so the header lacks some names, or is a comment, or there is none."""
        while start and self._starts_records(start - 1) and not self._contents.evidence(self.rows[start - 1])[0]:
            start -= 1
        for index in reversed(self._filled_above(start)):
            row = self.rows[index]
            if self._widths.is_comment(row):
                return index if self._is_commented_header(row) else start
            names, values = self._contents.evidence(row)
            if self._widths.is_narrow(row):
                has_enough = index == start - 1 and 2 * count_filled(row) > self._widths.usual
            else:
                has_enough = 2 * count_filled(row) >= self._widths.usual
            if has_enough and names > values and self._widths.count(row) > 1:
                return index
        return start

    def _top_of_text(self, start: int) -> int:
        """Where no column holds values, nothing tells a header that lacks some names from a title."""
        if not (above := self._filled_above(start)):
            return start
        row, count = self.rows[above[-1]], self._widths.count(self.rows[above[-1]])
        if self._widths.is_comment(row):
            is_doubtful = self._is_commented_header(row)
        elif count == 1:
            is_doubtful = self._widths.is_spaced and above[-1] == start - 1
        else:
            is_doubtful = self._widths.is_narrow(row) and 2 * count >= self._widths.usual and above[-1] == start - 1
        if is_doubtful:
            raise self._title_or_header(above[-1], start)
        return start

    def _filled_above(self, start: int) -> list[int]:
        rows = ((index, self.rows[index]) for index in self.filled if index < start)
        return [index for index, row in rows if not is_rule(row) and "".join(row).strip("# ")]

    def _is_commented_header(self, row: Row) -> bool:
        return len(row) == self._widths.length > 1 and 2 * count_filled(row) > len(row)

    def _title_or_header(self, index: int, start: int) -> Question:
        as_header, as_title = self._header_at(index, 1), self._header_at(start, 1)
        problem = f"{self._quote(index)} may be the header, or a title above it"
        if index == self.filled[0] and len(self.rows[index]) in (self._widths.length - 1, self._widths.length):
            return Question(problem, as_header, f"or if it is a title, {as_turtle(as_title)}")
        return Question(problem, as_title, f"or if it is the header, {as_turtle(as_header)}")

    def _require_no_table_above(self, start: int) -> None:
        """Titles may give a few values, each beside its label."""
        counts = [self._widths.count(row) for row in self.rows[:start] if any(map(is_value, row))]
        if sum(count > 2 for count in counts) >= 2 or counts.count(2) >= 6:
            problem = f"{self._quote(start)} looks like a header, but the rows above it hold values too"
            otherwise = "or if the table is above it, jvm:skipFooter to the number of rows from here on"
            raise Question(problem, {"skipRows": self.skipped + start}, otherwise)

    def require_records_below(self, start: int) -> None:
        if further := self._further_names(start):
            raise self._which_rows([start, *further])

    def _require_one_row_of_names(self, start: int) -> None:
        self.require_records_below(start)
        names, values = self._contents.evidence(self.rows[start])
        if values and values >= names and not self._numbers_the_columns(start):
            problem = f"{self._quote(start)} looks like a record, so the table seems to have no header"
            otherwise = f"or if that is the header, {as_turtle(self._header_at(start, 1))}"
            raise Question(problem, self._records_from(start), otherwise)
        if self._heads_groups(start):
            raise self._which_rows([start, start + 1])

    def _further_names(self, start: int) -> list[int]:
        """The rows between this one and the first record that have names or units."""
        further = []
        for index in (each for each in self.filled if each > start):
            row = self.rows[index]
            if is_rule(row) or self._heads_a_section(row):
                continue
            if self._widths.is_comment(row):
                break
            if self._contents.is_plainly_names(row) or _counts_up(row):
                further.append(index)
            elif not self._contents.lacks_its_date(row):  # "Decimals,4" may stand between rows of names.
                break
        return further

    def _heads_a_section(self, row: Row) -> bool:
        """One word above values is more likely their unit."""
        is_lone = self._widths.count(row) == 1 < self._widths.usual and bool(row[0].strip())
        return is_lone and (" " in row[0].strip() or 0 not in self._contents.value_columns)

    def _starts_records(self, index: int) -> bool:
        return index < len(self.rows) and self._contents.has_values(self.rows[index])

    def _numbers_the_columns(self, index: int) -> bool:
        """As pandas does, or a matrix: with an empty corner, or counting from 0 or 1."""
        row, records = self.rows[index], self._contents.records
        if records and not row[0].strip() and all(row[1:]) and all(record[0].strip() for record in records):
            return True
        return _counts_up(row)

    def _heads_groups(self, start: int) -> bool:
        """In a table of text, only its gaps or repeats give away a row that spans the names below it."""
        if start + 2 >= len(self.rows) or any(self._contents.evidence(self.rows[start + 1])):
            return False
        upper, lower = self.rows[start : start + 2]
        return len(upper) == len(lower) and len(set(map(str.strip, upper)) - {""}) + 2 <= count_filled(lower)

    def _which_rows(self, candidates: list[int]) -> Question:
        first, last = candidates[0], candidates[-1]
        problem = f"{self._quote(last)} has names or units rather than values, as line {self.line(first)} has"
        only_first = f"or if line {self.line(first)} alone is the header, {as_turtle(self._header_at(first, 1))}"
        only_last = f"or if line {self.line(last)} alone is, {as_turtle(self._header_at(last, 1))}"
        if self._widths.usual == 1:  # Words among the values of one column are more likely records than names.
            titled = f"or if line {self.line(last)} is the header, {as_turtle(self._header_at(last, 1))}"
            return Question(problem, self._header_at(first, 1), titled)
        if self.rows[first] == self.rows[last]:
            return Question(problem, self._header_at(last, 1), only_first)
        if (top := self._top_of_one_header(candidates)) is not None:
            return Question(problem, self._header_at(top, last + 1 - top), only_first, only_last)
        records = next((index for index in range(last + 1, len(self.rows)) if self._starts_records(index)), last + 1)
        if self._widths.is_narrow(self.rows[last]) or (records > last + 1 and any(map(is_value, self.rows[last]))):
            return Question(problem, self._records_from(records), only_first)
        return Question(problem, self._header_at(last, 1), only_first)

    def _top_of_one_header(self, candidates: list[int]) -> int | None:
        """Where they begin, if these rows are likely one header. A logger's line about itself may stand above it."""
        first, last = candidates[0], candidates[-1]
        rows = self.rows[first : last + 1]
        is_even = all(len(row) == len(rows[0]) and count_filled(row) for row in rows)
        if is_even and not rows[0][0].strip() and all(map(self._contents.lacks_its_date, rows)):
            return first  # Central banks describe each series between its name and its first date.
        if last + 1 - first != len(candidates) or 2 * len(self.rows[first]) <= len(self.rows[last]):
            return None
        if len(candidates) > 2 and len(self.rows[first]) > len(self.rows[first + 1]) == len(self.rows[last]):
            first += 1
        return first if last - first < _USUAL_HEADER_ROWS else None

    def _header_at(self, start: int, height: int) -> Answer:
        return {"skipRows": self.skipped + start, "headerRows": height}

    def _records_from(self, start: int) -> Answer:
        skipped = self.skipped + start
        return {"skipRows": skipped, "header": False} if skipped else {"header": False}

    def _quote(self, index: int) -> str:
        return shown_row(self.source, self.line(index), self.rows[index])


def _counts_up(row: Row) -> bool:
    numbers = [int(cell) for cell in row if re.fullmatch(r"\s*\d{1,9}\s*", cell)]
    if len(numbers) < _SURELY_COUNTING or len(numbers) < sum(map(is_value, row)):
        return False
    return numbers[0] <= 1 and all(later == earlier + 1 for earlier, later in pairwise(numbers))
