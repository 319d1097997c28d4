"""What holds for a target that cannot hold every value, or that can be away."""

import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from jvrunner.testing.contract.actors import Send
from jvrunner.testing.contract.subject import Subject, expect
from jvrunner.testing.contract.trial import Trial, expect_exit

_PATIENCE_SECONDS = 60


class RejectionContract(Subject):
    """For a target that takes streams, and cannot hold every value."""

    def with_one_unfit_row(self, number: int) -> list[Any]:
        """Messages for the row `number`, and for one more that the target cannot hold once it has the row 1."""
        raise NotImplementedError

    def test_a_row_that_does_not_fit_is_rejected_and_the_sender_hears(self, tmp_path: Path) -> None:
        trial = self._trial(tmp_path, self._rows(1), Send(self.with_one_unfit_row(2)), self._rows(3), stream=True)
        summary = trial.run()
        expect([answer.rejected for answer in trial.answers], [0, 1, 0], "the rejected rows of each transaction")
        expect(sum(written.count for written in summary.written), 3, "the rows that the summary has as written")
        self._expect_stored(tmp_path, [1, 2, 3])


class OutageContract(Subject):
    """For a target that takes streams, and can be away."""

    def away(self, folder: Path) -> AbstractContextManager[object]:
        """Within the block the target is stopped, locked or out of reach."""
        raise NotImplementedError

    def test_an_outage_costs_only_the_transactions_that_meet_it(self, tmp_path: Path) -> None:
        gone, back = tmp_path / "gone", tmp_path / "back"
        steps = self._rows(1), self._rows(2, receipt="a", wait_for=gone), self._rows(3, receipt="a", wait_for=back)
        trial = self._trial(tmp_path, *steps, stream=True)
        with trial.start() as process:
            try:
                _wait_for_answers(trial, 1)
                with self.away(tmp_path):
                    gone.touch()
                    _wait_for_answers(trial, 2)
            except BaseException:
                process.kill()
                raise
            back.touch()
            expect_exit(process, 0)
        answers = [(answer.acknowledged, answer.unavailable) for answer in trial.answers]
        expect(answers, [(True, False), (False, True), (True, False)], "which were acknowledged, and met an outage")
        self._expect_stored(tmp_path, [1, 3])


def _wait_for_answers(trial: Trial, count: int) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while len(trial.answers) < count:
        if time.monotonic() > deadline:
            raise AssertionError(f"transaction {count} got no answer within {_PATIENCE_SECONDS} seconds")
        time.sleep(0.01)
