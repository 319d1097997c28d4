"""`convert` on RDF-Connect's pipelines."""

import json
import random

import pytest
from click.testing import CliRunner

from jvrunner.cli.app import app
from jvrunner.loading import Options, load
from project import chain

CONVERTED = """\
@prefix jvm: <https://w3id.org/conn/jvm#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfc: <https://w3id.org/rdf-connect#> .
@prefix rdfl: <https://w3id.org/rdf-lens/ontology#> .

<> owl:imports <node_modules/package/index.ttl> .

<send> a rdfc:Send ; rdfc:text "b", <../up/>, [ a rdfl:EnvVariable ; rdfl:envKey "NOT_SET" ] .

<#echo> a rdfc:Echo .

<join> a rdfc:Join ; rdfc:source [ rdfc:weight 2 ] ; rdfc:writer [] .

[] a jvm:Pipeline ; jvm:chain ( <send> <#echo> ) .

[] a jvm:Channel ; jvm:input <#echo> ; jvm:output <join> ; jvm:inputTarget "reader" .
"""


def convert(path):
    return CliRunner().invoke(app, ["convert", str(path)])


def test_channels_become_implicit(reading):
    path = reading.write("""
        <> a rdfc:Pipeline ;
            rdfc:consistsOf [ rdfc:instantiates rdfc:NodeRunner ; rdfc:processor <send>, <#echo>, <join> ] .
        <a> a rdfc:Reader, rdfc:Writer .
        <send> a rdfc:Send ; rdfc:writer <a> ; rdfc:text "b", <../up/>, [ a rdfl:EnvVariable ; rdfl:envKey "NOT_SET" ] .
        <#echo> a rdfc:Echo ; rdfc:reader <a> ; rdfc:writer <b> .
        <join> a rdfc:Join ; rdfc:source [ rdfc:reader <b> ; rdfc:weight 2 ] ; rdfc:writer <unread> .""")
    assert convert(path).stdout == CONVERTED


@pytest.mark.parametrize("mapping", ["<rml/a.ttl>", "'./rml/*.ttl'"])
def test_a_channel_that_a_mapping_names_keeps_its_name(reading, project, mapping):
    project.write("rml/a.ttl", "[] rml:source [ rdfc:reader <../json> ] .")
    path = reading.write(f"""<send> a rdfc:Send ; rdfc:writer <json> ; rdfc:text {mapping}, <file:///far/away> .
        <echo> a rdfc:Echo ; rdfc:reader <json> ; rdfc:writer <son> . <last> a rdfc:Echo ; rdfc:reader <son> .""")
    converted = convert(path).stdout
    assert (converted.count("<json>"), converted.count("<son>")) == (2, 0)
    assert "<file:///far/away>" in converted


def test_a_pipeline_of_ours_is_not_converted(project):
    done = convert(project.pipeline(chain("jvm:Range ; jvm:end 1", "jvm:Reporter")))
    assert (done.exit_code, done.stdout) == (2, "")
    assert "nothing to convert" in done.stderr


def random_pipeline(rng):
    channels, processors = ["<c0>"], {"<p0>": 'rdfc:Send ; rdfc:writer <c0> ; rdfc:text "z", "a\\n\\"", 1.50, "é"@fr'}
    for number in range(1, 7):
        first, second, third = (rng.choice(channels) for _ in range(3))
        channels += (new := [f"<c{number}>", f"<d{number}>"])
        sources = f"rdfc:source [ rdfc:reader {first} ], [ rdfc:reader {second} ; rdfc:weight 2 ]"
        processors[f"<p{number}>"], written = rng.choice(
            [
                (f"rdfc:Echo ; rdfc:reader {first} ; rdfc:writer {new[0]}", 1),
                (f"rdfc:Split ; rdfc:reader {first} ; rdfc:part ( {' '.join(new)} )", 2),
                (f"rdfc:Join ; {sources} ; rdfc:extra ( {third} <c0> ) ; rdfc:writer {new[0]}", 1),
            ]
        )
        if written == 1:
            channels.pop()
    runner = rng.choice(["rdfc:NodeRunner", "rdfc:BunRunner"])
    return f"""<> a rdfc:Pipeline ;
            rdfc:consistsOf [ rdfc:instantiates {runner} ; rdfc:processor {", ".join(processors)} ] .
        ex:note ex:about {rng.choice(channels)} .
        {" ".join(f"{name} a {rest} ." for name, rest in processors.items())}"""


def meaning(reading, path):
    """The channels, and each processor's runner and arguments, with its ports' names in place of their IRIs."""
    pipeline, processors = load(path, Options()), {}
    for name, step in pipeline.steps.items():
        instance = step.arguments["instance"]
        ports = {iri: port for port, iri in [*instance.readers.items(), *instance.writers.items()]}
        arguments = json.loads(instance.arguments, object_hook=lambda o, ports=ports: ports.get(o.get("@id"), o))
        processors[name] = instance.runner.iri, arguments
    return reading.channels(pipeline), processors


@pytest.mark.parametrize("seed", range(8))
def test_the_meaning_stays(reading, project, seed):
    path = reading.write(random_pipeline(random.Random(seed)))
    assert meaning(reading, project.write("converted.ttl", convert(path).stdout)) == meaning(reading, path)
