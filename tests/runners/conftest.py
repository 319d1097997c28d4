import shutil

import pytest

from project import ROOT, require
from runners.acts import PEERS, PYTHON


@pytest.fixture
def project(project):
    """One with RDF-Connect's runners installed, and the processors of the folder "actors"."""
    require((PEERS / "node_modules/@rdfc/js-runner").exists(), "npm's @rdfc/js-runner in $JVRUNNER_PEERS")
    require(PYTHON.exists(), "an environment with rdfc-runner in $JVRUNNER_PEERS/rdfc-python")
    shutil.copytree(ROOT / "tests/runners/actors", project.folder, dirs_exist_ok=True)
    (project / "node_modules").symlink_to(PEERS / "node_modules")
    return project
