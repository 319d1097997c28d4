"""The names of text encodings."""

import codecs


def codec_name(label: str) -> str:
    """Python's name for a text encoding. Raises `ValueError`."""
    try:
        # Of the web's labels, Python lacks this one.
        name = codecs.lookup("iso8859-8" if label == "logical" else label).name
        b"".decode(name) + "".encode(name).decode(name)
    except LookupError:
        raise ValueError('no such encoding is known; try "utf-8", "cp1252" or "latin1"') from None
    return name
