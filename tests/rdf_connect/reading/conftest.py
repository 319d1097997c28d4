import json
import shutil
from pathlib import Path

import pytest

from jvrunner.loading import Options, load

# One line, so that a pipeline's own first line is line 1.
START = (
    "@prefix rdfc: <https://w3id.org/rdf-connect#> . @prefix rdfl: <https://w3id.org/rdf-lens/ontology#> . "
    "<> owl:imports <node_modules/package/index.ttl> . "
)


class Reading:
    """Reads pipelines that import package.ttl."""

    def __init__(self, project):
        self.project = project
        (project / "node_modules/package").mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("package.ttl"), project / "node_modules/package/index.ttl")
        for name in ("send", "echo", "split", "join", "fetch"):
            (project / f"node_modules/package/{name}.js").touch()

    def write(self, turtle):
        return self.project.pipeline(START + turtle)

    def faults(self, turtle, **options):
        return [str(fault).splitlines()[0] for fault in self.project.faults(START + turtle, **options)]

    def load(self, turtle, **parameters):
        return load(self.write(turtle), Options(parameters))

    def instance(self, turtle, name="it", **parameters):
        return self.load(turtle, **parameters).steps[name].arguments["instance"]

    def arguments(self, turtle, **parameters):
        """Those of <it>, without the keys of JSON-LD that have no bearing on a value."""
        return json.loads(self.instance(turtle, **parameters).arguments, object_hook=_plain)

    @staticmethod
    def channels(pipeline):
        return sorted((each.producer, each.writer, each.consumer, each.reader) for each in pipeline.channels)


def _plain(members):
    return {name: value for name, value in members.items() if name not in ("@id", "@type", "@context")}


@pytest.fixture
def reading(project):
    return Reading(project)
