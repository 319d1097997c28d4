"""Finds whether the numbers of a column have digits that a float would lose, and the numeric that keeps them."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows import as_text
from jvrunner.schema import Base, Numeric
from jvrunner.values.arrays import matching, only
from jvrunner.values.cells import CellReader, Spelling
from jvrunner.values.forms import one_of_each_form

_WIDEST = Numeric(76, 38)
# Every number of 15 digits comes back from a float as it was.
_LONG_OR_SCALED = r"(?:\D*\d){16}.*|.*\d[eE].*"


@dataclass
class Digits:
    _is_lossy: bool = False
    _fits: bool = True
    _whole: int = 0
    _scale: int = 0

    @property
    def base(self) -> Base | Numeric:
        if not (self._is_lossy and self._fits and self._whole + self._scale <= _WIDEST.precision):
            return Base.DECIMAL
        is_usual = self._whole + self._scale <= Numeric.precision
        return Numeric(Numeric.precision if is_usual else _WIDEST.precision, self._scale)

    def see(self, cells: pa.Array, floats: pa.Array) -> None:
        """`floats` is what the cells were read as."""
        largest = pc.max(pc.abs(floats)).as_py() or 0
        self._whole = max(self._whole, len(str(int(largest))))
        examples = one_of_each_form(cells)
        # A mark that comes once may be the decimal mark. Taking it for that at worst adds zeros.
        self._see_scale(examples, r"^(?:[^.]*\.|[^,]*,)(?P<digits>\d+)\D*$")
        if not matching(examples, _LONG_OR_SCALED).true_count:
            return
        suspects = pc.and_(matching(cells, _LONG_OR_SCALED), floats.is_valid())
        if suspects.true_count:
            exact, kept = (_exactly(only(suspects, each)) for each in (cells, floats))
            self._fits &= exact.is_valid().true_count == suspects.true_count
            self._is_lossy |= pc.not_equal(exact, kept).true_count > 0
            self._see_scale(as_text(exact), r"\.(?P<digits>\d*[1-9])0*$")

    def _see_scale(self, text: pa.Array, pattern: str) -> None:
        digits = pc.struct_field(pc.extract_regex(text, pattern), "digits")
        self._scale = max(self._scale, pc.max(pc.binary_length(digits)).as_py() or 0)


def _exactly(values: pa.Array) -> pa.Array:
    return CellReader(_WIDEST, "", Spelling(rejects_ambiguous=True)).read(values)[0]
