"""The runners' processes: what they print, who can reach them, and that they end with the run."""

import signal
import stat
from pathlib import Path

import pytest

from project import chain, eventually, is_alive
from runners.acts import LANGUAGES, PYTHON, act, runners


def test_what_they_say_joins_our_output_without_secrets(project):
    secret = 'ex:text [ jvm:parameter "WORD" ; jvm:secret true ]'
    steps = f"""<js> a {act("js", "talk", secret)} ; jvm:host "other" . <py> a {act("py", "talk", secret)} ."""
    project.pipeline(runners(f"PYTHONPATH=. {PYTHON} -m rdfc_runner") + steps)
    done = project.cli("pipeline.ttl", "-e", "WORD=hunter22")
    assert done.returncode == 0, done.stderr
    assert done.stdout == "prints ***\n" * 2
    assert [done.stderr.count(f"{words} ***") for words in ("informs of", "has handled", "complains of")] == [2, 2, 2]
    assert "js: informs of" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_run(project, monkeypatch, stop):
    # The shell stays, so that the runner is a grandchild.
    python = f'run() {{ {PYTHON} -m rdfc_runner "$@"; exit; }}; run'
    steps = "".join(chain(act(language, "linger"), "jvm:Discard") for language in LANGUAGES)
    process = project.start(project.pipeline(runners(python) + steps))
    files = [project / "pids", project / "more-pids"]
    eventually(lambda: all(file.exists() and file.read_text() for file in files))
    pids = [pid for file in files for pid in file.read_text().split()]
    address = Path(f"/proc/{pids[0]}/cmdline").read_text().split("\0")[-3]
    folder = Path(address.removeprefix("unix:")).parent
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    process.send_signal(stop)
    assert process.wait() != 0
    eventually(lambda: not any(map(is_alive, pids)))
