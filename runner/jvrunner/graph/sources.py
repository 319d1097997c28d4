"""Loads the user's files: the pipeline, and what it imports."""

import hashlib
import re
import traceback
from collections.abc import Iterable
from importlib.metadata import EntryPoint
from io import BytesIO
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import is_zipfile

from rdflib import OWL, URIRef
from rdflib.term import Node

from jvrunner import extensions
from jvrunner.diagnostics import Failure, Location, is_url, shown_path
from jvrunner.graph.description import Description, Origin, Triple
from jvrunner.graph.imports import ARCHIVES, MAX_SOURCE_BYTES, Fetch, missing_package, turtle_in_archive
from jvrunner.graph.turtle import read_turtle

MAX_FETCHED = 200


def load_sources(description: Description, path: Path, fetch: Fetch | None = None) -> None:
    """Without `fetch`, an import by URL is a fault."""
    _load(description, path, Location(shown_path(path)))
    followed: set[tuple[Node, Node]] = set()
    fetched: set[str] = set()
    while imports := sorted(set(description.pairs(OWL.imports)) - followed):
        for subject, imported in imports:
            followed.add((subject, imported))
            _follow(description, (subject, OWL.imports, imported), fetch, fetched)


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


def _follow(description: Description, statement: Triple, fetch: Fetch | None, fetched: set[str]) -> None:
    subject, _, target = statement
    origin = description.origin(*statement)
    if file := local_file(target):
        if is_url(origin.location.file):
            description.refuse(origin.location, "import", "what is fetched cannot import a local file")
        else:
            _load(description, origin.folder / file, origin.location)
        return
    is_document = str(subject) in fetched or local_file(subject) is not None
    if not is_document and origin.location.file != shown_path(description.path):
        return  # An imported vocabulary merely names those that it builds on.
    url = str(target)
    if not url.lower().startswith(("http://", "https://")):
        message = f"owl:imports takes local files and HTTP URLs, not {description.show(target)}"
        description.refuse(origin.location, "import", message, "save it and import the copy")
    elif fetch is None:
        message = f"owl:imports takes local files, and <{_shown_url(url)}> is not fetched unless you ask"
        hint = "if you trust it, add --fetch-imports; or save it and import the copy"
        description.refuse(origin.location, "import", message, hint)
    elif url not in fetched:
        _load_url(description, url, origin, fetch, fetched)


def _load(description: Description, path: Path, wanted_at: Location) -> None:
    if path.resolve() in description.sources:
        return
    if missing := missing_package(path):
        description.refuse(wanted_at, "file", f"cannot read {shown_path(path)}: {missing[0]}", missing[1])
        return
    if path.suffix.lower() in ARCHIVES:
        description.sources.append(path.resolve())
        _read_documents(description, turtle_in_archive(path), path, wanted_at, shown_path(path), None)
        return
    if (text := read_source(description, path, wanted_at)) is None:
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


def _load_url(description: Description, url: str, wanted: Origin, fetch: Fetch, fetched: set[str]) -> None:
    if len(fetched) >= MAX_FETCHED:
        description.refuse(wanted.location, "limit", f"the imports lead to more than {MAX_FETCHED} URLs")
        return
    fetched.add(url)
    try:
        base, body = fetch(url)
    except Failure as failure:
        description.refuse(wanted.location, "import", str(failure))
        return
    fetched.add(base)
    description.fetched[_shown_url(url)] = hashlib.sha256(body).hexdigest()
    documents = turtle_in_archive(BytesIO(body)) if is_zipfile(BytesIO(body)) else [("", body)]
    _read_documents(description, documents, wanted.folder / "import", wanted.location, _shown_url(url), base)


def _read_documents(
    description: Description,
    documents: Iterable[tuple[str, bytes]],
    path: Path,
    wanted_at: Location,
    name: str,
    base: str | None,
) -> None:
    """The files of an archive all have the archive as their base."""
    try:
        for member, content in documents:
            shown_as = f"{name}!{member}" if member else name
            read_turtle(description, path, content.decode("utf-8-sig"), base=base, shown_as=shown_as)
    except UnicodeDecodeError:
        description.refuse(wanted_at, "file", f"cannot read {name}: it is not UTF-8 text")
    except Failure as failure:
        description.refuse(wanted_at, "file", f"cannot read {name}: {failure}")


def _shown_url(url: str) -> str:
    """Without its user and its query, which may be secret."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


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
