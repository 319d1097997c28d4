"""What records said that their columns cannot. Like the origin, it travels in a batch's metadata, and goes by line."""

import json
from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.origins import lines_of

_NULLS, _NUMBERS = b"jvrunner.nulls", b"jvrunner.numbers"


def with_absent_keys(batch: pa.RecordBatch, nulls: Mapping[str, list[int]]) -> pa.RecordBatch:
    """In each column that `nulls` names, a null stands for an absent key, except in the lines that it lists."""
    if not nulls:
        return batch
    return batch.replace_schema_metadata({**batch.schema.metadata, _NULLS: json.dumps(nulls)})


def with_numbers(batch: pa.RecordBatch, numbers: Mapping[str, list[int]]) -> pa.RecordBatch:
    """In each column of text that `numbers` names, the lines that it lists had a number."""
    return batch.replace_schema_metadata({**batch.schema.metadata, _NUMBERS: json.dumps(numbers)})


def numbers_in_text(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    """For each column that is text only because its records had several types, the rows that had a number."""
    marked = (batch.schema.metadata or {}).get(_NUMBERS)
    if not marked or (lines := lines_of(batch)).null_count:
        return {}
    texts = {field.name for field in batch.schema if field.type == pa.string()}
    numbers = json.loads(marked)
    return {name: pc.is_in(lines, pa.array(numbers[name], pa.int64())) for name in texts.intersection(numbers)}


def absent_keys(batch: pa.RecordBatch) -> list[frozenset[str]]:
    """For each row, the columns that its record lacked and that are still null. Empty if none is known."""
    marked = (batch.schema.metadata or {}).get(_NULLS)
    if not marked or (lines := lines_of(batch)).null_count:
        return []
    nulls, digits = json.loads(marked), {}
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        if name in nulls:
            is_absent = pc.and_not(values.is_null(), pc.is_in(lines, pa.array(nulls[name], pa.int64())))
            digits[name] = pc.if_else(is_absent, "1", "0")
    if not digits:
        return []
    shapes = pc.binary_join_element_wise(*digits.values(), "").to_pylist()
    names = {
        each: frozenset(name for name, digit in zip(digits, each, strict=True) if digit == "1") for each in set(shapes)
    }
    return [names[each] for each in shapes]
