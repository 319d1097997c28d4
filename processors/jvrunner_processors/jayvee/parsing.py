"""Parses a model, or reports its syntax errors."""

import re
from collections.abc import Iterator
from functools import cache
from inspect import cleandoc
from itertools import pairwise

from lark import Lark, Token, UnexpectedInput, UnexpectedToken

from jvrunner import did_you_mean
from jvrunner.schema.grammar import parser
from jvrunner_processors.jayvee.grammar import MODEL, OPENING_WORDS
from jvrunner_processors.jayvee.source import Source
from jvrunner_processors.jayvee.syntax import Builder, Model

MAX_CHARACTERS = 2**20
MAX_ERRORS = 20
_REST_OF_STATEMENT = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|//.*|[^"';{}])*+;""")
_COMMENT = re.compile(r"//+ ?([^\n]*)|/\*(.*?)\*/", re.DOTALL)
_DESCRIBED = {"NAME": "a name", "STRING": "text in quotes", "$END": "the end of the file"}
_ADVICE = {
    "#": "a comment starts with //",
    "=": "a property is set with ':', and values are compared with '=='",
    **dict.fromkeys("“”„‘’", "use straight quotes"),
}


@cache
def _parser() -> Lark:
    return parser(MODEL, "model", propagate_positions=True)


def parse(source: Source) -> Model | None:
    if len(source.text) > MAX_CHARACTERS:
        source.refuse(0, "limit", f"a model may have {MAX_CHARACTERS:,} characters", "split it, and join with `use`")
        return None
    try:
        return Builder().transform(_parser().parse(source.text))
    except UnexpectedInput:
        _report_errors(source)
        return None


def comments(text: str) -> Iterator[tuple[int, bool, list[str]]]:
    """Each comment of a valid model: its line, whether it starts that line, and its words line by line."""
    # Only the lexer can tell comments from patterns and strings: they are what it leaves between tokens.
    tokens = _parser().parse_interactive(text).exhaust_lexer()
    edges = [0, *(edge or 0 for token in tokens for edge in (token.start_pos, token.end_pos)), len(text)]
    line, counted = 1, 0
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for found in _COMMENT.finditer(text, start, end):
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            words = cleandoc(re.sub(r"(?m)^\s*\*+ ?", "", found[2])).strip() if found[1] is None else found[1]
            lines = [each.rstrip() for each in words.splitlines()] or [""]
            yield line, start == 0 or "\n" in text[start : found.start()], lines


def _report_errors(source: Source) -> None:
    """After each error its statement is blanked out, which moves nothing, and the text is parsed again."""
    text = source.text
    for _ in range(min(MAX_ERRORS, MAX_CHARACTERS // len(text))):
        if not (fault := _Fault.first_in(text)):
            return
        offset, message, hint = fault.words()
        source.refuse(offset, "syntax", message, hint)
        if not (span := fault.statement()):
            return
        start, end = span
        text = text[:start] + re.sub(r"[^\n]", " ", text[start:end]) + text[end:]


class _Fault:
    def __init__(self, text: str, before: list[Token], offset: int, expected: set[str]) -> None:
        self.text, self.before, self.offset, self.expected = text, before, offset, expected
        self.previous_end = (before[-1].end_pos or 0) if before else 0

    @classmethod
    def first_in(cls, text: str) -> "_Fault | None":
        before: list[Token] = []
        parsing = _parser().parse_interactive(text)
        try:
            for token in parsing.lexer_thread.lex(parsing.parser_state):  # type: ignore[no-untyped-call]
                # Where no name can follow, the lexer would find the keyword `in` at the start of `inputColumns`.
                if token.isidentifier() and re.match(r"\w", text[token.end_pos : token.end_pos + 1]):
                    raise UnexpectedToken(token, set())  # type: ignore[no-untyped-call]
                parsing.feed_token(token)
                before.append(token)
            offset = len(text)
        except UnexpectedInput as error:
            offset = error.pos_in_stream or 0
        expected = parsing.accepts()  # type: ignore[no-untyped-call]
        return None if offset == len(text) and "$END" in expected else cls(text, before, offset, expected)

    def words(self) -> tuple[int, str, str]:
        """The offset, message and hint. They quote no string, since that may be a password."""
        ahead = self.text[self.offset :]
        if self._lacks_semicolon():
            return self.previous_end, "a ';' is missing here", "it ends each property, pipe and statement"
        if not ahead:
            return self.previous_end, "the file ends too early", f"expected {self._expectation()}"
        if ahead.startswith("/*") or (ahead[0] in "\"'" and ahead[0] not in ahead[1:]):
            return self.offset, f"this {'comment' if ahead[0] == '/' else 'quote'} is never closed", ""
        if "STRING" in self.expected and ahead[0] == "/":
            return self.offset, "this pattern does not end", "write it on one line, like /^[a-z]+$/, without flags"
        if self.expected == {self._terminal("->")} and (guess := did_you_mean(self.before[-1], OPENING_WORDS)):
            return self.before[-1].start_pos or 0, f"unexpected '{self.before[-1]}'{guess}", ""
        word = spelled[0] if (spelled := re.match(r"\w{1,40}|->", ahead)) else ahead[0]
        found = "text in quotes" if word in "\"'" else repr(word)
        guess = did_you_mean(word, filter(str.isidentifier, self._spellings()))
        return self.offset, f"unexpected {found}{guess}", _ADVICE.get(word) or f"expected {self._expectation()}"

    def statement(self) -> tuple[int, int] | None:
        """The span of the faulty statement, unless braces leave it in doubt."""
        start = depth = 0
        for previous, token in pairwise(self.before):
            # A brace after a name opens a body. Any other is within a statement: a row, a `use` or a `pipe`.
            if token == "{" and previous.type != "NAME":
                depth += 1
            elif depth:
                depth -= token == "}"
            elif token in (";", "{", "}"):
                start = token.end_pos or 0
        rest = _REST_OF_STATEMENT.match(self.text, self.offset)
        end = self.offset if self._lacks_semicolon() else rest and rest.end()
        return (start, end) if end and not depth else None

    def _lacks_semicolon(self) -> bool:
        ahead, gap = self.text[self.offset : self.offset + 100], self.text[self.previous_end : self.offset]
        starts_statement = re.match(r"\w+\s*:|\}|\Z", ahead) or ("\n" in gap and ahead[:1].isidentifier())
        return self._terminal(";") in self.expected and bool(starts_statement)

    def _terminal(self, spelling: str) -> str:
        return next(terminal.name for terminal in _parser().terminals if terminal.pattern.value == spelling)

    def _spellings(self) -> list[str]:
        fixed = [terminal for terminal in _parser().terminals if terminal.pattern.type == "str"]
        return sorted(terminal.pattern.value for terminal in fixed if terminal.name in self.expected)

    def _expectation(self) -> str:
        if "NUMBER" in self.expected:
            return "a value"
        spellings = self._spellings()
        if "==" in spellings:
            spellings = [spelling for spelling in spellings if spelling in (";", ",", ")", "]", "}", "with", "else")]
        elif "NAME" in self.expected and "block" in spellings:
            return "a block, a pipe, a definition or '}'"
        *others, last = [*map(repr, spellings), *(_DESCRIBED[name] for name in _DESCRIBED if name in self.expected)]
        return f"{', '.join(others)} or {last}" if others else last
