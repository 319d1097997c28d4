"""Input that is rejected, empty or no RDF leaves a published graph as it was."""

from contextlib import suppress

import pytest

import jvrunner
from project import chain, channel
from rdf.graphs import PREFIXES, graph, reading, saved, through, writing

OLD = "ex:old ex:p 1 ."
CHECK = 'jvm:ShaclValidator ; jvm:shapes "shapes.ttl" ; jvm:onViolation "reject"'
COPY = 'jvm:SparqlQuery ; jvm:query "CONSTRUCT WHERE { ?s ?p ?o }"'


class File:
    def __init__(self, project):
        self.loader, self.content = writing(), lambda: saved(project)


class Graph:
    def __init__(self, server):
        self.loader = server.loader("update", 'jvm:graph ex:g ; jvm:mode "replace"')
        self.content = lambda: graph("".join(f"{quad.triple} ." for quad in server.quads()))


@pytest.fixture(params=["file", "server"])
def published(request, project):
    published = File(project) if request.param == "file" else Graph(request.getfixturevalue("oxigraph"))
    project.run(through(project, OLD, published.loader))
    return published


@pytest.mark.parametrize("between", [[], [COPY]], ids=["direct", "queried"])
@pytest.mark.parametrize("wired", [[], ["rejected"], ["report"], ["rejected", "report"]], ids=str)
def test_a_rejected_graph(project, published, wired, between):
    project.write("shapes.ttl", PREFIXES + "[] sh:targetNode ex:a ; sh:property [ sh:path ex:name ; sh:minCount 1 ] .")
    turtle = f"<check> a {CHECK} ." + through(project, "ex:a ex:p 2 .", "<check>", *between, published.loader)
    for writer in wired:
        turtle += f"<{writer}> a jvm:Discard ." + channel("check", writer, writer=writer)
    with suppress(jvrunner.RunFailed):
        project.run(turtle)
    assert published.content() == graph(OLD)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("in.nt", "", "is empty"),
        ("in.ttl", "\r\n", "is empty"),
        ("in.rdf", '<?xml version="1.0"?>\n<html xmlns="http://www.w3.org/1999/xhtml"></html>', "a web page"),
        ("in", "<!DOCTYPE html><p>Sign in", "a web page"),
        ("in.jsonld", '{"error": "expired"}', "not JSON-LD"),
        ("in.jsonld", "null", "not JSON-LD"),
        ("in.jsonld", "{ }", "not JSON-LD"),
    ],
)
def test_a_file_that_is_no_graph(project, published, name, content, words):
    project.write(name, content)
    assert words in project.failure(chain(*reading(name), published.loader))
    assert published.content() == graph(OLD)


def test_a_mapper_that_rejects_every_row(project, published):
    project.write("in.csv", "id\nno iri\n")
    project.write("map.ttl", PREFIXES + '<#M> rr:subjectMap [ rr:column "id" ; rr:class ex:T ] .')
    steps = 'jvm:TableExtractor ; jvm:source "in.csv"', 'jvm:RdfMapper ; jvm:mapping "map.ttl"'
    assert "every row was rejected" in project.failure(chain(*steps, published.loader))
    assert published.content() == graph(OLD)


def test_a_document_that_says_it_has_no_triples_does_empty_it(project, published):
    project.write("in.nt", "# none today\n")
    [written] = project.run(chain(*reading("in.nt"), published.loader)).written
    assert (written.count, published.content()) == (0, [])
