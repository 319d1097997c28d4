"""What a source language needs. A package adds one through the entry-point group `jvrunner.languages`."""

from jvrunner.diagnostics import Location
from jvrunner.graph import as_written
from jvrunner.graph.catalog import Catalog
from jvrunner.graph.description import Description, Origin
from jvrunner.graph.formulas import PLACEHOLDER, computed, placeholder
from jvrunner.graph.library import built_in_terms, load_library, load_term
from jvrunner.graph.sources import local_file, read_source
from jvrunner.graph.vocabulary import CHANNEL_CLASSES, JVM, PREFIXES, is_jvm, local_name

__all__ = [
    "CHANNEL_CLASSES",
    "JVM",
    "PLACEHOLDER",
    "PREFIXES",
    "Catalog",
    "Description",
    "Location",
    "Origin",
    "as_written",
    "built_in_terms",
    "computed",
    "is_jvm",
    "load_catalog",
    "load_term",
    "local_file",
    "local_name",
    "placeholder",
    "read_source",
]


def load_catalog(description: Description) -> Catalog:
    """The declarations of the processors that the statements so far use."""
    load_library(description)
    return Catalog(description)
