"""Unpacks archives and picks their members."""

import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jvrunner import Failure, Processor, did_you_mean, quoted
from jvrunner.formats.compression import check_zip, gunzipped, unpacking
from jvrunner.formats.pieces import chunks_of, contents, files, on_disk, pieces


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
        # If the name exists in another folder or in another case, the path is more likely wrong than the file absent.
        misplaced = [name for name in others if posixpath.basename(name).lower() == posixpath.basename(wanted).lower()]
        if self.stand_in is None or misplaced:
            hint = did_you_mean(wanted, others, '"') or f"; it has {quoted(misplaced or others[:20]) or 'none at all'}"
            raise Failure(f'the archive has no file "{wanted}"{hint}')
        yield from pieces(wanted, [self.stand_in.encode()])


def _member_path(archive: str, member: str) -> str:
    """Nothing is written under this name here, but a plugin further on might."""
    path = posixpath.normpath(member.replace("\\", "/").lstrip("/"))
    if path.split("/")[0] == "..":
        raise Failure(f'{archive} has a member "{member}" that leaves its folder')
    return path
