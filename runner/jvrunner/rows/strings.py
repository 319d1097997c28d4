"""Joins arrays of text, and gives their bytes."""

import pyarrow as pa
import pyarrow.compute as pc

_LONGEST = 2**31


def concatenate(*parts: str | pa.Array) -> pa.Array:
    """Null where any part is."""
    return pc.binary_join_element_wise(*parts, "")


def joined(lines: pa.Array, end: str = "\n") -> bytes:
    """The bytes of `lines`, each followed by `end`."""
    # To replace nothing beyond each end is twice as fast as to concatenate.
    return bytes_of(pc.binary_replace_slice(lines, _LONGEST, _LONGEST, end))


def bytes_of(text: pa.Array) -> bytes:
    """The characters of all values, one after another, for checks that need not know where each ends."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return b""
    ends = memoryview(offsets).cast("B")[: 4 * (text.offset + len(text) + 1)].cast("i")
    return bytes(data[ends[text.offset] : ends[-1]])


def one_value(data: bytes) -> pa.Array:
    """Without a copy."""
    offsets = pa.array([0, len(data)], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(data)])
