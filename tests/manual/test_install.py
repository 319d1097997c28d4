import subprocess
import sys
import zipfile

from project import ROOT


def test_the_wheel_has_every_file_of_the_three_packages(project):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project.folder], cwd=ROOT, check=True
    )
    packed = set(zipfile.ZipFile(next(project.folder.glob("*.whl"))).namelist())
    for folder in ("runner", "processors", "shapes"):
        files = [path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts]
        assert {str(path.relative_to(ROOT / folder)) for path in files} <= packed
