"""Prepares the frames of HTTP/2 that a client sends for h2.

Node sends a frame for each message, and h2 takes longer for a frame than we do for a message. Node also says GOAWAY
before its calls are over, as it may, but h2 takes nothing after that.
"""

_PREFACE_BYTES = 24
_HEADER_BYTES, _LENGTH_BYTES = 9, 3
_LARGEST_FRAME_BYTES = 2**14
_PLAIN_DATA, _GOAWAY = b"\0\0", b"\7"
"""How the part of a header that follows the length begins: with the type, the flags, and then the stream."""


class Frames:
    def __init__(self) -> None:
        self._held = b""
        self._preface_bytes = _PREFACE_BYTES

    def tidied(self, data: bytes) -> bytes:
        """The frames that are whole by now, less any GOAWAY, and with successive data of one stream joined."""
        preface = data[: self._preface_bytes]
        self._preface_bytes -= len(preface)
        held, start = self._held + data[len(preface) :], 0
        frames: list[tuple[bytes, bytearray]] = []
        while len(held) >= (end := start + _HEADER_BYTES + int.from_bytes(held[start : start + _LENGTH_BYTES])):
            kind, payload = held[start + _LENGTH_BYTES : start + _HEADER_BYTES], held[start + _HEADER_BYTES : end]
            follows_on = frames and kind == frames[-1][0] and kind.startswith(_PLAIN_DATA)
            if follows_on and len(frames[-1][1]) + len(payload) <= _LARGEST_FRAME_BYTES:
                frames[-1][1].extend(payload)
            elif not kind.startswith(_GOAWAY):
                frames.append((kind, bytearray(payload)))
            start = end
        self._held = held[start:]
        return preface + b"".join(len(payload).to_bytes(_LENGTH_BYTES) + kind + payload for kind, payload in frames)
