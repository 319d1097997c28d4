"""Patterns are written as in JavaScript, and are run by RE2."""

import re

from jvrunner.schema.expression import ExpressionError

_SPACES = r"\t-\r\p{Zs}\x{2028}\x{2029}\x{FEFF}"
_PIECE = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|\[\^\]|\(\?<(?=\w)|.", re.DOTALL)
# Escaped, these are just letters to JavaScript. The others mean something to it or to RE2.
_PLAIN_LETTERS = "aeghijlmoqyCFGHIJKLMNORTUVXY"
_RESPELLED = {r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]", "[^]": "(?s:.)", "(?<": "(?P<"}


def to_re2(pattern: str) -> str:
    """`pattern` in RE2's spelling, once RE2 has accepted it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    pieces, in_class = [], False
    for piece in _PIECE.findall(pattern):
        if piece.startswith(r"\u") and len(piece) == 6:
            pieces.append(rf"\x{{{piece[2:]}}}")
        elif len(piece) == 2 and (not piece.isascii() or piece[1] in _PLAIN_LETTERS):
            pieces.append(piece[1])
        elif in_class:
            pieces.append(_SPACES if piece == r"\s" else piece)
        else:
            pieces.append(_RESPELLED.get(piece, piece))
        in_class = piece == "[" or (in_class and not piece.endswith("]")) or (in_class and piece == r"\]")
    try:
        pc.match_substring_regex(pa.nulls(1, pa.string()), spelled := "".join(pieces))
    except (pa.ArrowInvalid, UnicodeError) as error:
        reason = str(error).removeprefix("Invalid regular expression: ")
        if re.search(r"\(\?<?[=!]|\\[1-9]", pattern):
            reason += "; look-around and back-references are not supported"
        raise ExpressionError(f"RE2 cannot run /{pattern}/: {reason}") from None
    return spelled
