"""Spells a JSON list as an array of PostgreSQL. Numbers and objects keep the text that they came with."""

import json
import re
from collections.abc import Iterator

_DECODER = json.JSONDecoder()
_SEPARATOR = re.compile(r"\s*,?\s*")


def from_json_list(text: str, holds_json: bool) -> str:
    """Any other text stays as it is, for the server to read or to refuse."""
    try:
        if not isinstance(json.loads(text), list):
            return text
        array = _array(text.strip(), holds_json)
        return text if b"\0" in array.encode() else array
    except (ValueError, RecursionError):
        return text


def _array(text: str, holds_json: bool) -> str:
    return "{" + ",".join(_element(member, holds_json) for member in _members(text)) + "}"


def _element(member: str, holds_json: bool) -> str:
    if member == "null":
        return "NULL"
    if member.startswith("[") and not holds_json:
        return _array(member, holds_json)
    if member.startswith('"') and not holds_json:
        member = json.loads(member)
    return '"' + member.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _members(text: str) -> Iterator[str]:
    end = 1
    while (gap := _SEPARATOR.match(text, end)) and text[gap.end()] != "]":
        _, end = _DECODER.raw_decode(text, gap.end())
        yield text[gap.end() : end]
