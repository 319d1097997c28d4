"""Reads a Jayvee model into the graph that the same pipeline in Turtle would give."""

from pathlib import Path

from jvrunner.language import Description, load_catalog
from jvrunner_processors.jayvee.composites import chain_composite, check_nesting, check_ports
from jvrunner_processors.jayvee.defaults import add_defaults, lift_limits
from jvrunner_processors.jayvee.definitions import state
from jvrunner_processors.jayvee.imports import Files, give_iris
from jvrunner_processors.jayvee.pipes import chain_pipelines
from jvrunner_processors.jayvee.source import Source
from jvrunner_processors.jayvee.syntax import Composite, Pipeline


def read_model(description: Description, path: Path, text: str) -> None:
    if path == description.path:
        description.bare_names = True
    source, files = Source(description, path, text), Files()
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
    # Only their declarations tell which blocks start a chain and which end one.
    catalog = load_catalog(description)
    for binding, composite in composites:
        check_ports(binding, composite, catalog)
    lift_limits(description, files.bindings, catalog)
    chain_pipelines(description, files.bindings, catalog)
    if path == description.path and not any(isinstance(each.definition, Pipeline) for each in files.bindings):
        source.warn(0, "no-processors", "the model has no pipeline, so nothing runs")
