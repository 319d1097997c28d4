"""What `validate` knows of mappings and queries."""

from jvrunner.checks import Diagnostic, Findings, Output, Use, Value
from jvrunner_processors.rdf.rml.model import find_column
from jvrunner_processors.rdf.sparql import Sparql, read_query

_QUADS = "https://w3id.org/conn/jvm#Quads"
_TABLE = "https://w3id.org/conn/jvm#Table"


def sparql(value: Value) -> Sparql:
    return read_query(value.text, value.prefixes)


def sparql_query(use: Use) -> Findings:
    hint = "CONSTRUCT and DESCRIBE give quads; SELECT and ASK give a table"
    yield Output(carries=_QUADS if use.arguments["query"].gives_quads else _TABLE, hint=hint)


def rdf_mapper(use: Use) -> Findings:
    if (columns := use.columns) is None:
        return
    for name, location in use.arguments["mapping"].columns.items():
        if find_column(name, columns) is None:
            message = f"the mapping of {use.title} {columns.missing(name)}"
            yield Diagnostic(location, "wrong-column", message, columns.hint)
