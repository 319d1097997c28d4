"""Turns our messages into RDF-Connect's, which are bytes."""

import asyncio
import pickle
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator
from itertools import chain
from typing import Any, Literal, NamedTuple

from jvrunner import Fatal, is_batch
from jvrunner.formats.lines import as_lines
from jvrunner_processors.rdf_connect.ports import CHUNK_BYTES, Inlet
from jvrunner_processors.rdf_connect.retries import CheckedInlet

_QUAD_COLUMNS = ["subject", "predicate", "object", "graph"]
_CHUNK_CHARACTERS = CHUNK_BYTES // 4


class _Whole(NamedTuple):
    """What a piece is part of."""

    kind: Literal["file", "text", "quads"]
    name: str


async def feed(inlet: Inlet | CheckedInlet, messages: AsyncIterable[Any], *, is_replica: bool) -> None:
    """A file, a text or a document of quads makes one message, however many pieces it comes in."""
    current: _Whole | None = None
    offset = 0
    async for message in messages:
        whole = _whole_of(message)
        if whole is None or whole != current or _starts_anew(whole, message, offset):
            await inlet.end_message()
            offset = 0
        current = whole
        if whole is None:
            await _send(inlet, message)
        elif is_replica:
            name = whole.name or "its input"
            raise Fatal(f"it takes {name} as one message, which its copies cannot share\n  remove jvm:replicas")
        elif whole.kind == "file":
            if message["offset"] != offset:
                raise Fatal(f"it is sent two files named {whole.name} at once, and cannot tell their pieces apart")
            offset += len(message["data"])
            await inlet.write(message["data"])
        elif whole.kind == "text":
            offset += len(message["text"])
            await _write_text(inlet, message["text"])
        elif message.num_rows or whole.name:
            await inlet.write(await asyncio.to_thread(_as_nquads, message))
    await inlet.end_message()


async def regrouped(messages: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """Merged channels mix their pieces, and no piece is marked as the last. So all wait on disk for the end."""
    positions: defaultdict[_Whole, list[int]] = defaultdict(list)
    with tempfile.TemporaryFile() as file:
        async for message in messages:
            if whole := _whole_of(message):
                positions[whole].append(file.tell())
                await asyncio.to_thread(pickle.dump, message, file)
            else:
                yield message
        for position in chain.from_iterable(positions.values()):
            file.seek(position)
            yield await asyncio.to_thread(pickle.load, file)


def _whole_of(message: Any) -> _Whole | None:
    """None if the message is complete in itself."""
    if _is_quads(message):
        labels = message.schema.metadata or {}
        return None if b"member" in labels else _Whole("quads", labels.get(b"document", b"").decode())
    if _is_piece(message, "offset", "data", bytes):
        return _Whole("file", str(message["name"]))
    if _is_piece(message, "line", "text", str):
        return _Whole("text", str(message["name"]))
    return None


def _starts_anew(whole: _Whole, piece: Any, offset: int) -> bool:
    """Whether it begins another of the same name. A text may begin with an empty piece."""
    if whole.kind == "file":
        return bool(piece["offset"] == 0)
    return whole.kind == "text" and piece["line"] == 1 and offset > 0


def _is_quads(message: Any) -> bool:
    return is_batch(message) and message.schema.names == _QUAD_COLUMNS


def _is_piece(message: Any, place: str, content: str, kind: type) -> bool:
    return isinstance(message, dict) and message.keys() >= {"name", place} and isinstance(message.get(content), kind)


async def _send(inlet: Inlet | CheckedInlet, message: Any) -> None:
    if isinstance(message, bytes):
        await inlet.send(message)
    elif isinstance(message, str) and len(message) <= _CHUNK_CHARACTERS:
        await inlet.send(message.encode(errors="backslashreplace"))
    elif isinstance(message, str):
        await _write_text(inlet, message)
        await inlet.end_message()
    elif _is_quads(message):
        await inlet.send(await asyncio.to_thread(_as_nquads, message))
    elif is_batch(message):
        for row in (await asyncio.to_thread(as_lines, [message], bare_text=True)).splitlines():
            await inlet.send(row)
    else:
        await inlet.send(as_lines([message], bare_text=True).removesuffix(b"\n"))


async def _write_text(inlet: Inlet | CheckedInlet, text: str) -> None:
    for start in range(0, len(text) or 1, _CHUNK_CHARACTERS):
        await inlet.write(text[start : start + _CHUNK_CHARACTERS].encode(errors="backslashreplace"))


def _as_nquads(quads: Any) -> bytes:
    import pyarrow.compute as pc

    from jvrunner.rows import joined

    return joined(pc.binary_join_element_wise(*quads.columns, ".", " ", null_handling="skip"))
