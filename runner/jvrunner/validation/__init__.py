"""The second stage: SHACL proves the graph, and every fault is reported at once."""

from rdflib import Graph

from jvrunner.diagnostics import Diagnostic
from jvrunner.graph.catalog import Catalog
from jvrunner.graph.description import Description
from jvrunner.graph.library import has_plugins
from jvrunner.validation.extras import check_extras
from jvrunner.validation.quick import surely_conforms
from jvrunner.validation.shapes import derive_default_shapes, derive_shapes
from jvrunner.validation.wiring import check_wiring


def validate_graph(description: Description, catalog: Catalog) -> tuple[Graph, list[Diagnostic]]:
    """Add the graph's faults to `description`, and return pySHACL's report with the faults that are in it."""
    if has_plugins(description):
        from jvrunner.validation.declarations import check_declarations

        check_declarations(description, catalog)
        if not description.readable:
            return Graph(), []
        derive_default_shapes(description, catalog)
    derive_shapes(description, catalog)
    before = len(description.diagnostics)
    report = Graph()
    if not surely_conforms(description):
        from jvrunner.validation.shacl import run_shacl

        report = run_shacl(description, catalog)
    from_shacl = description.diagnostics[before:]
    check_wiring(description, catalog)
    check_extras(description, catalog)
    return report, from_shacl
