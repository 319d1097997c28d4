"""Copies of a processor that share its input."""

from pathlib import Path

import jvrunner
from probes import script
from project import chain


def test_a_plugin_that_loads_cannot_have_replicas(project):
    async def load(self):
        self.enlist(jvrunner.StagedFile, Path("out"))

    assert "overwrite each other" in project.failure(chain("jvm:Range ; jvm:end 3", script(load, "jvm:replicas 2")))
