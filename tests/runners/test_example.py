"""The example that crosses JavaScript, Python and built-in processors."""

import shutil

import jvrunner
from project import ROOT
from runners.acts import PYTHON


def test_it_runs_offline(project):
    folder = project / "pipelines with spaces/rdf-connect"
    installed = shutil.ignore_patterns("node_modules", ".venv")
    shutil.copytree(ROOT / "pipelines/rdf-connect", folder, ignore=installed)
    (project / "node_modules").rename(folder / "node_modules")
    (folder / ".venv").symlink_to(PYTHON.parent.parent)
    jvrunner.run(folder / "pipeline.ttl")
    rows = project.sql("SELECT hour, celsius FROM readings", folder.parent / "out/readings.sqlite")
    assert (len(rows), rows[0], rows[12]) == (24, (0, 10.0), (12, 20.0))
