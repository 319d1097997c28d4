"""The start of a Turtle file that a test makes."""

from collections.abc import Iterable
from pathlib import Path

from jvrunner.loading import File


def preamble(imports: Iterable[File]) -> str:
    """One line that imports the files, and declares their prefixes and the usual ones."""
    from jvrunner.graph.description import Description
    from jvrunner.graph.library import library_prefixes
    from jvrunner.graph.sources import load_sources

    files = [Path(file).absolute() for file in imports]
    imported = Description(Path("library.ttl"))
    for file in files:
        load_sources(imported, file)
    prefixes = library_prefixes() | imported.prefixes
    statements = [f"@prefix {prefix}: <{iri}> ." for prefix, iri in prefixes.items()]
    statements += [f"<> owl:imports <{file.as_uri()}> ." for file in files]
    return " ".join(statements)
