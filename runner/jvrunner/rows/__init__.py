"""Tools for processors of tables. Importing this imports pyarrow."""

from jvrunner.rows.csv_text import csv_lines, formulas_escaped
from jvrunner.rows.empty import at_least_empty
from jvrunner.rows.marks import absent_keys, numbers_in_text
from jvrunner.rows.nested import as_type
from jvrunner.rows.origins import found_at, lines_of, records_at, select, source_of, traced, traced_like
from jvrunner.rows.parents import (
    empty_parents,
    in_place_of,
    parent_columns,
    parent_key,
    parent_numbers,
    with_empty_parents,
    with_parent_columns,
)
from jvrunner.rows.rejects import shown
from jvrunner.rows.strings import bytes_of, concatenate, joined
from jvrunner.rows.text import as_text, json_lines, json_values, text_slices
from jvrunner.rows.written import as_written, nested_as_written, read_from_json

__all__ = [
    "absent_keys",
    "as_text",
    "as_type",
    "as_written",
    "at_least_empty",
    "bytes_of",
    "concatenate",
    "csv_lines",
    "empty_parents",
    "formulas_escaped",
    "found_at",
    "in_place_of",
    "joined",
    "json_lines",
    "json_values",
    "lines_of",
    "nested_as_written",
    "numbers_in_text",
    "parent_columns",
    "parent_key",
    "parent_numbers",
    "read_from_json",
    "records_at",
    "select",
    "shown",
    "source_of",
    "text_slices",
    "traced",
    "traced_like",
    "with_empty_parents",
    "with_parent_columns",
]
