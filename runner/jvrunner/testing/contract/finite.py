"""What holds for every target."""

from pathlib import Path

from jvrunner import InvalidPipeline, RunFailed
from jvrunner.testing.contract.actors import Send
from jvrunner.testing.contract.subject import Subject, expect
from jvrunner.testing.contract.trial import Trial, expect_exit

_MANY = range(100, 2100)


class TargetContract(Subject):
    """For a target that takes no stream. `StreamContract` extends it."""

    def test_it_stores_each_row_once_and_says_how_many(self, tmp_path: Path) -> None:
        summary = self._trial(tmp_path, self._rows(1, 2), self._rows(3)).run()
        self._expect_stored(tmp_path, [1, 2, 3])
        expect(sum(written.count for written in summary.written), 3, "the rows that the summary has as written")

    def test_a_second_run_replaces_or_adds_as_stated(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        self._trial(tmp_path, self._rows(2)).run()
        self._expect_stored(tmp_path, [2] if self.replaces else [1, 2])

    def test_a_failure_midway_leaves_the_old_rows(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        _expect_failure(self._trial(tmp_path, *self._in_pieces(), Send(then="raise")))
        self._expect_stored(tmp_path, [1])

    def test_the_failure_of_another_target_leaves_the_old_rows(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        _expect_failure(self._trial(tmp_path, self._rows(2), fault="refuses to prepare"))
        self._expect_stored(tmp_path, [1])

    def test_a_kill_before_the_commit_leaves_the_old_rows_and_harms_no_later_run(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        self._trial(tmp_path, *self._in_pieces(), fault="kills before the commit").run_until_killed()
        self._expect_stored(tmp_path, [1])
        self._trial(tmp_path, self._rows(2)).run()
        self._expect_stored(tmp_path, [2] if self.replaces else [1, 2])

    def test_two_runs_at_once_do_not_mix_their_rows(self, tmp_path: Path) -> None:
        one, other = range(100), range(100, 200)
        runs = [self._trial(tmp_path, self._rows(*numbers)).start() for numbers in (one, other)]
        for run in runs:
            expect_exit(run, 0)
        winner = one if 0 in self.stored(tmp_path) else other
        self._expect_stored(tmp_path, winner if self.replaces else [*one, *other])

    def test_two_loaders_of_it_both_store_or_are_refused(self, tmp_path: Path) -> None:
        trial = Trial(tmp_path, self.imports, [self.loader] * 2, [self._rows(1)])
        try:
            summary = trial.run()
        except (InvalidPipeline, RunFailed):
            self._expect_stored(tmp_path, [])
        else:
            expect(sum(written.count for written in summary.written), 2, "the rows that the summary has as written")
            self._expect_stored(tmp_path, [1] if self.is_a_set else [1, 1])

    def test_a_stream_loses_no_acknowledged_row(self, tmp_path: Path) -> None:
        self._trial(tmp_path, self._rows(1)).run()
        trial = self._trial(tmp_path, self._rows(2), self._rows(3), stream=True)
        _expect_failure(trial)
        expect(any(trial.acknowledged), False, "whether a target that takes no stream has acknowledged one")
        self._expect_stored(tmp_path, [1])

    def _in_pieces(self) -> list[Send]:
        """So many that the loader has begun to stage before the last."""
        return [self._rows(*_MANY[start : start + 100]) for start in range(0, len(_MANY), 100)]


def _expect_failure(trial: Trial) -> None:
    __tracebackhide__ = True
    try:
        trial.run()
    except InvalidPipeline:
        return
    except RunFailed as failure:
        expect((failure.summary.written, failure.summary.unknown), ([], []), "what the failed run reports")
        return
    raise AssertionError("the run succeeded, but had to fail")
