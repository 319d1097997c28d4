"""Value types and their constraints."""

import pytest

from project import chain, literal
from tables.blocks import column


@pytest.mark.parametrize(
    ("base", "constraint", "good", "bad", "reason"),
    [
        (
            "integer",
            "RangeConstraint ; jvm:lowerBound 0 ; jvm:upperBound 9",
            ["0", "9", ""],
            ["-1"],
            "must be at least 0",
        ),
        (
            "integer",
            "RangeConstraint ; jvm:upperBound 9.5 ; jvm:upperBoundInclusive false",
            ["9"],
            ["10"],
            "must be less than 9.5",
        ),
        (
            "date",
            'RangeConstraint ; jvm:lowerBound "2024-01-01"^^xsd:date',
            ["2024-01-01"],
            ["2023-12-31"],
            "must be at least 2024-01-01",
        ),
        ("text", "LengthConstraint ; jvm:maxLength 2", ["üü", "😀"], ["a😀"], "must have a length of at most 2"),
        ("text", r'RegexConstraint ; jvm:regex "^\\d\\s\\u00fc"', ["1\xa0ü!"], ["a 1"], r"must match /^\d\s\u00fc/"),
        ("text", 'AllowlistConstraint ; jvm:allowlist ( "a" "b" )', ["a"], ["A"], 'must be one of "a", "b"'),
        ("integer", "DenylistConstraint ; jvm:denylist ( 1 )", ["2"], ["1"], "must not be one of 1"),
        (
            "integer",
            'ExpressionConstraint ; jvm:expression "10 / value > 1" ; rdfs:comment "is odd"',
            ["2"],
            ["0"],
            "is odd",
        ),
    ],
)
def test_constraints(project, base, constraint, good, bad, reason):
    types = f"""<V> a jvm:ValueType ; jvm:base <W> .
        <W> a jvm:ValueType ; jvm:base jvm:{base} ; jvm:constraint [ a jvm:{constraint} ] ."""
    assert len(column(project, "<V>", good + bad, more=types)) == len(good)
    assert [(row["column"], row["value"], row["reason"]) for row in project.rejects()] == [("v", bad[0], reason)]


def test_a_compound_type_has_constraints_across_its_fields(project):
    project.write("in.csv", "from,to\n1,2\n3,2\n,2\n1,\n")
    span = f"""<Span> a jvm:ValueType ; jvm:fields ( [ jvm:name "from" ; jvm:type jvm:integer ; jvm:required true ]
        [ jvm:name "to" ; jvm:type jvm:integer ] [ jvm:name "note" ; jvm:optional true ] ) ;
        jvm:constraint [ a jvm:ExpressionConstraint ; jvm:expression {literal("from <= to")} ] ."""
    project.run(chain('jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns <Span>', "probe:Collect") + span)
    assert project.collected() == [{"from": 1, "to": 2, "note": None}, {"from": 1, "to": None, "note": None}]
    assert [(row["line"], row["reason"]) for row in project.rejects()] == [
        ("3", "must satisfy from <= to"),
        ("4", "is required"),
    ]
