"""Splits whole, soundly quoted records into cells. Arrow's parser does that, and ragged rows are put back in order."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jvrunner import Failure
from jvrunner.formats.sheets import MAX_COLUMNS, letters, padded, sheet
from jvrunner.rows import bytes_of

_CELLS_AT_ONCE = 2**22
_STEP_BYTES = 2**18
_LONG_CELL_BYTES = 32
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_STAND_IN = "\x1f"
"""For a delimiter of several bytes, which Arrow does not take."""


@dataclass(frozen=True)
class Rows:
    batch: pa.RecordBatch
    heights: pa.Array | None
    """How many lines each takes, unless all take one."""


class RecordParser:
    """It keeps no state, so threads can share it."""

    def __init__(self, name: str, delimiter: str, quote: str) -> None:
        self._name, self._quote, self._written_delimiter = name, quote, delimiter
        self.delimiter = delimiter if delimiter.isascii() else _STAND_IN

    def prepared(self, text: bytes) -> bytes:
        """With `self.delimiter` between the cells."""
        if self.delimiter == self._written_delimiter:
            return text
        return text.replace(self._written_delimiter.encode(), self.delimiter.encode())

    def likely_width(self, records: bytes) -> int:
        start = records[: 2**18]
        if self._quote:
            start = b"".join(start.split(self._quote.encode())[::2])
        lines = start.split(b"\n" if b"\n" in records else b"\r", 50)[:50]
        widths = [line.count(self.delimiter.encode()) + 1 for line in lines]
        return min(max(widths, key=widths.count), MAX_COLUMNS)

    def parse(self, records: bytes, width: int) -> tuple[list[Rows], int]:
        """The rows, and how many cells most have. It is quickest if that is `width`."""
        odd: defaultdict[int, dict[int, str]] = defaultdict(dict)

        def set_aside(row: csv.InvalidRow) -> str:
            odd[row.actual_columns][row.number - 1] = row.text
            return "skip"

        batches = [regular := self._read(records, width, set_aside)]
        if odd:
            if max(odd) > MAX_COLUMNS:
                raise Failure(f"{self._name} has a row of {max(odd):,} cells, and the limit is {MAX_COLUMNS:,}")
            groups = [
                (list(rows), self._read("\n".join([*rows.values(), ""]).encode(), count)) for count, rows in odd.items()
            ]
            batches = list(_interleaved(regular, groups))
            width = max([regular, *(batch for _, batch in groups)], key=len).num_columns
        has_quotes = self._has_quotes(records)
        return [Rows(batch, _heights(batch) if has_quotes else None) for batch in batches], width

    def _read(self, records: bytes, width: int, set_aside: object = None) -> pa.RecordBatch:
        if records.startswith(_BYTE_ORDER_MARK):
            records = _BYTE_ORDER_MARK + records  # Arrow would drop one at the start of each block.
        names = letters(width)
        # In a file of one column, only this tells a blank line from an empty cell, which is written "".
        blank = {"strings_can_be_null": width == 1, "quoted_strings_can_be_null": False, "null_values": [""]}
        parsing = csv.ParseOptions(
            delimiter=self.delimiter,
            quote_char=self._quote if self._has_quotes(records) else False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        )
        converting = csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()), **blank)

        def read(step: int) -> pa.Table:
            reading = csv.ReadOptions(use_threads=False, block_size=step, column_names=names)
            return csv.read_csv(pa.BufferReader(records), reading, parsing, converting)

        try:
            table = read(_STEP_BYTES if self._is_quicker_in_steps(records) else len(records) + 1)
        except pa.ArrowInvalid:  # A row is longer than a step.
            table = read(len(records) + 1)
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        if self.delimiter != self._written_delimiter:
            columns = [pc.replace_substring(column, _STAND_IN, self._written_delimiter) for column in columns]
        return sheet(columns)

    def _has_quotes(self, records: bytes) -> bool:
        return bool(self._quote) and self._quote.encode() in records

    def _is_quicker_in_steps(self, records: bytes) -> bool:
        """Arrow has a way to skip through long cells, twice as fast, but takes it only from its second step on."""
        if b"\r" in records[_STEP_BYTES - 1 :: _STEP_BYTES]:
            return False  # It would drop an LF that begins the next step, even within quotes.
        start = records[: 2**12]
        return len(start) > _LONG_CELL_BYTES * start.count(self.delimiter.encode())


def _heights(batch: pa.RecordBatch) -> pa.Array | None:
    breaks = []
    for cells in batch.columns:
        data = bytes_of(cells)
        if b"\r" in data:
            breaks.append(pc.count_substring_regex(cells, r"\r\n?|\n").fill_null(0))
        elif b"\n" in data:
            breaks.append(pc.count_substring_regex(cells, r"\n").fill_null(0))
    return reduce(pc.add, breaks, pa.scalar(1, pa.int64())) if breaks else None


def _interleaved(regular: pa.RecordBatch, groups: list[tuple[list[int], pa.RecordBatch]]) -> Iterator[pa.RecordBatch]:
    """Puts odd rows back at their positions, in windows so that one very wide row does not widen all."""
    total = regular.num_rows + sum(len(positions) for positions, _ in groups)
    height = max(_CELLS_AT_ONCE // max(batch.num_columns for batch in (regular, *(b for _, b in groups))), 1)
    taken = 0
    for top in range(0, total, height):
        bottom, parts, odd = min(top + height, total), [], []
        for positions, batch in groups:
            if (start := bisect_left(positions, top)) < (stop := bisect_left(positions, bottom)):
                parts.append(batch[start:stop])
                odd += positions[start:stop]
        window, odd_positions = pa.arange(top, bottom), pa.array(odd, pa.int64())
        usual = window.filter(pc.invert(pc.is_in(window, odd_positions)))
        parts += [regular[taken : (taken := taken + len(usual))]] if len(usual) else []
        width = max(part.num_columns for part in parts)
        order = pc.inverse_permutation(pc.subtract(pa.concat_arrays([odd_positions, usual]), top))
        stacks = zip(*(padded(part, width) for part in parts), strict=True)
        yield sheet([pa.concat_arrays(stack) for stack in stacks]).take(order)
