"""A request on its way through the pipeline, and the answers that it can get."""

import asyncio
from dataclasses import dataclass, field

import pyarrow as pa

from jvrunner import Rejection
from jvrunner.web import Refusal
from jvrunner_processors.streams.outcome import Outcome
from jvrunner_processors.streams.receipts import Earlier, Receipt

RETRY = {"Retry-After": "1"}


@dataclass(eq=False)
class Delivery:
    name: str
    """The source that its rows name, which tells them from those of other requests."""
    receipt: Receipt | None
    batches: list[pa.RecordBatch] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    unreadable: Refusal | None = None
    """Why the body cannot be read. With a key it may still be a duplicate, from before the pipeline was edited."""
    maybe_stored: bool = False
    """Whether a target may have it by now, from this request or from an earlier one with its key."""
    failure: str | None = None
    """Why it has got 503."""
    is_counted: bool = False
    """Whether the runner counts its failure, as that of a transaction."""
    answer: dict[str, object] | Refusal | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def rows(self) -> int:
        return sum(map(len, self.batches)) + sum(len(rejection.rows) for rejection in self.rejections)

    def is_same_as(self, earlier: Earlier) -> bool:
        return self.receipt is not None and self.receipt.body == earlier.body

    def accept(self, outcome: Outcome, *, is_duplicate: bool = False) -> None:
        report = outcome.report(is_duplicate=is_duplicate)
        if outcome.accepted or not outcome.rejected:
            self._answer(report)
        elif outcome.is_stored:
            self._answer(Refusal(422, "every row was rejected somewhere, but a target has stored some", None, **report))
        else:
            self._answer(Refusal(422, "every row was rejected", None, **report))

    def repeat(self, earlier: Earlier) -> None:
        """Every target has a request with its key."""
        if not self.is_same_as(earlier):
            self.refuse(Refusal(422, "this Idempotency-Key has been used for another body; nothing was stored"))
        else:
            self.accept(earlier.outcome or Outcome.at_source(self.name, self.rows, self.rejections), is_duplicate=True)

    def refuse(self, refusal: Refusal) -> None:
        self._answer(refusal)

    def fail(self, reason: str) -> None:
        """Through no fault of the sender's."""
        if not self.maybe_stored:
            advice = "nothing was stored, so send it again" + (" with the same Idempotency-Key" if self.receipt else "")
        elif self.receipt:
            advice = "the rows may be stored, so send them again with the same Idempotency-Key"
        else:
            advice = "the rows may be stored, and without an Idempotency-Key another try could store them twice"
        if self.answer is None:
            self.failure = reason
        self._answer(Refusal(503, f"{reason}; {advice}", RETRY, maybe_stored=self.maybe_stored))

    def _answer(self, answer: dict[str, object] | Refusal) -> None:
        if self.answer is None:
            self.answer = answer
            self.answered.set()
