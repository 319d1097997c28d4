"""Tells the records that have only the keys and types of those before, and lets DuckDB parse them.

Left to itself, DuckDB rounds numbers, takes text for times, and converts a value of another type. A pattern proves that
it has no occasion to, and so that it makes what a `Tabulator` would.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.formats.json_blocks import Block
from jvrunner.formats.json_columns import numbers_of
from jvrunner.formats.json_types import JSON, width_of
from jvrunner.formats.unifying import CommonTypes, Place
from jvrunner.rows import as_type, bytes_of, joined
from jvrunner.rows.json_texts import split_lines

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SQL_TYPES = {pa.int64(): "BIGINT", pa.float64(): "DOUBLE", pa.string(): "VARCHAR"}
_QUERY = "FROM read_ndjson($file, columns = $columns, hive_partitioning = false)"
_MOST_CELLS = 2**23
"""For a block, where each object is taken to cost a cell in every column."""
_MOST_OTHERS = 1 / 3
"""Of a block. Beyond that, parting the lines and joining their rows costs more than it saves."""
_LONGEST_PATTERN = 2**15
_LEVELS_OF_JSON = 2
_SPACE = r"[ \t\r]*"
_HEX = "[0-9a-fA-F]"
_NO_SURROGATE = f"[0-9a-cefA-CEF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}"
_SURROGATE_PAIR = rf"[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_STRING = rf'"(?:[^"\\\x00-\x1f]|\\(?:["\\/bfnrt]|u(?:{_NO_SURROGATE}|{_SURROGATE_PAIR})))*"'
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?"
_SMALL_INTEGER = r"0|-?(?:[1-9]\d{0,14}|[1-8]\d{15})"
_HUGE_INTEGER = r"0|-?(?:[1-9]\d{0,17}|[1-8]\d{18})"
_FRACTIONS = "|".join(rf"[1-9]\d{{{whole - 1}}}\.\d{{1,{15 - whole}}}" for whole in range(1, 15))
_SHORT_NUMBER = rf"0|-?(?:[1-9]\d{{0,14}}|0\.\d{{1,14}}|{_FRACTIONS})(?:[eE][+-]?\d\d?)?"
"""A float holds any 15 digits."""
_FRACTION = r"-?(?:0|[1-9]\d*)\.\d+(?:[eE][+-]?\d\d?)?"
_LONG_NUMBER = f"{_SHORT_NUMBER}|{_FRACTION}"
_ONLY_NUMBERS = bytes(byte if byte in b"0123456789.eE+-" else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class Shape:
    """A record fits if a `Tabulator` would find nothing in it that `types` does not hold exactly."""

    types: pa.StructType
    huge: frozenset[Place]
    """Where integers have been seen that a float would round."""

    @classmethod
    def of(cls, common: CommonTypes) -> "Shape":
        return cls(pa.struct(common.types), frozenset(common.extremes))

    def split(self, blocks: list[Block]) -> list[tuple[Block, Block]]:
        """For each block, the lines that fit, and the others."""
        pattern = _Patterns(self.huge, _SHORT_NUMBER).record(self.types)
        if not self.types.num_fields or len(pattern) > _LONGEST_PATTERN or any(map(self._is_sparse, blocks)):
            return [(Block.empty(), block) for block in blocks]
        texts = pa.chunked_array([_one_value(block.lines) for block in blocks])
        verdicts = pc.match_substring_regex(texts, rf"^(?:{pattern}\n)*$").to_pylist()
        return [
            (block, Block.empty()) if all_fit else self._split_by_line(block, pattern)
            for block, all_fit in zip(blocks, verdicts, strict=True)
        ]

    def parse(self, database: "DuckDBPyConnection", file: Path) -> dict[str, pa.Array] | None:
        """The columns of these records, which must fit, less those that hold JSON or that DuckDB has no type for.

        None if DuckDB refuses what the pattern cannot see: a key that comes twice, or a bracket in place of a comma.
        """
        import duckdb

        fields = [field for field in self.types if _is_plain(field.type)]
        columns = {field.name: _sql_type(field.type) for field in fields}
        try:
            with database.cursor() as cursor:
                query = cursor.sql(_QUERY, params={"file": str(file), "columns": columns})
                (batch,) = query.to_arrow_table().combine_chunks().to_batches()
        except duckdb.Error:
            return None
        return {field.name: _as_known(values, field.type) for field, values in zip(fields, batch.columns, strict=True)}

    def _split_by_line(self, block: Block, pattern: str) -> tuple[Block, Block]:
        lines = split_lines(block.lines)
        is_other = _differ(lines, pattern)
        if _has_long_floats(others := lines.filter(is_other)):
            pattern = _Patterns(self.huge, _LONG_NUMBER).record(self.types)
            is_other = pc.replace_with_mask(is_other, is_other, _differ(others, pattern))
        if not is_other.true_count:
            return block, Block.empty()
        if is_other.true_count > _MOST_OTHERS * block.count:
            return Block.empty(), block
        fitting, others = (
            Block(joined(lines.filter(each)), block.numbers.filter(each)) for each in (pc.invert(is_other), is_other)
        )
        return fitting, others

    def _is_sparse(self, block: Block) -> bool:
        most_objects = _MOST_CELLS // width_of(self.types)
        return len(block.lines) > 2 * most_objects and block.lines.count(b"{") > most_objects


def _one_value(data: bytes) -> pa.Array:
    """Without a copy."""
    offsets = pa.array([0, len(data)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])


def _differ(lines: pa.Array, pattern: str) -> pa.Array:
    return pc.invert(pc.match_substring_regex(lines.view(pa.binary()), f"^{pattern}$"))


def _has_long_floats(lines: pa.Array) -> bool:
    """Whether there are long fractions, and floats hold them all. Those in strings count too, which does no harm."""
    words = pc.ascii_split_whitespace(pa.array([bytes_of(lines).translate(_ONLY_NUMBERS)], pa.string())).values
    words = words.filter(pc.greater(pc.binary_length(words), len("0.") + 14))
    fractions = words.filter(pc.match_substring_regex(words, f"^{_FRACTION}$"))
    return len(fractions) > 0 and numbers_of(fractions) is not None


def _is_plain(kind: pa.DataType) -> bool:
    return kind not in (JSON, pa.struct([])) and all(_is_plain(kind.field(n).type) for n in range(kind.num_fields))


def _as_known(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """DuckDB has its own name for the members of a list, and no type for nulls."""
    return as_type(values, kind).view(kind)


def _sql_type(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{_sql_type(kind.value_type)}[]"
    if pa.types.is_struct(kind):
        fields = ('"{}" {}'.format(field.name.replace('"', '""'), _sql_type(field.type)) for field in kind)
        return f"STRUCT({', '.join(fields)})"
    return _SQL_TYPES.get(kind, "BOOLEAN")


@dataclass
class _Patterns:
    """In the syntax of RE2, for bytes."""

    huge: Collection[Place]
    number: str

    def record(self, types: pa.StructType) -> str:
        return _SPACE + self._object(types, ()) + _SPACE

    def _object(self, kind: pa.StructType, place: Place) -> str:
        keys = defaultdict(list)
        for field in kind:
            keys[self._value(field.type, (*place, field.name))].append(field.name)
        members = "|".join(f"(?:{_spellings(names)}){_SPACE}:{_SPACE}{value}" for value, names in keys.items())
        return _enclosed(r"\{", members, r"\}") if members else rf"\{{{_SPACE}\}}"

    def _value(self, kind: pa.DataType, place: Place) -> str:
        if pa.types.is_struct(kind):
            pattern = self._object(kind, place)
        elif pa.types.is_list(kind):
            pattern = _enclosed(r"\[", self._value(kind.value_type, place), r"\]")
        elif kind == pa.int64():
            pattern = _HUGE_INTEGER if place in self.huge else _SMALL_INTEGER
        elif kind == JSON:
            pattern = _anything(_LEVELS_OF_JSON)
        else:
            pattern = {pa.string(): _STRING, pa.float64(): self.number, pa.bool_(): "true|false"}.get(kind, "null")
        return f"(?:{pattern}|null)"


def _anything(levels: int) -> str:
    scalar = f"{_STRING}|{_NUMBER}|true|false|null"
    if not levels:
        return scalar
    inner = _anything(levels - 1)
    member = f"{_STRING}{_SPACE}:{_SPACE}(?:{inner})"
    return "|".join([scalar, _enclosed(r"\{", member, r"\}"), _enclosed(r"\[", inner, r"\]")])


def _enclosed(opening: str, member: str, closing: str) -> str:
    """To tell the first member from the others would double the pattern at each level."""
    return f"(?:{opening}{_SPACE}|(?:[{opening},]{_SPACE}(?:{member}){_SPACE})+){closing}"


def _spellings(keys: Iterable[str]) -> str:
    texts = dict.fromkeys(json.dumps(key, ensure_ascii=is_ascii) for key in keys for is_ascii in (False, True))
    return "|".join(map(re.escape, texts))
