"""Installs a folder as a package of processors, the way pip leaves one."""

import os
import shutil

from project import ROOT

PAINT = "@prefix paint: <https://example.org/paint#> . "


def install(project, monkeypatch, name):
    """The package's folder, to be filled. This process and those that it starts find it."""
    project.write(f"site/{name}/__init__.py", "")
    project.write(f"site/{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    project.write(f"site/{name}-1.dist-info/entry_points.txt", f"[jvrunner.processors]\n{name} = {name}\n")
    monkeypatch.setenv("PYTHONPATH", str(project / "site"), prepend=os.pathsep if "PYTHONPATH" in os.environ else None)
    monkeypatch.syspath_prepend(project / "site")
    return project / "site" / name


def copy_paints(folder):
    shutil.copytree(ROOT / "tests/plugins/paints", folder, ignore=shutil.ignore_patterns("__pycache__"))
    return folder
