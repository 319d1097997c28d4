"""Unpacks archives, within a limit, and picks their members."""

import gzip
import posixpath
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from jvrunner import Failure, Processor, did_you_mean, quoted
from jvrunner_processors.files.pieces import as_stream, chunks_of, contents, files, on_disk, pieces

MAX_EXPANSION = 500
FREE_BYTES = 2**28
MAX_MEMBERS = 100_000


@dataclass
class ArchiveInterpreter(Processor):
    kind: str
    max_expansion: int

    async def run(self) -> None:
        await self.pump(self._unpack)

    def _unpack(self, messages: Iterator[Any]) -> Iterator[Any]:
        name, chunks = contents(messages)
        if self.kind == "gz":
            member = posixpath.splitext(posixpath.basename(name))[0]
            yield from pieces(member, gunzipped(name, chunks, self.max_expansion))
            return
        with on_disk(chunks) as file, unpacking(name, "zip"), zipfile.ZipFile(file) as archive:
            check_zip(name, archive, self.max_expansion)
            for entry in archive.infolist():
                if not entry.is_dir():
                    with archive.open(entry) as stream:
                        yield from pieces(_member_path(name, entry.filename), chunks_of(stream))


@dataclass
class FilePicker(Processor):
    path: str
    stand_in: str | None

    async def run(self) -> None:
        await self.pump(self._pick)

    def _pick(self, messages: Iterator[Any]) -> Iterator[Any]:
        wanted, others = posixpath.normpath(f"/{self.path}").lstrip("/"), []
        for name, chunks in files(messages):
            if name == wanted:
                yield from pieces(name, chunks)
                return
            others.append(name)
        # A file in a folder or in other letters is more likely misplaced than absent.
        misplaced = [name for name in others if posixpath.basename(name).lower() == posixpath.basename(wanted).lower()]
        if self.stand_in is None or misplaced:
            hint = did_you_mean(wanted, others, '"') or f"; it has {quoted(misplaced or others[:20]) or 'none at all'}"
            raise Failure(f'the archive has no file "{wanted}"{hint}')
        yield from pieces(wanted, [self.stand_in.encode()])


def gunzipped(name: str, chunks: Iterable[bytes], max_expansion: int = MAX_EXPANSION) -> Iterator[bytes]:
    packed = unpacked = 0

    def counting() -> Iterator[bytes]:
        nonlocal packed
        for chunk in chunks:
            packed += len(chunk)
            yield chunk

    with unpacking(name, "gz"), gzip.GzipFile(fileobj=as_stream(counting())) as stream:
        for data in chunks_of(stream):
            _check_expansion(name, packed, unpacked := unpacked + len(data), max_expansion)
            yield data


def check_zip(name: str, archive: zipfile.ZipFile, max_expansion: int = MAX_EXPANSION) -> None:
    """Before anything is unpacked. `zipfile` yields no more of a member than its stated size."""
    entries = archive.infolist()
    if len(entries) > MAX_MEMBERS:
        raise Failure(f"{name} has more than {MAX_MEMBERS:,} members")
    if any(entry.flag_bits & 1 for entry in entries):
        raise Failure(f"{name} is encrypted")
    _check_expansion(name, archive.start_dir, sum(entry.file_size for entry in entries), max_expansion)


@contextmanager
def unpacking(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise Failure(f"{name} is not a sound {kind} file: {error}") from None


def _check_expansion(name: str, packed: int, unpacked: int, max_expansion: int) -> None:
    if unpacked > max(FREE_BYTES, packed * max_expansion):
        hint = "if that is right, raise jvm:maxExpansion of a jvm:ArchiveInterpreter"
        raise Failure(f"{name} unpacks to more than {max_expansion} times its size; {hint}")


def _member_path(archive: str, member: str) -> str:
    """Nothing is written under this name here, but a plugin further on might."""
    path = posixpath.normpath(member.replace("\\", "/").lstrip("/"))
    if path.split("/")[0] == "..":
        raise Failure(f'{archive} has a member "{member}" that leaves its folder')
    return path
