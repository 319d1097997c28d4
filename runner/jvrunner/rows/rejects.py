"""The table of rejected rows."""

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.csv_text import csv_cells, csv_lines, formulas_escaped
from jvrunner.rows.origins import lines_of, source_of
from jvrunner.rows.strings import bytes_of
from jvrunner.rows.text import as_text
from jvrunner.rows.written import nested_as_written
from jvrunner.secrets import MASK, Secrets

SCHEMA = pa.schema(
    (name, pa.int64() if name == "line" else pa.string())
    for name in ("processor", "source", "line", "column", "value", "reason", "row")
)
HEADER = ",".join(SCHEMA.names).encode() + b"\n"
NO_REJECTS = pa.RecordBatch.from_pylist([], SCHEMA)


def rejects_table(
    processor: str,
    rows: pa.RecordBatch,
    reason: str | pa.Array,
    column: str | pa.Array | None,
    value: pa.Array | None,
    secrets: Secrets,
) -> pa.RecordBatch:
    def spread(text: str | pa.Array | None) -> pa.Array:
        return text if isinstance(text, pa.Array) else pa.repeat(pa.scalar(text, pa.string()), rows.num_rows)

    rows = nested_as_written(rows)
    if value is None and isinstance(column, str) and column in rows.schema.names:
        value = rows[column]
    columns = [
        spread(processor),
        spread(secrets.redact(source_of(rows)) or None),
        lines_of(rows),
        spread(column),
        as_text(spread(value)),
        spread(reason),
        _as_lines(rows),
    ]
    if secrets:
        columns[4:] = [_redacted(column, secrets) for column in columns[4:]]
    return pa.record_batch(columns, schema=SCHEMA)


def _as_lines(rows: pa.RecordBatch) -> pa.Array:
    if rows.num_columns == 1:
        return as_text(rows.column(0))
    if rows.schema.names[:2] == ["A", "B"] and not rows.column(0).null_count:
        # In a sheet, null is a cell that the row does not have.
        return pc.binary_join_element_wise(*map(csv_cells, rows.columns), ",", null_handling="skip")
    return csv_lines(rows.columns)


def shown(values: pa.Array) -> pa.Array:
    """As text for a person to read, so without the quotes around a string of JSON."""
    if not isinstance(values.type, pa.JsonType):
        return as_text(values)
    from jvrunner.rows.json_texts import plain_text, texts_of

    return plain_text(texts_of(values))


def _redacted(column: pa.Array, secrets: Secrets) -> pa.Array:
    # A secret has dozens of spellings, and a search for each is much quicker than a pass that replaces it.
    text = b"".join(filter(None, column.buffers()))
    for spelling in secrets.spellings():
        secret = spelling.encode(errors="replace")
        # Hiding a very short secret wherever its letters occur would only garble the rows.
        if len(spelling) > 3 and secret in text:
            column = pc.replace_substring(column, secret, MASK)
    return column


def rejects_csv(table: pa.RecordBatch) -> bytes:
    """People open this file in spreadsheets. One that splits at semicolons or tabs finds no formula either."""
    cells = [
        pc.replace_substring_regex(formulas_escaped(column), r"([;\t]\s*\"*)([=@]|[+-][\d.]*[^\d\s.,;\"])", r"\1'\2")
        if name in ("value", "row", "column", "source")
        else column
        for name, column in zip(table.schema.names, table.columns, strict=True)
    ]
    return bytes_of(csv_lines(cells, end="\n"))
