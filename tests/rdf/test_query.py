"""SparqlQuery."""

import datetime

import pyarrow.parquet
import pyoxigraph as ox
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from project import chain, literal
from rdf.graphs import endless, graph, odd_text, saved, through, writing

TABLE = 'jvm:ParquetLoader ; jvm:file "out.parquet"'


def query(text, properties=""):
    return f"jvm:SparqlQuery ; jvm:query {literal(text)} ; {properties}"


def selected(project, data, text, properties=""):
    project.run(through(project, data, query(text, properties), TABLE))
    return pyarrow.parquet.read_table(project / "out.parquet").to_pydict()


def test_construct_gives_quads_and_joins_blank_nodes_across_batches(project):
    data = "_:x ex:first 1 ." + "".join(f"ex:a ex:filler {n} ." for n in range(2000)) + "_:x ex:last 2 ."
    text = "CONSTRUCT { ?x ex:sum ?sum } { ?x ex:first ?a ; ex:last ?b BIND(?a + ?b AS ?sum) }"
    project.run(through(project, data, query(text), writing()))
    assert saved(project) == graph("[] ex:sum 3 .")


@pytest.mark.parametrize(
    ("terms", "values"),
    [
        ('-1 UNDEF "2"^^xsd:int', [-1, None, 2]),
        ('1 1.5 2e0 "INF"^^xsd:double', [1.0, 1.5, 2.0, float("inf")]),
        ("true false", [True, False]),
        ('"2013-02-01"^^xsd:date', [datetime.date(2013, 2, 1)]),
        ('"2013-02-01T06:00:00+01:00"^^xsd:dateTime', [datetime.datetime(2013, 2, 1, 5, tzinfo=datetime.UTC)]),
        ('"2013-02-01T06:00:00"^^xsd:dateTime', [datetime.datetime(2013, 2, 1, 6)]),
        ('ex:a "" "b"@en 1', ["https://example.org/a", "", "b", "1"]),
        ('"007" "true"', ["007", "true"]),
        ("1 99999999999999999999", ["1", "99999999999999999999"]),
        ("UNDEF", [None]),
        ("", []),
    ],
)
def test_select_gives_a_table_with_the_types_of_its_values(project, terms, values):
    [found] = selected(project, "", f"SELECT ?v {{ VALUES ?v {{ {terms} }} }}").values()
    assert [(type(value), value) for value in found] == [(type(value), value) for value in values]


@settings(max_examples=8)
@given(st.lists(odd_text, min_size=10, max_size=60))
def test_any_text_is_selected_as_it_is(project, texts):
    data = "".join(f"ex:n{n} ex:n {n} ; ex:text {ox.Literal(text)} ." for n, text in enumerate(texts))
    assert selected(project, data, "SELECT ?text ?n { [] ex:n ?n ; ex:text ?text } ORDER BY ?n")["text"] == texts


def test_named_graphs_are_apart_unless_merged(project):
    data, text = "ex:g { ex:a ex:p 1 }", "ASK { ex:a ex:p 1 }"
    assert selected(project, data, text) == {"answer": [False]}
    assert selected(project, data, text, "jvm:mergeGraphs true") == {"answer": [True]}
    assert selected(project, data, "SELECT ?g { GRAPH ?g { ?s ?p ?o } }") == {"g": ["https://example.org/g"]}


def test_an_endless_input_is_queried_a_transaction_at_a_time(project):
    count = query("SELECT (COUNT(*) AS ?n) { ?s ?p ?o }")
    store = 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "counts"'
    project.run(chain(*endless("ex:a ex:p 1, 2 .", "ex:a ex:p 3 ."), count, store))
    assert project.sql("SELECT n FROM counts") == [(2,), (1,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT *\n{ ?s ?p }", "not valid SPARQL, at or before its line 2"),
        ("SELECT * { ?s foaf:name ?o }", "the prefix foaf: is not declared"),
        ("DELETE WHERE { ?s ?p ?o }", "DELETE is an update"),
        ("SELECT (ex:f(1) AS ?x) {}", "<https://example.org/f> is not supported"),
        ("SELECT * " + "{" * 9999 + "}" * 9999, "can nest 64 deep"),
        ("ASK { FILTER(1" + "+?a" * 99_999 + ") }", "2,000 patterns and operators"),
        ("CONSTRUCT WHERE { ?s ?p ?o }", "writes jvm:Quads, but jvm:ParquetLoader reads jvm:Table"),
    ],
    ids=range(7),
)
def test_a_wrong_query_is_refused_before_the_run(project, text, message):
    [fault] = project.faults(through(project, "", query(text), TABLE))
    assert message in fault.message


def test_the_largest_query_allowed_runs(project):
    text = "SELECT ?o { ?s ?p ?o FILTER(?o" + "+?o" * 1990 + " > 0) }"
    assert selected(project, "ex:a ex:p 1 .", text) == {"o": [1]}


def test_a_query_calls_no_server(project, listener):
    for call in (
        f"SERVICE <{listener.url}>",
        f"?s ?p 1sErViCeSILENT<{listener.url}>",
        f"FILTER(?a<?b)service<{listener.url}>#>\n",
    ):
        assert len(project.faults(through(project, "", query(f"ASK {{ {call} {{ ?s ?p ?o }} }}"), TABLE))) == 1
    harmless = f'SELECT ?service FROM <{listener.url}> {{ BIND("SERVICE" AS ?service) OPTIONAL {{ ?s a ex:Service }} }}'
    assert selected(project, "", harmless) == {"service": ["SERVICE"]}
    assert listener.requests == []
