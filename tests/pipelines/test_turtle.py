"""The reader of Turtle, which extends rdflib's parser. These tests say whether another rdflib will do."""

from pathlib import Path

import pytest
from rdflib import BNode, Graph, Literal
from rdflib.compare import isomorphic

from jvrunner.graph.built_ins import read_built_in
from jvrunner.graph.description import Description
from jvrunner.graph.library import BUILT_IN
from jvrunner.graph.turtle import read_turtle
from project import ROOT


def read(text, path=Path("in.ttl")):
    read_turtle(description := Description(path), path, text)
    return description


@pytest.mark.parametrize("path", sorted((ROOT / "pipelines").rglob("*.ttl")), ids=lambda path: path.name)
def test_it_reads_what_the_public_parser_reads(path):
    assert isomorphic(read(path.read_text(), path).as_graph(), Graph().parse(path))


def test_each_statement_has_the_line_of_its_predicate():
    description = read("<s> <p1> 1 ;\n<p2> [\n<p3> 3 ] ,\n2 ;\n# <p0> 0\n<p6> '''a\nb''' .\n<t> <p8> 8 .")
    lines = {(predicate[-2:], origin.location.line) for _, predicate, _, origin in description.statements()}
    assert lines == {("p1", 1), ("p2", 2), ("p3", 3), ("p6", 6), ("p8", 8)}


def test_prefixes_and_literals_stay_as_they_were_written():
    description = read(
        "@base <http://a/b/> . @prefix é: <é#> . PREFIX : <urn:x:>\n"
        ':s :p "01"^^<http://www.w3.org/2001/XMLSchema#integer> .'
    )
    assert (description.prefixes["é"], description.prefixes[""]) == ("http://a/b/é#", "urn:x:")
    assert [str(value) for value in description.as_graph().objects() if isinstance(value, Literal)] == ["01"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (
            "<s> <p> 1 .\nsh:a <p> 1 .",
            2,
            "the prefix sh: is not declared\n  add: @prefix sh: <http://www.w3.org/ns/shacl#>",
        ),
        ("<s> <p> ( 1\nfoo:a ) .", 2, "the prefix foo: is not declared"),
        ("<s> <p> ( [ <q> 1 ] :a ) .", 1, "the prefix : is not declared"),
        ('<s> <p> "1"^^xsd:int .', 1, "the prefix xsd: is not declared"),
        (
            "<s> <p> 1 # one\n\n<q> 2 .",
            3,
            "before <q>\n  a semicolon (or a final '.' or ']') is missing after the value on line 1",
        ),
        ("<s> <p> [ <q> 1\n<r> 2 ] .", 2, "expected ';' or the end of the statement before <r>"),
        ("<s> <p> [ <q> 1 ]\n<t> <p> 2 .", 2, "is missing after the value on line 1"),
        ("<s> <p> 1 ;\n<q> hunter2 .", 2, "a property needs a value here"),
        ("<s> <p> 1 ;\n<q> .", 2, "a property needs a value here"),
        ("<s> <p> 1 ;\n<q> 2\n\n", 2, "the file ends in the middle of a statement"),
        ("<s> <p> [\n", 1, "this is not valid Turtle"),
        ('<s> <p> "hunter2 .\n', 1, "this is not valid Turtle"),
        ("<s> <p> " + "[ <p> " * 1000, 1, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_slip_is_explained(text, line, words):
    [fault] = read(text).diagnostics
    assert (fault.kind, fault.location.line) == ("syntax", line)
    assert words in str(fault)
    assert "hunter2" not in str(fault)


def test_the_built_in_declarations_are_read_as_any_other_turtle_is():
    def tree(description, node):
        """The values of each property keep their order."""
        predicates = {predicate for predicate, _, _ in description.about(node)}
        return {
            predicate: [
                tree(description, v) if isinstance(v, BNode) else v for v in description.values(node, predicate)
            ]
            for predicate in predicates
        }

    def trees(description):
        subjects = dict.fromkeys(subject for subject, *_ in description.statements())
        return [(each, tree(description, each)) for each in subjects if not isinstance(each, BNode)]

    for path in BUILT_IN.rglob("*.ttl"):
        read_built_in(quickly := Description(path), path, path.read_text())
        slowly = read(path.read_text(), path)
        assert (trees(quickly), quickly.prefixes) == (trees(slowly), slowly.prefixes), path
        assert len(quickly.statements()) == len(slowly.statements())
