"""Files as they travel on channels: messages `{name, offset, data}`, of which the first has offset 0.

The first piece of a download may also have its `charset`, a `url` where the name leaves some of that out, and if it is
short and not `text/csv` its `media_type`.

A file in one piece may be marked `is_line`. A reader of just one file takes a series of those as its lines.

Messages that are text, as a program prints them, are read as the lines of one file.
"""

import io
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Any

from jvrunner import Failure

__all__ = [
    "as_stream",
    "chunks_of",
    "contents",
    "files",
    "files_with_first_piece",
    "on_disk",
    "peek",
    "pieces",
    "read_chunks",
    "recorded",
]

PIECE_BYTES = 3 * 2**19
_PIECE_LINES = 1000


def pieces(name: str, chunks: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    offset = 0
    for data in filter(None, chunks):
        yield {"name": name, "offset": offset, "data": data}
        offset += len(data)
    if offset == 0:
        yield {"name": name, "offset": 0, "data": b""}


def files(messages: Iterable[Any]) -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and the bytes of each file in turn."""
    for first, chunks in files_with_first_piece(messages):
        yield first.get("name", ""), chunks


def files_with_first_piece(messages: Iterable[Any]) -> Iterator[tuple[dict[str, Any], Iterator[bytes]]]:
    number = 0

    def file_of(message: Any) -> tuple[int, str]:
        nonlocal number
        if not (isinstance(message, dict) and isinstance(message.get("data"), bytes)):
            raise Failure(f"it reads pieces of a file, {{name, offset, data}}, but got a {type(message).__name__}")
        if not message.get("offset"):
            number += 1
        return number, message.get("name", "")

    for _, group in groupby(_with_lines_as_pieces(messages), file_of):
        first = next(group)
        yield first, (message["data"] for message in chain([first], group))


def _with_lines_as_pieces(messages: Iterable[Any]) -> Iterator[Any]:
    for is_text, group in groupby(messages, lambda message: isinstance(message, str)):
        if is_text:
            yield from pieces("its input", _joined(group))
        else:
            yield from group


def _joined(lines: Iterator[str]) -> Iterator[bytes]:
    while some := list(islice(lines, _PIECE_LINES)):
        yield "\n".join([*some, ""]).encode()


def contents(messages: Iterable[Any]) -> tuple[str, Iterator[bytes]]:
    """The name and the bytes of the one file that the messages hold."""
    each = files_with_first_piece(messages)
    first, content = next(each, ({}, None))
    if content is None:
        raise Failure("no file arrived")
    name = first.get("name", "")

    def chunks() -> Iterator[bytes]:
        yield from content
        last = first
        for other, more in each:
            if not (last.get("is_line") and other.get("is_line")):
                raise Failure(f"it reads one file, but {other.get('name', '')} came after {name}")
            if not last["data"].endswith(b"\n"):
                yield b"\n"
            yield from more
            last = other

    return name, chunks()


def chunks_of(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    while data := stream.read(PIECE_BYTES):
        yield data


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from chunks_of(stream)


def recorded(chunks: Iterable[bytes], record: Callable[[bytes], None]) -> Iterator[bytes]:
    for data in chunks:
        record(data)
        yield data


def peek(chunks: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    """The first `size` bytes, and all the chunks again."""
    seen: list[bytes] = []
    while sum(map(len, seen)) < size and (chunk := next(chunks, None)) is not None:
        seen.append(chunk)
    return b"".join(chunk[:size] for chunk in seen)[:size], chain(seen, chunks)


def as_stream(chunks: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Stream(iter(chunks)), 2**16)


@contextmanager
def on_disk(chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
    """A temporary file, for formats that are read from their end."""
    with tempfile.TemporaryFile(prefix="jvrunner-") as file:
        file.writelines(chunks)
        file.seek(0)
        yield file


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
