"""What the contract has to be told of a target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jvrunner.loading import File
from jvrunner.testing.contract.actors import Fault, Send
from jvrunner.testing.contract.trial import Trial


class Subject:
    imports: File | None = None
    """The Turtle file that declares the loader, unless it is installed."""
    loader: str
    """Like '[ a ex:LinesLoader ; ex:file "out.txt" ]'. A relative path is in the test's folder."""
    replaces = True
    """Whether a finite run replaces what the one before has stored."""
    is_a_set = False
    """Whether it holds equal rows only once, as a graph does."""

    def messages(self, numbers: Sequence[int]) -> list[Any]:
        """What to send for rows with these numbers. By default a table with the column "n"."""
        import pyarrow as pa

        return [pa.record_batch({"n": pa.array(numbers, pa.int64())})]

    def stored(self, folder: Path) -> Iterable[int]:
        """The number of each stored row, read without jvrunner. There are none if the target does not exist."""
        raise NotImplementedError

    def _trial(self, folder: Path, *steps: Send, stream: bool = False, fault: Fault | None = None) -> Trial:
        return Trial(folder, self.imports, [self.loader], steps, stream=stream, fault=fault)

    def _rows(self, *numbers: int, **options: Any) -> Send:
        return Send(self.messages(numbers), **options)

    def _expect_stored(self, folder: Path, numbers: Iterable[int]) -> None:
        __tracebackhide__ = True
        stored, expected = Counter(self.stored(folder)), Counter(numbers)
        if stored != expected:
            lacking, surplus = sorted((expected - stored).elements()), sorted((stored - expected).elements())
            raise AssertionError(f"the target lacks the rows {lacking[:10]}, and should not have {surplus[:10]}")


def expect(found: object, expected: object, subject: str) -> None:
    """pytest explains a failed `assert` only in the files that it collects."""
    __tracebackhide__ = True
    if found != expected:
        raise AssertionError(f"{subject}: expected {expected!r}, but got {found!r}")
