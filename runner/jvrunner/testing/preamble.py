"""The start of a Turtle file that a test makes."""

from collections.abc import Iterable
from pathlib import Path

from jvrunner import api


def preamble(imports: Iterable[api.File]) -> str:
    """One line that imports the files, and declares their prefixes and the usual ones."""
    from jvrunner.graph import describe_library

    files = [Path(file).absolute() for file in imports]
    statements = [f"@prefix {prefix}: <{iri}> ." for prefix, iri in describe_library(files)[0].prefixes.items()]
    statements += [f"<> owl:imports <{file.as_uri()}> ." for file in files]
    return " ".join(statements)
