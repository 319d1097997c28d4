"""Tools for processors of tables. Importing this imports pyarrow."""

from jvrunner.rows.empty import at_least_empty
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
    "select",
    "source_of",
    "traced",
    "traced_like",
]
