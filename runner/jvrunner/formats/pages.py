"""Recognises the pages that a server sends with status 200 in place of the data."""

import re
from http import HTTPStatus

import pyarrow as pa

from jvrunner import Failure

_DOCUMENT = re.compile(
    r"""(?: \s* <!--.*?--> )*+ \s* < (?: [!?] \s* (?:doctype|xml|php) | (?:html|head|body) (?:\s|>(?![,;\t|])) )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_BELOW_A_FEW_WORDS = re.compile(r'[^"]{0,1000}?^[ \t]*<(?:!doctype html|html[\s>])', re.IGNORECASE | re.MULTILINE)
_FIRST_TAG = re.compile(r"<(?:!--|[a-z][\w:-]*(?:\s[^<>]*)?/?>)", re.IGNORECASE)
_MARKUP = re.compile(r"</\w|/>|-->|<\w+\s+[\w-]+\s*=")
_END_OF_PART = re.compile(r"</(?:html|head|body)>\s*(?:<|\Z)", re.IGNORECASE)

_STATUSES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= 400)
_STATUS_LINE = re.compile(
    rf"(?:http\S* )?(?:error\W*)?(?:[45]\d\d\W*)?(?:{_STATUSES}|gateway time-out)[.!]?"
    r"|(?:http )?error\W+(?:code\W*)?\d+",
    re.IGNORECASE,
)
_APOLOGY = re.compile(
    r"\b(?:(?:down|closed|offline) for|under|undergoing|scheduled|planned|due to) maintenance"
    r"|maintenance (?:mode|in progress)"
    r"|(?:please|must) (?:sign|log)[ -]?in|(?:sign|log)[ -]?in (?:required|to continue)|authentication required"
    r"|session (?:has )?expired|access denied|try again later|temporarily unavailable|limit exceeded|be right back",
    re.IGNORECASE,
)
_DELIMITER = re.compile(r"[,;](?! )|[\t|]")
_NOTICE_CHARACTERS = 1000
_NOTICE_LINES = 5
_TABLE_TYPE = re.compile("csv|separated-values|ms-excel")
_DOUBTED = b"jvrunner.doubted"


def refuse_page(name: str, start: str) -> None:
    """Raises `Failure` if the text that begins with `start` is a web page, or a server's notice in plain words."""
    start = start.lstrip("\ufeff").strip()
    if _DOCUMENT.match(start) or _BELOW_A_FEW_WORDS.match(start) or _is_part_of_a_page(start):
        raise Failure(f"{name} is a web page or XML, not a table")
    if len(start) < _NOTICE_CHARACTERS and _is_notice([line.strip() for line in start.splitlines() if line.strip()]):
        raise Failure(f'{name} is a notice, not a table: "{start.splitlines()[0][:100]}"')


def may_be_a_notice(name: str, media_type: str, text: str, delimiter: str) -> bool:
    """Whether an answer is too slight to show that it is a table: it has no rows, or a few of one column.

    A name like a.csv counts for little, since a proxy's error comes from the same address.
    """
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if _TABLE_TYPE.search(media_type) or len(lines) > _NOTICE_LINES:
        return False
    is_named_csv = name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    # Prose has a space after each comma, and seldom as many commas in each line.
    has_columns = delimiter in lines[0].replace(", ", "").replace("; ", "")
    if len(lines) == 1:
        return not (is_named_csv and has_columns)
    if has_columns or (delimiter in lines[0] and len({line.count(delimiter) for line in lines}) == 1):
        return False
    return not is_named_csv or " " in lines[0]


def doubted(sheet: pa.RecordBatch) -> pa.RecordBatch:
    """Marks cells that `may_be_a_notice`, for the step that knows whether the pipeline expects such a table."""
    return sheet.replace_schema_metadata({**sheet.schema.metadata, _DOUBTED: b""})


def is_doubted(sheet: pa.RecordBatch) -> bool:
    return _DOUBTED in (sheet.schema.metadata or {})


def _is_part_of_a_page(start: str) -> bool:
    """A header like <DATE>,<OPEN> has no other markup, and a row whose first cell is HTML goes on after it."""
    if not _FIRST_TAG.match(start):
        return False
    ends_in_a_tag = start.partition("\n")[0].rstrip().endswith(">") or start.endswith(">")
    return bool(_END_OF_PART.search(start) or (ends_in_a_tag and _MARKUP.search(start[:4096])))


def _is_notice(lines: list[str]) -> bool:
    """If the first line were a header that happens to read like a notice, cells would follow rather than sentences."""
    if not lines or any(_DELIMITER.search(line) for line in lines) or not all(" " in line for line in lines[1:]):
        return False
    separators = {line.count(",") + line.count(";") for line in lines}
    if len(lines) > 1 and len(separators) == 1 and 0 not in separators:
        return False
    if _STATUS_LINE.fullmatch(lines[0]):
        return len(lines) == 1 or " " in lines[0]
    return bool(_APOLOGY.search(lines[0]))
