"""Reads a Jayvee model into the graph that the same pipeline in Turtle would give."""

from pathlib import Path

from jvrunner.graph.catalog import Catalog
from jvrunner.graph.description import Description
from jvrunner.graph.jayvee.composites import chain_composite, check_nesting, check_ports
from jvrunner.graph.jayvee.defaults import add_defaults
from jvrunner.graph.jayvee.definitions import state
from jvrunner.graph.jayvee.imports import Files, Read, give_iris
from jvrunner.graph.jayvee.pipes import chain_pipelines
from jvrunner.graph.jayvee.source import Source
from jvrunner.graph.jayvee.syntax import Composite, Pipeline
from jvrunner.graph.library import load_library


def read_model(description: Description, path: Path, text: str, read: Read) -> None:
    """`read` gets the text of the files that the model uses."""
    source, files = Source(description, path, text), Files(read)
    files.load(source)
    if not description.readable:
        return
    give_iris(description, files.bindings, path.parent)
    for binding in files.bindings:
        state(binding)
    add_defaults(description, files.bindings)
    composites = [(each, each.definition) for each in files.bindings if isinstance(each.definition, Composite)]
    for binding, composite in composites:
        chain_composite(binding, composite)
    check_nesting(description, [binding for binding, _ in composites])
    if not description.readable:
        return
    # Which blocks start a chain, and which end one, only their declarations tell.
    load_library(description)
    catalog = Catalog(description)
    for binding, composite in composites:
        check_ports(binding, composite, catalog)
    chain_pipelines(description, files.bindings, catalog)
    if path == description.path and not any(isinstance(each.definition, Pipeline) for each in files.bindings):
        source.warn(0, "no-processors", "the model has no pipeline, so nothing runs")
