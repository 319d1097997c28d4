"""Imports that are no plain file: archives, URLs, and the files of packages that are not installed."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from jvrunner.diagnostics import Failure, shown_path

MAX_SOURCE_BYTES = 32 * 2**20
ARCHIVES = (".jar", ".zip")

Fetch = Callable[[str], tuple[str, bytes]]
"""Gives the URL that a URL leads to, and what is there. Raises `Failure`."""


def turtle_in_archive(archive: Path | IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """The name and content of each Turtle file. Raises `Failure`."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = [each for each in opened.infolist() if each.filename.lower().endswith(".ttl")]
            if sum(member.file_size for member in members) > MAX_SOURCE_BYTES:
                raise Failure(f"its Turtle is larger than {MAX_SOURCE_BYTES >> 20} MB")
            if not members:
                raise Failure("it holds no .ttl file")
            for member in members:
                yield member.filename, opened.read(member)
    except OSError as error:
        raise Failure(error.strerror or str(error)) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Failure(f"it cannot be unpacked: {error}") from None


def missing_package(path: Path) -> tuple[str, str] | None:
    """A message and a hint, if `path` would lie in a package of npm or pip that is not there."""
    text = path.absolute().as_posix()
    if found := re.match(r"(.*)/node_modules/((?:@[^/]+/)?[^/]+)/", text):
        kind, hint = "npm", f"in the folder {found[1]}, run: npm install {found[2]}"
    elif found := re.match(r"(.*)/lib/python[^/]*/site-packages/([^/]+)/", text):
        kind, hint = "Python", f"install it in the environment {shown_path(Path(found[1]))}"
        for other in Path(found[1]).glob("lib/python*/site-packages"):
            if (other / found[2]).is_dir():
                hint = f"it is in {shown_path(other)}, so import it from there"
    else:
        return None
    return None if Path(found[0]).exists() else (f"the {kind} package {found[2]} is not installed", hint)
