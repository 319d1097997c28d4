"""The quick engine may pass only what pySHACL passes, and should pass all of that."""

import random
import re

import pyshacl
import shifty
from rdflib import RDF, SH, BNode, Literal, URIRef

from jvrunner.checking import check
from jvrunner.graph import describe_library
from jvrunner.graph.library import is_built_in
from jvrunner.graph.vocabulary import JVM, PREFIXES
from jvrunner.validation.quick import in_rust, surely_conforms
from project import ROOT, chain

TEXTS = [
    "", "a", "a\n", "a b", "1a", "é", "e\u0301", "²", "a‿b", "٣", "a:b", ";", "\x00", "x.ZIP", "x.ttl", "m.py:C",
    "%d/%m/%Y", "%d", "%%Y", "10 %", "2024-01-31", "127.0.0.1", "localhost\n", "http://a/?default", "a" * 101,
]  # fmt: skip
VALUES = [
    *map(Literal, (0, -1, 10**30, 1.5, True, "", "a\n", "x.zip")),
    Literal("a", lang="en"),
    Literal("1.5", datatype=PREFIXES["xsd"] + "integer"),
    Literal("1", datatype=PREFIXES["xsd"] + "int"),
    URIRef("https://example.org/a"),
    JVM.text,
    RDF.nil,
    BNode(),
]


def test_no_built_in_pattern_passes_more_in_rust():
    library, _ = describe_library([])
    patterns = {str(value) for _, name, value, at in library.statements() if name == SH.pattern and is_built_in(at)}
    assert len(patterns) > 10
    for pattern in patterns:
        targets = ", ".join(Literal(text).n3() for text in TEXTS)
        shape = f"<a:s> <{SH.targetNode}> {targets} ; <{SH.pattern}> {Literal(pattern).n3()} ."
        _, report, _ = shifty.validate(b"<a:a> <a:b> <a:c> .", in_rust(shape.encode()))
        refused = set(map(str, report.objects(None, SH.focusNode)))
        assert refused == {text for text in TEXTS if not re.search(pattern, text)}, pattern


def test_both_engines_agree_on_spoiled_pipelines(project):
    rng = random.Random(1)
    csv = 'jvm:TableExtractor ; jvm:source "a.csv" ; jvm:delimiter ";" ; jvm:skipRows 1'
    for path in (ROOT / "pipelines/weather.ttl", project.pipeline(chain(csv, 'jvm:CsvLoader ; jvm:file "b.csv"'))):
        description = check(path, {}).description
        assert surely_conforms(description)
        written = [statement for statement in description.statements() if not statement[3].library]
        for subject, predicate, value, origin in rng.sample(written, 5):
            spoiled = (subject, predicate, rng.choice(VALUES))
            description.remove(subject, predicate, value)
            description.add(*spoiled, origin)
            graph = description.as_graph()
            assert surely_conforms(description) == pyshacl.validate(graph, shacl_graph=graph, inplace=True)[0], spoiled
            description.remove(*spoiled)
            description.add(subject, predicate, value, origin)
