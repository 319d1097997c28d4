"""Turns RDF-Connect's messages, which are bytes, into what each of our readers takes."""

from collections.abc import AsyncIterator
from typing import Any

from jvrunner import Fatal, Writer

_FILES = ("File", "Workbook")
_INTERPRETERS = {
    "Quads": "a jvm:RdfInterpreter",
    "Sheet": "a jvm:CSVInterpreter",
    "FileSystem": "a jvm:ArchiveInterpreter",
}


class Output:
    """To a reader of files each message is a file, to one of text files a line, and to any other a text.

    A message that is not UTF-8 stays bytes.
    """

    def __init__(self, writer: Writer, sender: str) -> None:
        self.writer, self._sender = writer, sender
        self._contents = writer.contents
        self._count = 0
        for content in self._contents:
            if content in _INTERPRETERS:
                raise Fatal(
                    f"it sends bytes, but its reader takes jvm:{content}\n  put {_INTERPRETERS[content]} between them"
                )

    async def send(self, messages: list[bytes]) -> None:
        first = self._count + 1
        self._count += len(messages)
        if not self._contents:
            await self.writer.send_many(messages)  # Only so that they are counted.
        for content in self._contents:
            await self.writer.send_as(content, [self._as(content, *each) for each in enumerate(messages, first)])

    async def send_streamed(self, chunks: AsyncIterator[bytes]) -> None:
        """Pieces of a file go on as they come. Other channels may be merged or split, so they get one whole message."""
        if not self._contents or not all(content in _FILES for content in self._contents):
            await self.send([await whole(chunks)])
            return
        self._count += 1
        offset = 0
        async for data in chunks:
            if data:
                await self._send_piece(offset, data)
                offset += len(data)
        if offset == 0:
            await self._send_piece(0, b"")

    async def _send_piece(self, offset: int, data: bytes) -> None:
        for content in self._contents:
            await self.writer.send_as(content, [{"name": self._name(self._count), "offset": offset, "data": data}])

    def _as(self, content: str | None, number: int, data: bytes) -> Any:
        if content in _FILES:
            is_line = data.find(b"\n") in (-1, len(data) - 1)
            return {"name": self._name(number), "offset": 0, "data": data, "is_line": is_line}
        message = as_text(data)
        if content != "TextFile":
            return message
        if not isinstance(message, str):
            raise Fatal(f"its message {number} is not UTF-8\n  decode it with a jvm:TextFileInterpreter")
        text = message if message.endswith("\n") else f"{message}\n"
        return {"name": f"the output of {self._sender}", "line": 1 if number == 1 else None, "text": text}

    def _name(self, number: int) -> str:
        # The number comes last, since what follows a point would be taken for the file's extension.
        return f"{self._sender}, message {number}"


def as_text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


async def whole(chunks: AsyncIterator[bytes]) -> bytes:
    return b"".join([data async for data in chunks])
