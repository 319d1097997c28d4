"""Takes the numbers and words out of cells like `31 Jan 2024 9:05`, by matching one cell of each form."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import bytes_of
from jvrunner.values.arrays import only
from jvrunner.values.forms import ANY_DIGIT, Forms

_ZERO = pa.scalar(ord("0"), pa.uint8())


class _Group(NamedTuple):
    start: int = 0
    """In bytes."""
    text: str = ""


class Fields:
    """The named groups of the first pattern that each whole cell matches in lower case. Null where none does.

    The patterns must take all digits alike.
    """

    def __init__(self, text: pa.Array, patterns: tuple[str, ...]) -> None:
        if not bytes_of(text).isascii():
            text = pc.utf8_lower(text)  # Which may change the number of bytes.
        self._forms = Forms(text, ANY_DIGIT)
        forms = self._forms.distinct.to_pylist()
        self._matches = [_match(patterns, form) for form in forms]
        self.matched = self._where([match is not None for match in self._matches])
        _, offsets, data = text.buffers()
        self._bytes = pa.Array.from_buffers(pa.uint8(), len(data or b""), [None, data])
        starts = pa.Array.from_buffers(pa.int32(), len(text), [None, offsets], offset=text.offset)
        self._starts = only(self.matched, starts)
        self._zeros = only(self.matched, pa.repeat(0, len(text)))

    def has(self, name: str) -> pa.Array:
        """False for a cell that does not match."""
        return self._where([match is not None and name in match for match in self._matches])

    def word(self, name: str, meanings: dict[str, int]) -> pa.Array:
        """What the text of the group stands for, or else 0."""
        meant = [meanings.get(group.text, 0) for group in self._groups(name)]
        return pc.add(self._zeros, self._spread(meant, pa.int64())) if any(meant) else self._zeros

    def number(self, name: str) -> pa.Array:
        """An absent group is 0."""
        return self._sum([(start, len(digits), len(digits)) for start, digits in self._groups(name)])

    def fraction(self, name: str, places: int) -> pa.Array:
        """The first `places` digits after a point, as a whole number."""
        return self._sum([(start, min(len(digits), places), places) for start, digits in self._groups(name)])

    def _sum(self, runs: list[tuple[int, int, int]]) -> pa.Array:
        """For each form: where its digits start, how many there are, and how many places they fill from the left."""
        total = self._zeros
        for index in range(max((count for _, count, _ in runs), default=0)):
            positions = [start + index if index < count else 0 for start, count, _ in runs]
            weights = [10 ** (places - 1 - index) if index < count else 0 for _, count, places in runs]
            characters = self._bytes.take(pc.add(self._starts, self._spread(positions, pa.int32())))
            total = pc.add(total, pc.multiply(pc.subtract(characters, _ZERO), self._spread(weights, pa.int64())))
        return total

    def _where(self, by_form: list[bool]) -> pa.Array:
        if not any(by_form):
            return pa.repeat(False, len(self._forms.text))
        return self._forms.spread(pa.array(by_form)).fill_null(False)

    def _groups(self, name: str) -> list[_Group]:
        """One for each form that matches."""
        return [match.get(name, _Group()) for match in self._matches if match]

    def _spread(self, values: list[int], kind: pa.DataType) -> pa.Array | pa.Scalar:
        """From those forms to their cells."""
        if len(set(values)) == 1:
            return pa.scalar(values[0], kind)
        each = iter(values)
        return self._forms.spread(pa.array([next(each) if match else 0 for match in self._matches], kind))


def _match(patterns: tuple[str, ...], form: str) -> dict[str, _Group] | None:
    form = form.lower()
    for pattern in patterns:
        if found := re.fullmatch(pattern, form, re.ASCII):
            texts = {name: text for name, text in found.groupdict().items() if text}
            return {name: _Group(len(form[: found.start(name)].encode()), text) for name, text in texts.items()}
    return None
