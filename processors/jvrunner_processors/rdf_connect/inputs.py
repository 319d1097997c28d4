"""Turns our messages into RDF-Connect's, which are bytes."""

import asyncio
from collections.abc import AsyncIterable
from typing import Any

from jvrunner import is_batch
from jvrunner.formats.lines import as_lines
from jvrunner_processors.rdf_connect.ports import CHUNK_BYTES, Inlet

_QUAD_COLUMNS = ["subject", "predicate", "object", "graph"]
_CHUNK_CHARACTERS = CHUNK_BYTES // 4


async def feed(inlet: Inlet, messages: AsyncIterable[Any]) -> None:
    """A file, a text or a document of quads makes one message, however many pieces it comes in."""
    document: bytes | None = None
    async for message in messages:
        if is_batch(message) and message.schema.names == _QUAD_COLUMNS:
            labels = message.schema.metadata or {}
            if not (message.num_rows or labels.get(b"document")):
                continue
            if labels.get(b"document", b"") != document or b"member" in labels:
                await inlet.end_message()
            document = labels.get(b"document", b"")
            await inlet.write(await asyncio.to_thread(_as_nquads, message))
            continue
        document = None
        if _is_piece(message, "offset", "data", bytes):
            if not message["offset"]:
                await inlet.end_message()
            await inlet.write(message["data"])
        elif _is_piece(message, "line", "text", str):
            await _write_text(inlet, message["text"])
        else:
            await inlet.end_message()
            await _send(inlet, message)
    await inlet.end_message()


def _is_piece(message: Any, place: str, content: str, kind: type) -> bool:
    return isinstance(message, dict) and message.keys() >= {"name", place} and isinstance(message.get(content), kind)


async def _send(inlet: Inlet, message: Any) -> None:
    if isinstance(message, bytes):
        await inlet.send(message)
    elif isinstance(message, str) and len(message) <= _CHUNK_CHARACTERS:
        await inlet.send(message.encode(errors="backslashreplace"))
    elif isinstance(message, str):
        await _write_text(inlet, message)
        await inlet.end_message()
    elif is_batch(message):
        for row in (await asyncio.to_thread(as_lines, [message], bare_text=True)).splitlines():
            await inlet.send(row)
    else:
        await inlet.send(as_lines([message], bare_text=True).removesuffix(b"\n"))


async def _write_text(inlet: Inlet, text: str) -> None:
    for start in range(0, len(text) or 1, _CHUNK_CHARACTERS):
        await inlet.write(text[start : start + _CHUNK_CHARACTERS].encode(errors="backslashreplace"))


def _as_nquads(quads: Any) -> bytes:
    import pyarrow.compute as pc

    from jvrunner.rows import joined

    return joined(pc.binary_join_element_wise(*quads.columns, ".", " ", null_handling="skip"))
