"""Tools for processors of tables. Importing this imports pyarrow."""

from jvrunner.rows.empty import at_least_empty
from jvrunner.rows.marks import absent_keys, numbers_in_text
from jvrunner.rows.origins import lines_of, select, source_of, traced, traced_like
from jvrunner.rows.text import (
    as_text,
    bytes_of,
    concatenate,
    csv_lines,
    formulas_escaped,
    joined,
    json_lines,
    json_values,
)

__all__ = [
    "absent_keys",
    "as_text",
    "at_least_empty",
    "bytes_of",
    "concatenate",
    "csv_lines",
    "formulas_escaped",
    "joined",
    "json_lines",
    "json_values",
    "lines_of",
    "numbers_in_text",
    "select",
    "source_of",
    "traced",
    "traced_like",
]
