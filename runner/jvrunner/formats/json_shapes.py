"""Tells the records that have only the keys and types of those before, so that a library can parse them.

Left to itself, DuckDB rounds numbers, takes text for times, and converts a value of another type. A pattern proves that
it has no occasion to, and so that it makes what a `Tabulator` would.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.formats.json_blocks import BLOCK_BYTES, Block
from jvrunner.formats.json_columns import DOUBTFUL_NUMBER, numbers_of
from jvrunner.formats.json_patterns import FRACTION, LONG_NUMBER, SHORT_NUMBER, Patterns
from jvrunner.formats.json_queries import has_sql_type
from jvrunner.formats.unifying import NO_KEY, CommonTypes, Place, holds_json, width_of
from jvrunner.rows import bytes_of, joined
from jvrunner.rows.json_texts import split_lines
from jvrunner.rows.strings import one_value

_MOST_CELLS = 3 * 2**22
"""For a block, where each object is taken to cost a cell in every column."""
_MOST_OTHERS = 1 / 3
"""Of a block. Beyond that, parting the lines and joining their rows costs more than it saves."""
_MOST_STATES = 4000
"""RE2 has memory for about so many. Beyond them it is very slow."""
_UNSAFE_FOR_ARROW = rf"[:,\[]\s*({DOUBTFUL_NUMBER}|-?NaN|-?Inf)"
_ONLY_NUMBERS = bytes(byte if byte in b"0123456789.eE+-" else ord(" ") for byte in range(256))


@dataclass(frozen=True)
class Shape:
    """A record fits if a `Tabulator` would find nothing in it that `types` does not hold exactly."""

    types: pa.StructType
    huge: frozenset[Place]
    """Where integers have been seen that a float would round."""
    mixed: frozenset[Place] = frozenset()
    """The columns of text that have had other values than strings."""

    @classmethod
    def of(cls, common: CommonTypes, mixed_keys: Iterable[str]) -> "Shape":
        mixed = frozenset((key,) for key in mixed_keys if common.types[key] == pa.string())
        return cls(pa.struct(common.types), frozenset(common.extremes), mixed)

    def split(self, blocks: list[Block]) -> list[tuple[Block, Block | pa.RecordBatch]]:
        """For each block, the lines that fit, and the others. If a pattern would be too large, those may be parsed."""
        if not self.types.num_fields or any(map(self._is_sparse, blocks)):
            return [(Block.empty(), block) for block in blocks]
        if (pattern := self._pattern(SHORT_NUMBER)) is None:
            return [(Block.empty(), self._parsed_by_arrow(block)) for block in blocks]
        texts = pa.array([block.lines for block in blocks], pa.binary())  # Each chunk would compile the pattern again.
        verdicts = _all_lines_match(texts, pattern).to_pylist()
        return [
            (block, Block.empty()) if all_fit else self._split_by_line(block, pattern)
            for block, all_fit in zip(blocks, verdicts, strict=True)
        ]

    def fits(self, block: Block) -> bool:
        """Whether all its lines do, where the nearest float will do for a fraction."""
        if self._is_sparse(block) or (pattern := self._pattern(LONG_NUMBER)) is None:
            return False
        return bool(_all_lines_match(one_value(block.lines), pattern).true_count)

    def can_parse(self, field: pa.Field) -> bool:
        return has_sql_type(field) and (field.name,) not in self.mixed

    def _pattern(self, number: str) -> str | None:
        """That of a line, unless it is too large."""
        pattern = Patterns(self.huge, self.mixed, number).record(self.types)
        return None if _length_of_keys(self.types) + len(pattern) // 6 > _MOST_STATES else pattern  # As measured.

    def _split_by_line(self, block: Block, pattern: str) -> tuple[Block, Block]:
        with_long_floats = Patterns(self.huge, self.mixed, LONG_NUMBER).record(self.types)
        if _all_lines_match(one_value(block.lines), with_long_floats).true_count and _has_long_floats(block.lines):
            return block, Block.empty()
        lines = split_lines(block.lines)
        is_other = _differ(lines, pattern)
        if _has_long_floats(bytes_of(others := lines.filter(is_other))):
            is_other = pc.replace_with_mask(is_other, is_other, _differ(others, with_long_floats))
        if not is_other.true_count:
            return block, Block.empty()
        if is_other.true_count > _MOST_OTHERS * block.count:
            return Block.empty(), block
        fitting, others = (
            Block(joined(lines.filter(each)), block.numbers.filter(each)) for each in (pc.invert(is_other), is_other)
        )
        return fitting, others

    def _parsed_by_arrow(self, block: Block) -> Block | pa.RecordBatch:
        """Or else the block. Arrow takes twice as long as DuckDB, but itself refuses other keys and types."""
        import pyarrow.json

        if holds_json(self.types) or NO_KEY in self.types.names or not block.is_tidy():
            return block
        if pc.match_substring_regex(one_value(block.lines), _UNSAFE_FOR_ARROW).true_count:
            return block
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.lines) + 1)
        parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema(self.types), unexpected_field_behavior="error")
        with suppress(pa.ArrowException):
            (batch,) = pyarrow.json.read_json(pa.BufferReader(block.lines), reading, parsing).to_batches()
            if batch.num_rows == block.count:
                return batch
        return block

    def _is_sparse(self, block: Block) -> bool:
        most_objects = _MOST_CELLS * max(len(block.lines) // BLOCK_BYTES, 1) // width_of(self.types)
        return len(block.lines) > 2 * most_objects and block.lines.count(b"{") > most_objects


def _all_lines_match(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, rf"^(?:{pattern}\n)*$")


def _differ(lines: pa.Array, pattern: str) -> pa.Array:
    return pc.invert(pc.match_substring_regex(lines.view(pa.binary()), f"^{pattern}$"))


def _has_long_floats(text: bytes) -> bool:
    """Whether there are long fractions, and floats hold them all. Those in strings count too, which does no harm."""
    words = pc.ascii_split_whitespace(pa.array([text.translate(_ONLY_NUMBERS)], pa.string())).values
    words = words.filter(pc.greater(pc.binary_length(words), len("0.") + 14))
    fractions = words.filter(pc.match_substring_regex(words, f"^{FRACTION}$"))
    return len(fractions) > 0 and numbers_of(fractions) is not None


def _length_of_keys(kind: pa.DataType) -> int:
    fields = [kind.field(index) for index in range(kind.num_fields)]
    return sum(len(field.name.encode()) + _length_of_keys(field.type) for field in fields)
