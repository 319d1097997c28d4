"""Takes JSON apart without reading it, so that each part keeps the text that it was written with.

"Texts" are an array of strings, each of which is sound JSON. JSON's null is the array's null.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from jvrunner.rows.strings import bytes_of, joined, one_value

__all__ = [
    "BOOLEAN",
    "LIST",
    "NUMBER",
    "OBJECT",
    "Objects",
    "kinds_of",
    "members_of",
    "nulled",
    "objects_of",
    "plain_text",
    "split_lines",
    "starting",
    "texts_of",
]

OBJECT, LIST, STRING, BOOLEAN, NUMBER = "{", "[", '"', "t", "0"

_KINDS = str.maketrans("f-123456789", "t0000000000")
_ABSENT = msgspec.Raw(b"")
_EMPTY, _NULL = pa.scalar(""), pa.scalar("null")
_FEW_BYTES, _FEW_VALUES = 2**11, 32
"""Python is done with so few before a call to Arrow has begun."""
_SAMPLES, _MOST_FIELDS = (32, 512), 256
_COMPACT = r'(?s)^(?:[^"\s]|"(?:[^"\\]|\\.)*")*$'
_encoder = msgspec.json.Encoder()
_objects = msgspec.json.Decoder(dict[str, msgspec.Raw])
_lists = msgspec.json.Decoder(list[msgspec.Raw])
_strings = msgspec.json.Decoder(str | None)


class Objects:
    """The members of the objects in `lines`. Raises `ValueError` or `RecursionError` if a line holds anything else."""

    def __init__(self, lines: bytes) -> None:
        self._lines = lines
        self._dicts: list[dict[str, msgspec.Raw]] = []
        self._cells: list[msgspec.Raw] = []
        """In place of the dicts: one for each key, row after row."""
        # Mostly the first objects show all keys, and a struct is made much faster than a dict.
        for size in _SAMPLES:
            *sample, rest = lines.split(b"\n", size)
            self.keys = _keys_of(map(_objects.decode, sample)) if rest else []
            if not 0 < len(self.keys) <= _MOST_FIELDS:
                break
            with suppress(ValueError):
                structs = _struct_decoder(tuple(self.keys)).decode_lines(lines)
                self._cells = list(chain.from_iterable(map(msgspec.structs.astuple, structs)))
                return
        self._dicts = _objects.decode_lines(lines)
        self.keys = _keys_of(self._dicts)

    def __len__(self) -> int:
        return len(self._cells) // len(self.keys) if self._cells else len(self._dicts)

    def dicts(self) -> list[dict[str, msgspec.Raw]]:
        return self._dicts or _objects.decode_lines(self._lines)

    def texts(self, key: str) -> pa.Array:
        return _texts(self._parts(key))

    def have(self, key: str) -> list[bool]:
        """Which objects have the key, if only with null."""
        return list(map(bool, self._parts(key)))

    def _parts(self, key: str) -> list[msgspec.Raw]:
        if not self._cells:
            return [row.get(key, _ABSENT) for row in self._dicts]
        if key in self.keys:
            return self._cells[self.keys.index(key) :: len(self.keys)]
        return [_ABSENT] * len(self)


def objects_of(texts: pa.Array) -> Objects:
    """Null counts as an object without keys."""
    return Objects(joined(texts.fill_null("{}")))


def members_of(texts: pa.Array) -> pa.ListArray:
    """The texts in each list."""
    lists = _lists.decode_lines(joined(texts.fill_null("[]")))
    offsets = pc.cumulative_sum(pa.array([0, *map(len, lists)], pa.int32()))
    members = _texts(list(chain.from_iterable(lists)))
    return pa.ListArray.from_arrays(offsets, members, mask=texts.is_null() if texts.null_count else None)


def kinds_of(texts: pa.Array) -> set[str]:
    if len(texts) <= _FEW_VALUES:
        starts = "".join(text[:1] for text in texts.to_pylist() if text)
    else:
        starts = bytes_of(pc.binary_slice(texts.view(pa.binary()), 0, 1)).decode("latin-1")
    starts = starts.translate(_KINDS)
    return {kind for kind in (OBJECT, LIST, STRING, BOOLEAN, NUMBER) if kind in starts}


def starting(texts: pa.Array, kind: str) -> pa.Array:
    """The objects, lists or strings, and null for the others."""
    return pc.if_else(pc.starts_with(texts, kind), texts, None)


def strings_of(texts: pa.Array) -> pa.Array:
    """What the strings say. There must be nothing else."""
    if b"\\" in bytes_of(texts):
        return pa.array(_strings.decode_lines(joined(texts.fill_null("null"))), pa.string())
    return pc.binary_slice(texts.view(pa.binary()), 1, -1).view(pa.string())


def plain_text(texts: pa.Array) -> pa.Array:
    """What each string says, and the other values as they are written."""
    kinds = kinds_of(texts)
    if kinds == {STRING}:
        return strings_of(texts)
    if STRING not in kinds:
        return compact(texts)
    return pc.coalesce(strings_of(starting(texts, STRING)), compact(texts))


def compact(texts: pa.Array) -> pa.Array:
    """Without the spaces between the parts of a value."""
    data = bytes_of(texts)
    if not any(space in data for space in b" \t\r\n") or not (b"{" in data or b"[" in data):
        return texts
    if len(data) > _FEW_BYTES and pc.match_substring_regex(one_value(data), _COMPACT).true_count:
        return texts
    whole = b"[" + joined(texts.fill_null("null"), ",")[:-1] + b"]"
    return _texts(_lists.decode(msgspec.json.format(whole, indent=-1)))


def texts_of(values: pa.Array) -> pa.Array:
    """Of a column of JSON from anywhere, which may have line breaks."""
    texts = values.storage if values.type == pa.json_() else values.cast(pa.string())
    data = bytes_of(texts)
    if any(space in data for space in b" \t\r\n"):
        texts = pc.ascii_trim_whitespace(texts)
    if b"\n" in data:
        texts = pc.replace_substring(texts, "\n", "\t")
    return nulled(texts) if len(data) > _FEW_BYTES or b"null" in data else texts


def nulled(texts: pa.Array) -> pa.Array:
    """With null for the word, and for an empty text."""
    is_nothing = pc.or_(pc.equal(texts, _EMPTY), pc.equal(texts, _NULL))
    return pc.if_else(is_nothing, None, texts) if is_nothing.true_count else texts


def split_lines(lines: bytes) -> pa.Array:
    """Each line has its line feed."""
    if len(lines) < _FEW_BYTES:
        return pa.array(lines.split(b"\n")[:-1], pa.string())
    return pc.split_pattern(one_value(lines), b"\n").values[:-1].view(pa.string())


def _texts(parts: Sequence[msgspec.Raw]) -> pa.Array:
    if len(parts) <= _FEW_VALUES:
        return pa.array([None if text in (b"", b"null") else text for text in map(bytes, parts)], pa.string())
    return nulled(split_lines(_encoder.encode_lines(parts)))


def _keys_of(rows: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


@lru_cache(256)
def _struct_decoder(keys: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    """For objects that have no other keys. Raises `ValueError` for a key with an escape."""
    fields = {key: f"field{number}" for number, key in enumerate(keys)}
    struct = msgspec.defstruct(
        "Record",
        [(field, msgspec.Raw, _ABSENT) for field in fields.values()],
        rename={field: key for key, field in fields.items()},
        forbid_unknown_fields=True,
        gc=False,
    )
    return msgspec.json.Decoder(struct)
