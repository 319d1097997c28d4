"""What holds for a target that takes streams."""

from pathlib import Path

from jvrunner.testing.contract.actors import Fault, Send
from jvrunner.testing.contract.finite import TargetContract
from jvrunner.testing.contract.subject import expect
from jvrunner.testing.contract.trial import Trial


class StreamContract(TargetContract):
    """`loader` must add rows when it is behind a stream."""

    def test_a_stream_loses_no_acknowledged_row(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        summary = self._stream(tmp_path, self._rows(2), Send(), self._rows(3, 4)).run()
        expect(sum(written.count for written in summary.written), 3, "the rows that the summary has as written")
        self._stream(tmp_path).run()
        self._stream(tmp_path, self._rows(5, then="kill when acknowledged")).run_until_killed()
        self._expect_stored(tmp_path, [1, 2, 3, 4, 5])

    def test_a_receipt_stops_a_repeat_in_this_run_and_in_an_edited_one(self, tmp_path: Path) -> None:
        # A repeat with other rows shows whether it was skipped, in a set too.
        self._stream(tmp_path, self._rows(1, receipt="a"), self._rows(2, receipt="a"), self._rows(3)).run()
        again = self._stream(tmp_path, self._rows(4, receipt="a"), self._rows(5, receipt="b"))
        again.run()
        expect(again.acknowledged, [True, True], "the answers")
        self._expect_stored(tmp_path, [1, 3, 5])

    def test_a_receipt_keeps_its_note_whatever_their_letters(self, tmp_path: Path) -> None:
        key, note = "a'\"\\ %s ü", '{"reason": "it\'s\\n\tnaïve"}\n'
        self._stream(tmp_path, self._rows(1, receipt=key, note=note)).run()
        again = self._stream(tmp_path, self._rows(2, receipt=key), self._rows(3, receipt="b"), Send(recalls=True))
        again.run()
        expect(again.answers[0].earlier_notes, {key: note}, "the notes")
        expect(again.answers[2].recalled, [{key: note, "b": ""}], "all receipts")

    def test_a_transaction_with_no_rows_stores_its_receipt(self, tmp_path: Path) -> None:
        self._stream(tmp_path, Send(receipt="a"), self._rows(1), Send(receipt="b"), self._rows(receipt="c")).run()
        self._stream(tmp_path, *(self._rows(2, receipt=key) for key in "abc")).run()
        self._expect_stored(tmp_path, [1])

    def test_a_transaction_that_its_source_aborts_leaves_no_row_and_no_receipt(self, tmp_path: Path) -> None:
        trial = self._stream(tmp_path, self._rows(1, receipt="a", then="raise"), self._rows(2, receipt="a"))
        trial.run()
        expect(trial.acknowledged, [False, True], "the answers")
        self._expect_stored(tmp_path, [2])

    def test_a_transaction_that_another_target_fails_leaves_no_row_and_no_receipt(self, tmp_path: Path) -> None:
        steps = self._rows(1, receipt="a"), self._rows(2, receipt="a"), self._rows(3)
        trial = self._stream(tmp_path, *steps, fault="refuses to prepare")
        trial.run()
        expect(trial.acknowledged, [False, True, True], "the answers")
        self._expect_stored(tmp_path, [2, 3])

    def test_a_kill_before_the_commit_lets_the_repeat_in(self, tmp_path: Path) -> None:
        self._stream(tmp_path, self._rows(1, receipt="a"), fault="kills before the commit").run_until_killed()
        self._stream(tmp_path, self._rows(2, receipt="a")).run()
        self._expect_stored(tmp_path, [2])

    def test_a_kill_after_the_commit_keeps_the_repeat_out(self, tmp_path: Path) -> None:
        self._stream(tmp_path, self._rows(1, receipt="a"), fault="kills after the commit").run_until_killed()
        self._stream(tmp_path, self._rows(2, receipt="a")).run()
        self._expect_stored(tmp_path, [1])

    def _stream(self, folder: Path, *steps: Send, fault: Fault | None = None) -> Trial:
        return self._trial(folder, *steps, stream=True, fault=fault)
