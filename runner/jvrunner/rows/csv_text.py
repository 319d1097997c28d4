"""Writes rows as CSV."""

from collections.abc import Sequence
from itertools import groupby

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.parts import Part, assembled, float_parts, timestamp_parts
from jvrunner.rows.strings import bytes_of, concatenate
from jvrunner.rows.text import as_text

_IN_NUMBERS_AND_TIMES = frozenset("0123456789-.:TZ")


def csv_lines(
    columns: Sequence[pa.Array], delimiter: str = ",", quote: str = '"', escape: str = '"', end: str = ""
) -> pa.Array:
    """Each row as a record of RFC 4180, followed by `end`. A null is an empty cell."""
    if len(columns) == 1:
        # An empty line is no record to most readers.
        cells = csv_cells(columns[0], delimiter, quote, escape).fill_null("")
        return concatenate(pc.if_else(pc.equal(cells, ""), quote * 2, cells), end)

    needs_no_quotes = _IN_NUMBERS_AND_TIMES.isdisjoint(delimiter + quote)

    def written(column: pa.Array) -> list[Part] | pa.Array:
        quickly = needs_no_quotes and (float_parts(column, "", "") or timestamp_parts(column))
        return quickly or csv_cells(column, delimiter, quote, escape)

    parts: list[Part] = []
    for are_in_parts, group in groupby(map(written, columns), lambda each: isinstance(each, list)):
        if are_in_parts:
            parts += [part for own in group for part in (*own, delimiter)]
        else:
            parts += [pc.binary_join_element_wise(*group, delimiter, null_handling="replace"), delimiter]
    return assembled([*parts[:-1], end], len(columns[0]))


def csv_cells(column: pa.Array, delimiter: str = ",", quote: str = '"', escape: str = '"') -> pa.Array:
    """Only those that need quotes get them. Null stays null."""
    special, text = set(f"{delimiter}{quote}\r\n"), as_text(column)
    data = bytes_of(text)
    if not any(character.encode() in data for character in special):
        return text
    pattern = "[" + "".join(rf"\x{{{ord(character):x}}}" for character in special) + "]"
    inner = text if escape == quote else pc.replace_substring(text, escape, escape * 2)
    enclosed = concatenate(quote, pc.replace_substring(inner, quote, escape + quote), quote)
    return pc.if_else(pc.match_substring_regex(text, pattern), enclosed, text)


def formulas_escaped(text: pa.Array) -> pa.Array:
    """An apostrophe before each value that a spreadsheet would run as a formula."""
    risky = pc.match_substring_regex(text, r"^[\t\r]|^\s*[=+\-@]")
    if not risky.true_count:
        return text
    number = pc.match_substring_regex(text, r"^[+-]?[0-9.,]*([eE][+-]?[0-9]+)?$")
    return pc.if_else(pc.and_not(risky, number), concatenate("'", text), text)
