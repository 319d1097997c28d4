"""Proves a SPARQL query before the run, with the parser that will run it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate

import pyoxigraph as ox

# The parser and the evaluator recurse, and a stack that runs out ends the process.
MAX_DEPTH = 64
MAX_PARTS = 2000

_QUOTED = re.compile(
    r'''"""(?:[^\\]|\\.)*?"""|\'\'\'(?:[^\\]|\\.)*?\'\'\'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|<[^<>\s]*>|#[^\n]*''',
    re.DOTALL,
)


@dataclass(frozen=True)
class Sparql:
    """A query that parses, and that calls no other server."""

    text: str
    prefixes: Mapping[str, str]
    gives_quads: bool


def read_query(text: str, prefixes: Mapping[str, str]) -> Sparql:
    """Raises ValueError with the reason."""
    bare = _QUOTED.sub(" ", text)
    depths = accumulate(1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", bare))
    if max(depths, default=0) > MAX_DEPTH or len(re.findall(r"[(\[{.;,+*/|&!-]", bare)) > MAX_PARTS:
        raise ValueError(f"a query can nest {MAX_DEPTH} deep and have {MAX_PARTS:,} patterns and operators")
    usable = {}
    for name, iri in prefixes.items():
        with suppress(ValueError):
            usable[name] = ox.NamedNode(iri).value
    try:
        # Misspelling "service" breaks the keyword and nothing else, so the parser itself shows that it is not used.
        result = ox.Store().query(_misspelt(text), prefixes={_misspelt(name): iri for name, iri in usable.items()})
    except SyntaxError as error:
        raise ValueError(_explain(error, bare, usable)) from None
    except RuntimeError as error:
        raise ValueError(str(error)) from None
    return Sparql(text, usable, isinstance(result, ox.QueryTriples))


def _misspelt(text: str) -> str:
    return re.sub("(servic)e", r"\1x", text, flags=re.IGNORECASE)


def _explain(error: SyntaxError, bare: str, prefixes: Mapping[str, str]) -> str:
    if re.search(r"(?<![\w?$:-])service(?![\w:-])", bare, re.IGNORECASE):
        return "SERVICE would call another server; fetch that data with a jvm:HttpExtractor"
    if update := re.search(r"(?<![\w?$:-])(insert|delete|load|clear|drop)(?![\w:-])", bare, re.IGNORECASE):
        return f"{update[0]} is an update, and this takes SELECT, CONSTRUCT, DESCRIBE or ASK"
    declared = {*prefixes, "_", *re.findall(r"prefix\s*([\w.-]*):", bare, re.IGNORECASE)}
    for prefix in re.findall(r"(?<![\w:.-])([\w-]*):", bare):
        if prefix not in declared:
            return f"the prefix {prefix}: is not declared, in the query or in the pipeline"
    # The parser's list of expected tokens rarely helps the user.
    place = re.match(r"error at (\d+):(\d+)", error.msg)
    return f"it is not valid SPARQL, at or before its line {place[1]}, column {place[2]}" if place else error.msg
