"""Writes and runs the pipelines in which a loader is tried."""

import pickle
import signal
import subprocess
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path

from jvrunner import Summary, api
from jvrunner.loading import File
from jvrunner.testing.contract.actors import Answer, Fault, Send, answers_to
from jvrunner.testing.preamble import preamble

ACTORS = Path(__file__).with_name("actors.ttl")
PATIENCE_SECONDS = 100


class Trial:
    """One run. Each has a file and a source of another name, as if the pipeline had been edited since the last."""

    def __init__(
        self,
        folder: Path,
        imports: File | None,
        loaders: Sequence[str],
        steps: Sequence[Send],
        *,
        stream: bool = False,
        fault: Fault | None = None,
    ) -> None:
        name = uuid.uuid4().hex
        self._folder, self._file, self._script = folder, folder / f"{name}.ttl", folder / f"{name}.script"
        self._script.write_bytes(pickle.dumps(steps))
        consumers = list(loaders)
        if fault:
            # Targets commit in the order in which their loaders are written.
            position = 0 if fault == "kills before the commit" else len(consumers)
            consumers.insert(position, f'[ a contract:FaultInjector ; contract:fault "{fault}" ]')
        kind = "Stream" if stream else "Source"
        lines = [
            preamble([ACTORS, imports] if imports else [ACTORS]),
            f'<{name}> a contract:{kind} ; contract:script "{self._script.name}" .',
            *(f"[] a jvm:Pipeline ; jvm:chain ( <{name}> {consumer} ) ." for consumer in consumers),
        ]
        self._file.write_text("\n".join(lines), encoding="utf-8")

    @property
    def answers(self) -> list[Answer]:
        return answers_to(self._script)

    @property
    def acknowledged(self) -> list[bool]:
        return [answer.acknowledged for answer in self.answers]

    def run(self) -> Summary:
        return api.run(self._file, rejects=self._folder / "rejected")

    def start(self) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", "jvrunner", "run", self._file.name]
        return subprocess.Popen(command, cwd=self._folder, stderr=subprocess.PIPE, text=True)

    def run_until_killed(self) -> None:
        expect_exit(self.start(), -signal.SIGKILL)


def expect_exit(process: subprocess.Popen[str], code: int) -> None:
    try:
        said = process.communicate(timeout=PATIENCE_SECONDS)[1]
    finally:
        process.kill()
    if process.returncode != code:
        raise AssertionError(f"the run ended with code {process.returncode} instead of {code}:\n{said}")
