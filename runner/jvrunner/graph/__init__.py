"""The first stage: source files become one RDF graph, with sugar and composites expanded."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from jvrunner.graph.catalog import Catalog
from jvrunner.graph.classes import check_classes
from jvrunner.graph.composites import expand_composites
from jvrunner.graph.description import Description
from jvrunner.graph.imports import Fetch
from jvrunner.graph.library import load_library
from jvrunner.graph.sources import load_sources
from jvrunner.graph.sugar import expand_chains, expand_explicit_channels
from jvrunner.graph.translators import translate
from jvrunner.graph.values import fill_parameters, normalise_values


def as_written(path: Path, fetch: Fetch | None = None) -> Description:
    """The statements of a file in any language and of what it imports, with nothing expanded or filled in."""
    description = Description(path)
    load_sources(description, path, fetch)
    return description


def describe(path: Path, parameters: Mapping[str, str], fetch: Fetch | None = None) -> tuple[Description, Catalog]:
    """Read `path` and all that it uses. Faults are collected in the description, not raised."""
    description = as_written(path, fetch)
    load_library(description)
    finishers = translate(description, parameters)
    catalog = Catalog(description)
    if description.readable:
        check_classes(description, catalog)
        expand_explicit_channels(description)
        fill_parameters(description, catalog, parameters)
        expand_chains(description)
        expand_composites(description, catalog)
        normalise_values(description, catalog)
        for finish in finishers:
            finish(catalog)
    return description, catalog


def describe_library(paths: Iterable[Path], fetch: Fetch | None = None) -> tuple[Description, Catalog]:
    """Every declaration that is built in, installed, or in one of the files."""
    description = Description(Path("library.ttl"))
    for path in paths:
        load_sources(description, path, fetch)
    load_library(description, everything=True)
    if description.readable:
        translate(description, {})
    return description, Catalog(description)
