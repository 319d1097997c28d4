"""Reads JSON and JSON Lines as batches. Each batch has the keys and the types that its own records show."""

import json
import logging
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, reduce
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from jvrunner import Failure, did_you_mean, quoted
from jvrunner.formats.headers import folded, positions_of
from jvrunner.formats.json_columns import MAX_DEPTH, WITH_DIGITS
from jvrunner.formats.tabulating import Tabulator
from jvrunner.rows import traced
from jvrunner.values.arrays import is_huge

MAX_VALUE_CHARACTERS = 2**28
"""For a record, or a document that is not a list."""
_RECORDS_AT_ONCE = 2**13
_BLOCK_CHARACTERS = 2**21 - 2**10
_SPACE = re.compile(r"[ \t\r\n]*")
_decoder = json.JSONDecoder()


def json_lines(name: str, texts: Iterable[str], tabulator: Tabulator) -> Iterator[Any]:
    """Batches, and rejections of the lines that hold no object."""
    line, rest = 1, ""
    for text in chain(texts, [None]):
        rest += "\n" if text is None else text
        if text is None or len(rest) >= _BLOCK_CHARACTERS:
            block, end, rest = rest.rpartition("\n")
            if len(rest) > MAX_VALUE_CHARACTERS:
                raise Failure(f"{name}:{line}: a line is over {MAX_VALUE_CHARACTERS >> 20} MB")
            if block.strip():
                yield from _lines(name, block.rstrip(), line, tabulator)
            line += block.count("\n") + len(end)


def json_document(
    name: str, texts: Iterator[str], path: str | None, wanted: Collection[str] | None, tabulator: Tabulator
) -> Iterator[Any]:
    """An object with any of the `wanted` keys, or any object if that is None, is one record."""
    text = next((each for each in texts if each.strip()), "")
    try:
        if text.lstrip().startswith("[") and not path:
            places: dict[int, tuple[str, int]] = {}
            members = _members(name, text, texts, places)
            yield from batches_of(
                name, members, tabulator, lambda number: WITH_DIGITS.raw_decode(*places[number % _RECORDS_AT_ONCE])[0]
            )
            return
        for more in texts:
            if len(text := text + more) > MAX_VALUE_CHARACTERS:
                raise Failure(f"{name} is over {MAX_VALUE_CHARACTERS >> 20} MB, and not a list or JSON Lines")
        with_digits = cache(lambda: _records(name, WITH_DIGITS.decode(text), path, wanted))
        records = _records(name, json.loads(text), path, wanted)
        yield from batches_of(name, iter(records), tabulator, lambda number: with_digits()[number - 1])
    except (ValueError, RecursionError) as error:
        raise Failure(f"{name} is not valid JSON: {error}") from None


def batches_of(
    name: str, records: Iterator[Any], tabulator: Tabulator, reread: Callable[[int], Any] | None = None
) -> Iterator[Any]:
    number = 1
    while some := list(islice(records, _RECORDS_AT_ONCE)):
        yield from tabulator.batches(name, dict(enumerate(some, number)), reread)
        number += len(some)


def _members(name: str, text: str, texts: Iterator[str], places: dict[int, tuple[str, int]]) -> Iterator[Any]:
    """The members of a list, without ever holding all of it. `places` gets where those of the latest batch begin."""
    position, count = text.index("[") + 1, 0
    while True:
        try:
            start = _after_space(text, position)
            if not count and text[start] == "]":
                end = start
            else:
                member, end = _decoder.raw_decode(text, start)
                if text[end := _after_space(text, end)] not in ",]":
                    raise ValueError("expected a comma")
                places[(count + 1) % _RECORDS_AT_ONCE] = text, start
                yield member
        except (ValueError, IndexError) as error:
            more = "".join(islice(texts, 1 + (len(text) - position) // _BLOCK_CHARACTERS))
            if not more or len(text) - position > MAX_VALUE_CHARACTERS:
                problem = "it breaks off" if isinstance(error, IndexError) else getattr(error, "msg", error)
                raise Failure(f"{name} is not valid JSON at record {count + 1}: {problem}") from None
            text, position = text[position:] + more, 0
            continue
        position, count = end + 1, count + 1
        if text[end] == "]":
            if any(rest.strip() for rest in chain([text[position:]], texts)):
                raise Failure(f"{name} is not valid JSON: it goes on after its list")
            return


def _after_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _records(name: str, value: Any, path: str | None, wanted: Collection[str] | None) -> list[Any]:
    for key in path.split(".") if path else ():
        if not isinstance(value, dict) or key not in value:
            hint = did_you_mean(key, value if isinstance(value, dict) else (), '"')
            raise Failure(f'jvm:records leads to "{key}", which {name} lacks there{hint}')
        value = value[key]
    if isinstance(value, dict) and not path and wanted is not None:
        lists = [key for key, each in value.items() if _is_list_of_objects(each)]
        is_itself_a_record = bool(wanted) and len(positions_of(list(wanted), list(value))) == len(wanted)
        if lists and not is_itself_a_record:
            if len(lists) > 1:
                raise Failure(f"{name} has the lists {quoted(lists)}; pick one with jvm:records")
            if not wanted:
                logging.getLogger("jvrunner").info('%s: the list "%s" is taken for the records', name, lists[0])
            value = value[lists[0]]
    return value if isinstance(value, list) else [value]


def _lines(name: str, block: str, first: int, tabulator: Tabulator) -> Iterator[Any]:
    batch = _by_arrow(block.encode())
    if batch is not None and _says_it_all(batch, tabulator):
        yield traced(batch, name, first)
        return
    records: dict[int, Any] = {}
    lines = block.split("\n")
    for number, line in enumerate(lines, first):
        try:
            records[number] = json.loads(line)
        except (ValueError, RecursionError):
            if line.strip():
                records[number] = line.strip()
    yield from tabulator.batches(name, records, lambda number: WITH_DIGITS.decode(lines[number - first]))


def _says_it_all(batch: pa.RecordBatch, tabulator: Tabulator) -> bool:
    """Arrow keeps neither the digits of a number, nor whether a key is null or absent."""
    for key, values in zip(batch.schema.names, batch.columns, strict=True):
        base, is_float = tabulator.declared.get(folded(key)), values.type == pa.float64()
        if is_float and (base == "text" or (base == "integer" and tabulator.are_events)):
            return False
        if tabulator.are_events and not base and values.null_count:
            return False
    return _has_a_declared_value_in_each_row(batch, tabulator.declared)


def _has_a_declared_value_in_each_row(batch: pa.RecordBatch, declared: Collection[str]) -> bool:
    """If not, only the text can tell a key that is null from one that is absent."""
    columns = [batch.column(index) for index, key in enumerate(batch.schema.names) if folded(key) in declared]
    if not declared or any(not column.null_count for column in columns):
        return True
    return bool(columns) and not reduce(pc.or_, (column.is_valid() for column in columns)).false_count


def _by_arrow(block: bytes) -> pa.RecordBatch | None:
    """None for what Arrow would refuse or alter: mixed types, huge integers, deep nesting, a line with no object."""
    risky = rf"[:,\[]\s*-?\d{{19}}|(?m:^\s*[^{{\s])|([\[{{][^\]}}\n]*){{{MAX_DEPTH // 3}}}"
    lines = block.count(b"\n") + 1
    is_flat = b"[" not in block and block.count(b"{") == lines and block.startswith(b"{")
    if not is_flat and pc.match_substring_regex(pa.scalar(block, pa.large_binary()), risky).as_py():
        return None

    def read(part: bytes, schema: pa.Schema | None) -> pa.Table:
        options = pyarrow.json.ReadOptions(use_threads=len(part) > 2**20, block_size=2**20 + 2**10)
        return pyarrow.json.read_json(pa.BufferReader(part), options, pyarrow.json.ParseOptions(explicit_schema=schema))

    with suppress(pa.ArrowException):
        # Arrow takes text that looks like a time for one, unless it is told that it is text.
        start = read(block[: block.find(b"\n", 2**12) + 1 or None], None).schema
        texts = [(f.name, pa.string()) for f in start if pa.types.is_timestamp(f.type) or f.type == pa.string()]
        table = read(block, pa.schema(texts))
        rounded = any(column.type == pa.float64() and is_huge(column) for column in table.columns)
        guessed = any("timestamp" in str(kind) for kind in table.schema.types)
        if table.num_columns and table.num_rows == lines and not (rounded or guessed):
            return (
                table.select(list(dict.fromkeys([*start.names, *table.schema.names]))).combine_chunks().to_batches()[0]
            )
    return None


def _is_list_of_objects(value: Any) -> bool:
    """An empty list does not count: it could be the "errors" of an answer that has no data."""
    return isinstance(value, list) and len(value) > 0 and all(type(member) is dict for member in value)
