"""Writes values of any type as text or as JSON, a column at a time."""

import base64
import json
import math
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.nested import flattened
from jvrunner.rows.parts import Part, assembled, float_parts, timestamp_parts
from jvrunner.rows.scalar_text import decimal_text, duration_text, time_text, uuid_text
from jvrunner.rows.strings import bytes_of, concatenate
from jvrunner.rows.written import taken

_SLICE_BYTES, _CELL_BYTES = 10 * 2**20, 12
_BARE = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_nested)
_ESCAPES = {special: json.dumps(special)[1:-1] for special in ("\\", '"', *map(chr, range(0x20)))}


def as_text(values: pa.Array) -> pa.Array:
    """Each value as it is written in a file: ISO 8601 for times, JSON for what is nested. Null stays null."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return as_text(values.dictionary_decode())
    if isinstance(kind, pa.UuidType):
        return uuid_text(values)
    if isinstance(kind, pa.BaseExtensionType):
        return as_text(values.cast(kind.storage_type))
    if pa.types.is_decimal(kind):
        return decimal_text(values)
    if pa.types.is_duration(kind):
        return duration_text(values)
    if pa.types.is_time(kind) or pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return time_text(values)
    if pa.types.is_nested(kind):
        return pc.if_else(values.is_valid(), _nested_text(values), None)
    if pa.types.is_interval(kind) or "binary" in str(kind):
        return pa.array([None if value is None else _plain(value) for value in values.to_pylist()], pa.string())
    return values.cast(pa.string())


def _nested_text(values: pa.Array) -> pa.Array:
    """A map is a list of pairs, since its keys need be neither text nor distinct."""
    kind = values.type
    if pa.types.is_struct(kind):
        return _objects(kind.names, values.flatten(), len(values))
    if pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind):
        return pa.array([json_values(pa.array([value]))[0] for value in values.to_pylist()], pa.string())
    offsets, members = flattened(values)
    if pa.types.is_map(kind):
        keys, items = map(json_values, members.flatten())
        texts = concatenate("[", keys, ",", items, "]")
    else:
        texts = json_values(members)
    return concatenate("[", pc.binary_join(pa.ListArray.from_arrays(offsets, texts), ","), "]")


def text_slices(batch: pa.RecordBatch, *, with_names: bool) -> Iterator[pa.RecordBatch]:
    """Slices of a few MB as text, which can be many times as long as its batch where each row repeats the names."""
    name_bytes = sum(map(len, batch.schema.names)) if with_names else 0
    text_bytes = batch.nbytes + batch.num_rows * (batch.num_columns * _CELL_BYTES + name_bytes)
    if text_bytes <= _SLICE_BYTES or batch.num_rows <= 1:
        yield batch
        return
    step = math.ceil(batch.num_rows / math.ceil(text_bytes / _SLICE_BYTES))
    for start in range(0, batch.num_rows, step):
        yield taken(batch, pa.arange(start, min(start + step, batch.num_rows)))


def json_lines(batch: pa.RecordBatch, end: str = "") -> pa.Array:
    """Each row as a JSON object, followed by `end`."""
    return _objects(batch.schema.names, batch.columns, batch.num_rows, end)


def _objects(keys: list[str], columns: list[pa.Array], count: int, end: str = "") -> pa.Array:
    """Each part of a row costs alike, so the quotes of strings go with the keys around them."""
    if not keys:
        return pa.repeat("{}" + end, count)
    parts: list[Part] = []
    before = "{"
    for key, column in zip(keys, columns, strict=True):
        quote, own = _quote_and_parts(column)
        parts += [f"{before}{json.dumps(key, ensure_ascii=False)}:{quote}", *own]
        before = f"{quote},"
    return assembled([*parts, f"{quote}}}{end}"], count)


def _quote_and_parts(values: pa.Array) -> tuple[str, list[Part]]:
    if parts := float_parts(values, "null", ".0"):
        return "", parts
    if parts := timestamp_parts(values):
        return '"', parts
    quote, texts = _quote_and_texts(values)
    return quote, [texts]


def json_values(values: pa.Array) -> pa.Array:
    """Each value in JSON, which has only null for what is not a finite number."""
    quote, texts = _quote_and_texts(values)
    return concatenate(quote, texts, quote) if quote else texts


def _quote_and_texts(values: pa.Array) -> tuple[str, pa.Array]:
    """The JSON of each value is its text, with the quote on both sides."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    kind, text = values.type, as_text(values)
    if pa.types.is_floating(kind):
        text = _json_floats(values, text)
    elif isinstance(kind, pa.JsonType):
        # JSON has line breaks only between its tokens.
        text = _replaced(text, {"\n": " ", "\r": " "})
    elif not any(test(kind) for test in _BARE):
        text = text if pa.types.is_temporal(kind) else _replaced(text, _ESCAPES)
        if not text.null_count:
            return '"', text
        text = concatenate('"', text, '"')
    return "", text.fill_null("null")


def _json_floats(values: pa.Array, text: pa.Array) -> pa.Array:
    """A whole one gets a point, so that it is read as a float again."""
    values = values.cast(pa.float64())
    is_whole = pc.equal(pc.floor(values), values).fill_null(False)
    if is_whole.true_count:
        whole = text.filter(is_whole)
        text = pc.replace_with_mask(
            text, is_whole, pc.if_else(pc.match_substring(whole, "e"), whole, concatenate(whole, ".0"))
        )
    is_finite = pc.is_finite(values)
    return pc.if_else(is_finite, text, None) if is_finite.false_count else text


def _replaced(text: pa.Array, replacements: dict[str, str]) -> pa.Array:
    data = bytes_of(text)
    for character, replacement in replacements.items():
        if character.encode() in data:
            text = pc.replace_substring(text, character, replacement)
    return text


def _plain(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
