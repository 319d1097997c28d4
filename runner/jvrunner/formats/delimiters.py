"""Tells the delimiter of a CSV file from its first lines."""

import re
from collections import Counter
from collections.abc import Collection

from jvrunner import Failure

CANDIDATES = ",;\t|"
SAMPLE_CHARACTERS = 2**16
# A comma that is no decimal mark, and that has no space after it as in prose.
_HARD_COMMA = re.compile(r"(?<!\d),(?! )|,(?![\d ])")


def find_delimiter(name: str, sample: str, quote: str, wanted: Collection[str] = ()) -> str:
    """`wanted` are the names, in lower case, that the header is known to have."""
    if wanted:
        # Usually the first line tells, and the rest need not be looked at.
        for text in (sample.partition("\n")[0], sample):
            naming = [each for each in CANDIDATES if each in text and _names_all(text, each, quote, wanted)]
            if len(naming) == 1:
                return naming[0]
    lines = re.split(r"\r\n?|\n", _without_quoted(sample, quote))
    if len(sample) >= SAMPLE_CHARACTERS and len(lines) > 1:
        lines.pop()  # The sample may end in the middle of this line.
    lines = [line for line in lines if line.strip()]
    present = [each for each in CANDIDATES if any(each in line for line in lines)]
    counts = {line.count(",") for line in lines}
    has_regular_commas = len(counts) == 1 and 0 not in counts
    if has_regular_commas and not any(each in lines[0] for each in CANDIDATES[1:]):
        return ","
    if "," in present and not any(map(_HARD_COMMA.search, lines)):
        rivals = [each for each in present[1:] if 2 * sum(each in line for line in lines) >= len(lines)]
        lone_numbers = all(re.fullmatch(r"\s*[+-]?[\d.]+(,\d+)?\s*|[^,]*", line) for line in lines)
        if rivals or (lone_numbers and "," not in lines[0]):
            if not rivals:
                return ";"  # One column of numbers with decimal commas, which this leaves whole.
            present = rivals
    ranked = sorted(((_score(lines, each), each) for each in present), reverse=True)
    if len(ranked) > 1 and ranked[0][0] == ranked[1][0]:
        one, other = (repr(each) for _, each in ranked[:2])
        raise Failure(f"{name} could be split at {one} or at {other}; say which with jvm:delimiter")
    if ranked and (ranked[0][1] in lines[0] or 2 * ranked[0][0][0] >= len(lines)):
        return ranked[0][1]
    return ","


def _without_quoted(sample: str, quote: str) -> str:
    if not quote:
        return sample
    q = re.escape(quote)
    return re.sub(rf"(?<![^,;\t| \r\n]){q}(?:[^{q}]|{q}{q})*+(?:{q}|\Z)", "x", sample)


def _names_all(sample: str, delimiter: str, quote: str, wanted: Collection[str]) -> bool:
    rows = (
        {cell.strip(f" {quote}") for cell in line.split(delimiter)} for line in sample.casefold().splitlines()[:100]
    )
    return any(row.issuperset(wanted) for row in rows)


def _score(lines: list[str], delimiter: str) -> tuple[int, int, int]:
    """The lines that it splits, those that it splits into the usual number of cells, and that number."""
    counts = Counter(count for line in lines if (count := line.count(delimiter)))
    usual, agreeing = max(counts.items(), key=lambda item: item[::-1], default=(0, 0))
    return counts.total(), agreeing, usual
