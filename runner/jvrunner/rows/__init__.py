"""Tools for processors of tables. Importing this imports pyarrow."""

from jvrunner.rows.origins import lines_of, select, source_of, traced, traced_like
from jvrunner.rows.text import as_text, csv_lines, defused, joined, json_lines

__all__ = [
    "as_text",
    "csv_lines",
    "defused",
    "joined",
    "json_lines",
    "lines_of",
    "select",
    "source_of",
    "traced",
    "traced_like",
]
