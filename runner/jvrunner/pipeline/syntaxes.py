"""Reads the values whose declaration gives them a `jvm:syntax`. Each raises ValueError with the reason."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rdflib.term import Node

from jvrunner.diagnostics import is_url
from jvrunner.graph.vocabulary import JVM
from jvrunner.schema import Expression, duration
from jvrunner.schema.cells import CellRange
from jvrunner.schema.encodings import codec_name
from jvrunner.schema.patterns import to_re2


def _path(text: str, folder: Path) -> Path:
    if not text.strip() or "\0" in text:
        raise ValueError("that is no file's name")
    if text.startswith("file://"):
        text = unquote(urlsplit(text).path)
    elif is_url(text):
        raise ValueError("this takes a local path, not a URL")
    return Path(os.path.normpath(folder / os.path.expanduser(text)))  # noqa: PTH111 (Path's raises for "~x")


def _url(text: str, _: Path) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("a URL starts with http:// or https:// and a host")
    return text.strip()


def _location(text: str, folder: Path) -> Path | str:
    is_remote = "://" in text and not text.startswith("file://")
    return _url(text, folder) if is_remote else _path(text, folder)


def _iri(text: str, _: Path) -> str:
    from pyoxigraph import NamedNode

    try:
        return NamedNode(text).value
    except ValueError as error:
        raise ValueError(f"it is not an absolute IRI: {error}") from None


def _cells(demand: str = "", test: Callable[[CellRange], bool] = bool) -> Callable[[str, Path], CellRange]:
    def read(text: str, _: Path) -> CellRange:
        if not test(cells := CellRange.parse(text)):
            raise ValueError(f"it must be {demand}")
        return cells

    return read


def _condition(text: str, _: Path) -> Expression:
    from jvrunner.schema.parsing import parse

    return parse(text)


SYNTAXES: dict[Node | None, Callable[[str, Path], object]] = {
    JVM.Path: _path,
    JVM.Url: _url,
    JVM.Location: _location,
    JVM.Iri: _iri,
    JVM.Encoding: lambda text, _: codec_name(text),
    JVM.Duration: lambda text, _: duration(text).total_seconds(),
    JVM.Regex: lambda text, _: to_re2(text),
    JVM.Condition: _condition,
    JVM.CellRange: _cells(),
    JVM.CellLine: _cells("within one row or one column", lambda cells: cells.is_line),
    JVM.WholeRows: _cells('whole rows, like "row 2"', lambda cells: cells.is_whole_rows),
    JVM.WholeColumns: _cells('whole columns, like "column B"', lambda cells: cells.is_whole_columns),
}
