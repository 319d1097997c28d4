"""Text as it travels on channels: messages `{name, line, text}`. The line is None where a piece follows on."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from jvrunner import Failure
from jvrunner.formats.questions import NeedsProperty

__all__ = ["Piece", "WrongEncoding", "decoded", "text_pieces", "with_line_feeds"]

Piece = dict[str, Any]
MAX_HELD_CHARACTERS = 2**29


class WrongEncoding(NeedsProperty):
    """Its advice is about jvm:encoding."""


def decoded(
    name: str, chunks: Iterable[bytes], encoding: str, media_type: str | None = None, *, keep_utf8: bool = False
) -> Iterator[Piece]:
    """The first piece has the `media_type`, which is that of a download.

    With `keep_utf8`, the text of a later piece may be bytes: whole characters in UTF-8, for a parser that takes those.
    """
    keep_utf8 = keep_utf8 and codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    served = {} if media_type is None else {"media_type": media_type}
    decoder = codecs.getincrementaldecoder(encoding)()
    offset, at_start = 0, True
    for chunk in chain(filter(None, chunks), [b""]):
        offset += len(chunk)
        if keep_utf8 and chunk and not at_start and (data := _checked_utf8(decoder, chunk)):
            yield {"name": name, "line": None, "text": data}
            continue
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            hint = 'set jvm:encoding to what it was saved as, like "cp1252" or "utf-16"'
            raise WrongEncoding(f"{name} is not {encoding} text: {_place(error, offset)}", hint) from None
        if at_start and (text or not chunk):
            yield {"name": name, "line": 1, "text": text.removeprefix("\ufeff"), **served}
            at_start = False
        elif text:
            yield {"name": name, "line": None, "text": text}


def _checked_utf8(decoder: codecs.IncrementalDecoder, chunk: bytes) -> bytes | None:
    """What the decoder would give, undecoded. None leaves it to the decoder to say what is wrong."""
    import pyarrow as pa

    begun, flags = decoder.getstate()
    data = begun + chunk
    _, used = codecs.utf_8_decode(data[-3:], "ignore", False)
    unfinished = data[-3:][used:]
    if not (whole := data.removesuffix(unfinished)):
        return None
    try:
        ends = pa.array([0, len(whole)], pa.int64()).buffers()[1]
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(whole)).validate(full=True)
    except pa.ArrowInvalid:
        return None
    decoder.setstate((unfinished, flags))
    return whole


def text_of(piece: Piece) -> str:
    text: str | bytes = piece["text"]
    return text if isinstance(text, str) else text.decode()


def utf8_of(piece: Piece) -> bytes:
    text: str | bytes = piece["text"]
    return text if isinstance(text, bytes) else text.encode()


def text_pieces(messages: Iterable[Any]) -> Iterator[Piece]:
    for message in messages:
        if not (isinstance(message, dict) and message.keys() >= {"name", "line", "text"}):
            raise Failure(f"it reads pieces of text, {{name, line, text}}, but got a {type(message).__name__}")
        yield message


def with_line_feeds(pieces: Iterator[Piece], pattern: str | None) -> Iterator[Piece]:
    """The text with LF for each match of `pattern`. A match could be any length, so this holds all the text."""
    pieces = text_pieces(pieces)
    if pattern in (None, r"\r?\n", r"\r\n", r"\n", r"\r") or (first := next(pieces, None)) is None:
        yield from pieces
        return
    import pyarrow.compute as pc

    parts, size = [first["text"]], 0
    for piece in pieces:
        parts.append(piece["text"])
        if (size := size + len(parts[-1])) > MAX_HELD_CHARACTERS:
            raise Failure(f"jvm:lineBreak takes at most {MAX_HELD_CHARACTERS >> 20} MB of text")
    yield first | {"text": pc.replace_substring_regex("".join(parts), pattern, "\n").as_py()}


def _place(error: UnicodeError, end: int) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    before, offset = error.object[: error.start], end - len(error.object) + error.start
    where = f"in line {len((before + b'.').splitlines())}" if offset == error.start else f"at byte {offset:,}"
    context = (before[-30:] + b".").splitlines()[-1][:-1].decode("ascii", "ignore")
    if context:
        where += f', after "{context}"'
    return f"it has the byte 0x{error.object[error.start]:02X} {where}"
