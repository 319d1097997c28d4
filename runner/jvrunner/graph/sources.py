"""Loads the user's files: the pipeline, and what it imports."""

import traceback
from importlib.metadata import EntryPoint
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rdflib import OWL, URIRef
from rdflib.term import Node

from jvrunner import extensions
from jvrunner.diagnostics import Location, shown_path
from jvrunner.graph.description import Description, Triple
from jvrunner.graph.turtle import read_turtle

MAX_SOURCE_BYTES = 32 * 2**20


def load_sources(description: Description, path: Path) -> None:
    _load(description, path, Location(shown_path(path)))
    followed: set[Triple] = set()
    while imports := sorted(set(description.graph.triples((None, OWL.imports, None))) - followed):
        for triple in imports:
            followed.add(triple)
            origin = description.origin(*triple)
            if target := local_file(triple[2]):
                _load(description, origin.folder / target, origin.location)
            else:
                message = f"owl:imports takes local files, not {description.show(triple[2])}"
                description.refuse(origin.location, "import", message, "save it and import the copy")


def local_file(term: Node) -> Path | None:
    """The file that a `file:` IRI or a plain path names."""
    if isinstance(term, URIRef):
        parts = urlsplit(term)
        return Path(unquote(parts.path)) if parts.scheme == "file" else None
    return None if "://" in str(term) else Path(str(term))


def read_source(description: Description, path: Path, wanted_at: Location) -> str | None:
    """The text of a source file, or None with the reason reported."""
    try:
        if path.stat().st_size <= MAX_SOURCE_BYTES:
            description.sources.append(path.resolve())
            return path.read_text(encoding="utf-8-sig")
        reason = f"it is larger than {MAX_SOURCE_BYTES >> 20} MB"
    except OSError as error:
        reason = error.strerror or str(error)
    except UnicodeDecodeError:
        reason = "it is not UTF-8 text; save it as UTF-8"
    description.refuse(wanted_at, "file", f"cannot read {shown_path(path)}: {reason}")
    return None


def _load(description: Description, path: Path, wanted_at: Location) -> None:
    if path.resolve() in description.sources or (text := read_source(description, path, wanted_at)) is None:
        return
    suffix = path.suffix.lower().removeprefix(".")
    entries = None if suffix == "ttl" else extensions.installed(extensions.LANGUAGES).get(suffix)
    if entries is None:
        read_turtle(description, path, text)
        return
    try:
        _read_language(entries, description, path, text)
    except extensions.BrokenExtension as fault:
        description.refuse(wanted_at, "language", f"cannot read {shown_path(path)}: {fault}")


def _read_language(entries: list[EntryPoint], description: Description, path: Path, text: str) -> None:
    read = extensions.load(entries)
    if not callable(read):
        raise extensions.broken(entries[0], "is not a function")
    try:
        read(description, path, text)
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"failed at {place.filename}:{place.lineno} with {type(error).__name__}: {error}"
        raise extensions.BrokenExtension(f"{extensions.title(entries[0])} {problem}") from None
