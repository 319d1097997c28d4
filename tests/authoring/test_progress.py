"""What a terminal shows while a run goes."""

import os
import pty
import subprocess

from probes import script, send_one_and_wait
from project import chain


def test_a_terminal_shows_progress(project):
    project.pipeline(chain(script(send_one_and_wait), "probe:Collect"))
    ours, theirs = pty.openpty()
    project.start("pipeline.ttl", stderr=theirs, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    while b"running for" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert b"waiting for input" in shown and b"1 message" in shown
