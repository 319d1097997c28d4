"""Takes a file through every stage before the plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rdflib import Graph

from jvrunner.diagnostics import Diagnostic, InvalidPipeline
from jvrunner.graph import describe
from jvrunner.graph.description import Description
from jvrunner.graph.imports import Fetch
from jvrunner.graph.rdflib_settings import rdflib_settings
from jvrunner.pipeline import Pipeline
from jvrunner.pipeline.build import build_pipeline
from jvrunner.planning import placement_faults
from jvrunner.validation import validate_graph
from jvrunner.validation.report import turtle_report


@dataclass
class Checked:
    description: Description
    built: Pipeline | None = None
    shacl: Graph = field(default_factory=Graph)
    from_shacl: list[Diagnostic] = field(default_factory=list)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self.description.findings()

    @property
    def valid(self) -> bool:
        return all(found.severity == "warning" for found in self.description.diagnostics)

    def pipeline(self) -> Pipeline:
        if not (self.valid and self.built):
            raise InvalidPipeline(self.diagnostics)
        return self.built

    @rdflib_settings()
    def report(self) -> str:
        others = [found for found in self.description.diagnostics if found not in self.from_shacl]
        return turtle_report(self.description, self.shacl, others)


@rdflib_settings()
def check(path: Path, parameters: Mapping[str, str], *, trust: bool = False, fetch: Fetch | None = None) -> Checked:
    """Each stage goes on past the faults of the one before, so that all are reported at once.

    Only with `trust` does it call the checks beside a pipeline, so only then is the pipeline fit to run.
    """
    description, catalog = describe(path, parameters, fetch)
    checked = Checked(description)
    if description.readable:
        checked.shacl, checked.from_shacl = validate_graph(description, catalog)
    if description.readable:
        checked.built = build_pipeline(description, catalog, trust=trust)
        if not any(found.kind == "cycle" for found in description.diagnostics):
            description.diagnostics += placement_faults(checked.built)
    return checked
