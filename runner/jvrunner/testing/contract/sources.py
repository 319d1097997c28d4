"""The contract of a source that keeps state. It runs against two targets that keep state and can kill the run."""

import asyncio
import signal
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jvrunner import RunFailed, Summary, api
from jvrunner.loading import File, Options, load, place
from jvrunner.running import coordinated
from jvrunner.testing.contract.archive import Mishap, archived
from jvrunner.testing.contract.subject import expect
from jvrunner.testing.contract.trial import ACTORS, PATIENCE_SECONDS, expect_exit
from jvrunner.testing.preamble import preamble

_TARGETS = ("first", "second")


class SourceContract:
    imports: File | None = None
    """The Turtle file that declares the source, unless it is installed."""
    source: str
    """Like '[ a ex:Tail ; ex:log "app.log" ]'. A relative path is in the test's folder."""
    repeats = True
    """Whether it takes `jvm:every`."""

    def add(self, folder: Path, numbers: Sequence[int]) -> None:
        """Give the source new rows with these numbers, which only grow. The first call also makes what it reads."""
        raise NotImplementedError

    def number(self, row: Mapping[str, Any]) -> int:
        """Of a row or message that the source has sent, as JSON would have it. By default its column "n"."""
        return int(row["n"])

    def test_each_run_sends_only_what_is_new(self, tmp_path: Path) -> None:
        for numbers in ([1, 2, 3], [4]):
            self.add(tmp_path, numbers)
            expect(self._sent(self._run(tmp_path)), len(numbers), "the rows sent")
        expect(self._run(tmp_path).written, [], "what a run with nothing new wrote")
        self._expect_stored(tmp_path, range(1, 5))

    def test_a_failed_run_skips_nothing(self, tmp_path: Path) -> None:
        self._begin(tmp_path)
        with suppress(RunFailed):
            self._run(tmp_path, "refuses to prepare")
        self._expect_stored(tmp_path, [1, 2])
        self._finish(tmp_path)

    def test_a_kill_between_two_commits_loses_and_doubles_nothing(self, tmp_path: Path) -> None:
        self._begin(tmp_path)
        self._kill(tmp_path, "kills before its commit")
        self._expect_stored(tmp_path, [1, 2, 3, 4], ["first"])
        self._expect_stored(tmp_path, [1, 2], ["second"])
        self._finish(tmp_path)

    def test_a_kill_after_the_commits_doubles_nothing(self, tmp_path: Path) -> None:
        self._begin(tmp_path)
        self._kill(tmp_path, "kills after its commit")
        self._finish(tmp_path)

    def test_a_target_that_was_deleted_is_filled_again(self, tmp_path: Path) -> None:
        self._begin(tmp_path)
        (tmp_path / "first.archive").unlink()
        self._finish(tmp_path)

    def test_a_full_refresh_sends_everything(self, tmp_path: Path) -> None:
        self._begin(tmp_path)
        expect(self._sent(self._run(tmp_path, full_refresh=True)), 4, "the rows sent")
        self._finish(tmp_path)

    def test_an_endless_run_shares_its_state_with_finite_ones(self, tmp_path: Path) -> None:
        if not self.repeats:
            return
        self._begin(tmp_path)
        (tmp_path / "second.archive").unlink()
        asyncio.run(self._repeat(tmp_path))
        self._run(tmp_path)
        self._expect_stored(tmp_path, range(1, 6))

    async def _repeat(self, folder: Path) -> None:
        async def wait_for(count: int) -> None:
            while not run.done() and any(len(archived(folder, name)) < count for name in _TARGETS):  # noqa: ASYNC110
                await asyncio.sleep(0.01)

        options = Options(rejects=folder / "rejected")
        plan = place(load(self._pipeline(folder, more='<source> jvm:every "20ms" .'), options), options)
        async with asyncio.timeout(PATIENCE_SECONDS), coordinated(plan, options) as coordinator:
            run = asyncio.create_task(coordinator.run())
            await wait_for(4)
            await asyncio.to_thread(self.add, folder, [5])
            await wait_for(5)
            coordinator.drain()
            await run

    def _begin(self, folder: Path) -> None:
        """Two rows are stored, and two more wait."""
        self.add(folder, [1, 2])
        self._run(folder)
        self.add(folder, [3, 4])

    def _finish(self, folder: Path) -> None:
        self.add(folder, [5])
        self._run(folder)
        self._expect_stored(folder, range(1, 6))

    def _run(self, folder: Path, mishap: Mishap | None = None, *, full_refresh: bool = False) -> Summary:
        return api.run(self._pipeline(folder, mishap), rejects=folder / "rejected", full_refresh=full_refresh)

    def _kill(self, folder: Path, mishap: Mishap) -> None:
        command = [sys.executable, "-m", "jvrunner", "run", str(self._pipeline(folder, mishap))]
        expect_exit(subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True), -signal.SIGKILL)

    def _pipeline(self, folder: Path, mishap: Mishap | None = None, more: str = "") -> Path:
        """Targets commit in the order in which their loaders are written."""
        properties = self.source.strip().removeprefix("[").removesuffix("]")
        lines = [preamble([ACTORS, self.imports] if self.imports else [ACTORS]), f"<source> {properties} .", more]
        for name in _TARGETS:
            fault = f'; contract:fault "{mishap}"' if mishap and name == _TARGETS[-1] else ""
            archiver = f'[ a contract:Archiver ; contract:file "{name}.archive" {fault} ]'
            lines.append(f"[] a jvm:Pipeline ; jvm:chain ( <source> {archiver} ) .")
        file = folder / "contract.ttl"
        file.write_text("\n".join(lines), encoding="utf-8")
        return file

    def _sent(self, summary: Summary) -> int:
        return summary.processors["source"].sent

    def _expect_stored(self, folder: Path, numbers: Iterable[int], targets: Sequence[str] = _TARGETS) -> None:
        __tracebackhide__ = True
        for name in targets:
            expect(sorted(map(self.number, archived(folder, name))), list(numbers), f"the rows of the {name} target")
