"""Groups cells by their form, in which digits are alike. A million amounts or timestamps have few forms.

How a value is spelled depends only on its form. So the rules look at one example of each, and the rest is arithmetic.
"""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of

__all__ = ["one_of_each_form"]

ZERO_OR_NOT = bytes.maketrans(b"23456789", b"11111111")
ANY_DIGIT = bytes.maketrans(b"123456789", b"000000000")


class Forms:
    def __init__(self, text: pa.Array, alike: bytes) -> None:
        """`alike` is a table that translates digits."""
        self.text = text
        encoded = translated(text, alike).dictionary_encode()
        self.distinct, self._groups = encoded.dictionary, encoded.indices

    @cached_property
    def examples(self) -> pa.Array:
        """The first cell of each form."""
        highest = pc.cumulative_max(self._groups.fill_null(-1))
        return self.text.take(pc.search_sorted(highest, pa.arange(0, len(self.distinct)).cast(highest.type)))

    def spread(self, by_form: pa.Array) -> pa.Array:
        """For each cell, the value of its form."""
        return by_form.take(self._groups)

    def respelled(self, examples: pa.Array, swaps: bytes, dropped: bytes) -> pa.Array | None:
        """All cells spelled like these `examples`, or null like them, if `bytes.translate` is all that it takes."""
        stripped = [each.translate(swaps, dropped) for each in self.examples.cast(pa.binary()).to_pylist()]
        wanted = examples.cast(pa.binary()).to_pylist()
        if any(spelled not in (None, each) for spelled, each in zip(wanted, stripped, strict=True)):
            return None
        lengths = self.spread(pa.array(map(len, stripped), pa.int32())).fill_null(0)
        ends = pc.cumulative_sum(pa.concat_arrays([pa.array([0], lengths.type), lengths]))
        data = bytes_of(self.text.drop_null()).translate(swaps, dropped)
        has_value = self.spread(examples.is_valid()).fill_null(False) if examples.null_count else self.text.is_valid()
        buffers = [has_value.buffers()[1], ends.buffers()[1], pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.string(), len(lengths), buffers)


def one_of_each_form(text: pa.Array) -> pa.Array:
    """All that a pattern needs to see, if it tells no digits apart but 0."""
    return Forms(text, ZERO_OR_NOT).examples


def translated(text: pa.Array, table: bytes) -> pa.Array:
    """Far quicker than Arrow's replacing, since no value changes its length."""
    validity, offsets, characters = text.buffers()
    buffers = [validity, offsets, pa.py_buffer(bytes(characters or b"").translate(table))]
    return pa.Array.from_buffers(pa.string(), len(text), buffers, offset=text.offset)
