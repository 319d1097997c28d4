"""What a runner is sent of a processor."""

import json

import pytest
from rdflib import RDF, Graph, Literal, Namespace, URIRef

from project import chain

RDFC = Namespace("https://w3id.org/rdf-connect#")
FETCH = '<it> a rdfc:Fetch ; rdfc:url "u" ;'


def variable(key, more=""):
    return f'[ a rdfl:EnvVariable ; rdfl:envKey "{key}" {more} ]'


def test_values_have_the_types_of_their_shapes(reading):
    found = reading.arguments("""
        <it> a rdfc:Fetch ; rdfc:url <https://example.org/a> ; rdfc:limit "5" ; rdfc:pause 2 ; rdfc:follow false ;
            rdfc:after "0000-01-31T12:00:00Z" ; rdfc:retry [ rdfc:code ( 503 500 ), 429 ] ;
            rdfc:strategy [ a rdfc:PatientRetry ; rdfc:code 1 ] ; rdfc:path ( ex:a ex:b ) ;
            rdfc:shape [ a sh:NodeShape ; sh:targetClass rdfc:Other ; sh:property [ sh:minCount "no SHACL" ] ] .""")
    assert found.pop("path") and found.pop("thing") and found.pop("shape")
    assert json.dumps(found) == json.dumps(
        {
            "url": "https://example.org/a",
            "limit": 5,
            "pause": 2.0,
            "follow": False,
            "after": "0000-01-31T12:00:00Z",
            "method": "GET",
            "retry": {"codes": [503, 500, 429], "then": []},
            "strategy": {"hours": 2, "codes": [1], "then": []},
        }
    )


def test_the_config_comes_from_the_class(reading, project):
    instance = reading.instance(f"{FETCH} .")
    assert json.loads(instance.config)["file"] == (project / "node_modules/package/fetch.js").as_uri()
    assert (instance.runner.command, instance.runner.folder) == ("touch started", project.folder)
    assert not list(project.folder.glob("started*"))


def test_the_statements_have_iris_channels_defaults_and_parameters(reading):
    steps = ('rdfc:Send ; rdfc:text "z", [ jvm:parameter "P" ], "a"', "rdfc:Echo")
    pipeline = reading.load(f"{chain(*steps)} <it> a ex:Tagged, rdfc:Fetch ; rdfc:url 'u' .", P='"\n\\é')
    send, echo, fetch = (pipeline.steps[name].arguments["instance"] for name in ("Send", "Echo", "it"))
    assert send.runner == echo.runner
    graph = Graph().parse(data=send.runner.pipeline, format="nt")
    assert graph.value(URIRef(send.iri), RDFC.writer) == URIRef(send.writers["writer"])
    assert graph.value(URIRef(echo.iri), RDFC.reader) == URIRef(echo.readers["reader"])
    assert (echo.writers, graph.value(URIRef(echo.iri), RDFC.writer)) == ({}, None)
    assert graph.value(URIRef(fetch.iri), RDFC.method) == Literal("GET")
    assert next(graph.objects(URIRef(fetch.iri), RDF.type)) == RDFC.Fetch
    assert list(map(str, graph.objects(URIRef(send.iri), RDFC.text))) == ["z", '"\n\\é', "a"]
    assert json.loads(send.arguments)["texts"] == ["z", '"\n\\é', "a"]


def test_a_runner_learns_nothing_of_our_processors(reading):
    ours = 'jvm:HttpExtractor ; jvm:url "https://example.org/" ; jvm:headers [ jvm:name "K" ; jvm:value "hidden" ]'
    assert "hidden" not in reading.instance(chain(ours, "rdfc:Echo"), "Echo").runner.pipeline


def test_variables_come_from_the_command_the_environment_or_their_default(reading, monkeypatch):
    for name, value in {"URL": "overridden", "LIMIT": "7", "FOLLOW": ""}.items():
        monkeypatch.setenv(name, value)
    found = reading.arguments(
        f"""<it> a rdfc:Fetch ; rdfc:url {variable("URL")} ; rdfc:retry [ rdfc:code {variable("LIMIT")} ] ;
        rdfc:follow {variable("FOLLOW", "; rdfl:envDefault 'true'")} ;
        rdfc:method {variable("NOT_SET", "; rdfl:envDefault 'PUT'")} .""",
        URL="given",
    )
    assert found == {"url": "given", "follow": True, "method": "PUT", "retry": {"codes": [7], "then": []}}


def test_values_keep_their_spelling(reading):
    nested = f"rdfc:shape [ ex:pin {variable('PIN', '; rdfl:envDefault 1')} ]"
    turtle = f"{FETCH} rdfc:password 007 ; rdfc:after {variable('DAY')} ; {nested} ."
    found = reading.arguments(turtle, DAY="2025-01-31", PIN="0042")
    assert (found["password"], found["after"]) == ("007", "2025-01-31")
    assert found["shape"] == {"https://example.org/pin": [{"@value": "0042"}]}


def test_variables_and_passwords_are_secret(reading):
    turtle = f"""<it> a rdfc:Fetch ; rdfc:url {variable("A")} ; rdfc:password "sesame" ; rdfc:limit {variable("B")} .
        <other> a rdfc:Fetch ; rdfc:url {variable("C", "; jvm:secret false")} ."""
    pipeline = reading.load(turtle, A="hunter2", B="1000", C="public")
    assert pipeline.secrets.redact("hunter2 sesame 1000 public") == "*** *** 1000 public"
    assert "hunter2" not in repr(pipeline)
    assert reading.faults(turtle, parameters={"A": "a", "B": "hunter3", "C": "c"}) == [
        'pipeline.ttl:1: rdfc:limit of <it> (rdfc:Fetch) is "***", but must be an integer, like 10'
    ]


def test_an_object_may_refer_to_itself(reading):
    assert reading.arguments(f"{FETCH} rdfc:retry <r> . <r> rdfc:then <r> .")["retry"] == {"codes": [], "then": [{}]}


@pytest.mark.parametrize(("levels", "twins"), [(60, "a"), (20, "ab")])
def test_arguments_are_bounded(reading, levels, twins):
    nested = [f"<{x}{n}> rdfc:then <{y}{n + 1}> ." for n in range(levels) for x in twins for y in twins]
    (fault,) = reading.faults(f"{FETCH} rdfc:retry <a0> . {' '.join(nested)}")
    assert "are nested more than 50 deep, or repeat the same objects too often" in fault
