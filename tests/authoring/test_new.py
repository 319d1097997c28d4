"""`jvrunner new`."""

import subprocess
import sys


def test_new_makes_a_plugin_that_runs_and_passes_its_tests(project):
    assert project.cli("new", "word-count").returncode == 0
    assert project.cli("word-count/pipeline.ttl").stdout.split() == ["0", "10", "20", "30", "40"]
    assert project.cli("test", "word-count").stdout.endswith("2 passed, 0 failed\n")
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project / "word-count").returncode == 0
    assert project.cli("new", "word-count").returncode == 2
