"""Turtle for the processors in plugins/ledgers.py."""

import json

from project import ROOT, literal

LEDGERS = (
    "@prefix ledger: <https://example.org/ledger#> . "
    f"<> owl:imports <{(ROOT / 'tests/plugins/ledgers.ttl').as_uri()}> .\n"
)


def stream(*transactions, kind="Stream", name="source", more=""):
    """An endless source, to be named in a chain as <source>."""
    return f"{LEDGERS}<{name}> a ledger:{kind} ; ledger:sends {literal(json.dumps(transactions))} ; {more} .\n"


def book(file="book", more=""):
    return f'ledger:Loader ; ledger:file "{file}" ; {more}'


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def numbers(path):
    return [int(line) for line in lines(path)]
