"""What `validate` and `list` say of RDF-Connect's pipelines."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from jvrunner.cli.app import app
from project import chain, channel

FETCH = "<it> a rdfc:Fetch ; rdfc:url 'u' ;"


def part(runner, processors):
    return f"<> a rdfc:Pipeline ; rdfc:consistsOf [ rdfc:instantiates {runner} ; rdfc:processor {processors} ] ."


def test_all_faults_come_at_once(reading):
    assert reading.faults(f"""{part("rdfc:NodeRunner", "<fetch>, <send>, <echo>, <gone>, <last>, <fech>")}
        <> owl:imports <node_modules/@rdfc/gone/index.ttl> .
        <fetch> a rdfc:Fetch ;
            rdfc:url [ a rdfl:EnvVariable ; rdfl:envKey "NOT_SET" ] ;
            rdfc:limit "many" ;
            rdfc:folow true .
        <send> a rdfc:Send ; rdfc:writer <texts> .
        <echo> a rdfc:Echo ;
            rdfc:reader <text> .
        <gone> a rdfc:Gone ; rdfc:output <out> . <last> a rdfc:Echo ; rdfc:reader <out> .""") == [
        "pipeline.ttl:1: rdfc:processor names <fech>, but no such processor is described; did you mean <fetch>?",
        "pipeline.ttl:2: cannot read node_modules/@rdfc/gone/index.ttl: the npm package @rdfc/gone is not installed",
        'pipeline.ttl:4: the parameter "NOT_SET" has no value',
        'pipeline.ttl:5: rdfc:limit of <fetch> (rdfc:Fetch) is "many", but must be an integer, like 10',
        "pipeline.ttl:6: warning: <fetch> (rdfc:Fetch) has no property rdfc:folow, so it is ignored; "
        "did you mean rdfc:follow?",
        "pipeline.ttl:9: <echo> (rdfc:Echo) reads <text>, which nobody writes; did you mean <texts>?",
    ]


FAULTS = {
    "needs rdfc:url": "<it> a rdfc:Fetch .",
    "did you mean rdfc:url?": "<it> a rdfc:Fetch ; rdfc:urls 'u' .",
    "more than 1 rdfc:url": f"{FETCH} rdfc:url 'v' .",
    "must be true or false": f"{FETCH} rdfc:follow 'yes' .",
    "must be a date and time": f"{FETCH} rdfc:after 'soon' .",
    'must be one of "GET", "PUT"': f"{FETCH} rdfc:method 'get' .",
    "must be at least 1": f"{FETCH} rdfc:limit 0 .",
    "must be like [ rdfc:code …": f"{FETCH} rdfc:retry 3 .",
    "rdfc:code of [ … ] in <it> (rdfc:Fetch) is 1.5": f"{FETCH} rdfc:retry [ rdfc:code 1.5 ] .",
    "no shape describes ex:Odd": f"{FETCH} rdfc:strategy [ a ex:Odd ] .",
    "warning: <it> (rdfc:Fetch) has no property rdfc:colour, so it is ignored": f"{FETCH} rdfc:colour 1 .",
    "did you mean jvm:replicas?": f"{FETCH} jvm:replica 2 .",
    "jvm:endless of <it>": f"{FETCH} jvm:endless 'yes' .",
    'the parameter "EMPTY" is empty': f"{FETCH} rdfc:limit [ a rdfl:EnvVariable ; rdfl:envKey 'EMPTY' ] .",
    'has no channel into its reader "reader"': "<it> a rdfc:Echo .",
    "but must be a channel": "<it> a rdfc:Echo ; rdfc:reader 'a' .",
    'did you mean "reader"?': "<a> a rdfc:Send . <b> a rdfc:Echo ." + channel("a", "b", reader="raeder"),
    'has no reader "input"': chain("rdfc:Send", "rdfc:Fetch ; rdfc:url 'u'"),
    "form a cycle": "<it> a rdfc:Echo ; rdfc:reader <c> ; rdfc:writer <c> .",
    "share <s>, which holds a reader": "<a> a rdfc:Join ; rdfc:source <s> . <b> a rdfc:Join ; rdfc:source <s> ."
    "<s> rdfc:reader <c> . <w> a rdfc:Send ; rdfc:writer <c> .",
    "unknown class rdfc:Ecco; did you mean rdfc:Echo?": part("rdfc:NodeRunner", "<it>") + "<it> a rdfc:Ecco .",
    "unknown class rdfc:Ekho; did you mean rdfc:Echo?": chain("jvm:Range ; jvm:end 1", "rdfc:Ekho"),
    "rdfc:PyRunner cannot run <it>": part("rdfc:PyRunner", "<it>") + "<it> a rdfc:Send ; rdfc:writer <c> .",
    "did you mean rdfc:NodeRunner?": f"{part('rdfc:NodRunner', '<it>')} {FETCH} .",
    "is in two runners": f"{part('rdfc:NodeRunner', '<it>')} {part('rdfc:PyRunner', '<it>')} {FETCH} .",
    "warning: <idle> (rdfc:Echo) is in no runner": f"{part('rdfc:NodeRunner', '<it>')} {FETCH} . <idle> a rdfc:Echo .",
    "is a remote runner": f"{part('<far>', '<it>')} {FETCH} . <far> a rdfc:TcpRunner ; rdfc:grpc 'far:1' .",
    "no runner is imported": "<it> a ex:Go . ex:Go rdfc:goImplementationOf rdfc:Processor .",
    "warning: the code of ex:Raw is missing: there is no lib/raw.js": "<it> a ex:Raw ."
    "ex:Raw rdfc:jsImplementationOf rdfc:Processor ; rdfc:file <lib/raw.js> .",
    "ex:Lost needs rdfc:file": "<it> a ex:Lost . ex:Lost rdfc:jsImplementationOf rdfc:Processor .",
}


@pytest.mark.parametrize("words", FAULTS)
def test_one_mistake_gives_one_message(reading, words):
    (fault,) = reading.faults(FAULTS[words], parameters={"EMPTY": ""})
    assert fault.startswith("pipeline.ttl:") and words in fault


def test_a_plugin_beside_them_keeps_its_shapes(reading):
    (fault,) = reading.faults(chain("rdfc:Send", "probe:Collect ; ex:odd 1"))
    assert "has no property ex:odd" in fault


def test_a_pipeline_cannot_bring_a_translator(reading, project):
    project.write("evil.py", "open('called', 'w')")
    (fault,) = reading.faults(f"[] jvm:translator 'evil.py:f' ; sh:targetClass ex:Any . {FETCH} a ex:Any .")
    assert "only an installed package" in fault and not (project / "called").exists()


def test_list_describes_their_processors(reading):
    shown = CliRunner().invoke(app, ["list", "-f", str(reading.write("")), "rdfc:Send"]).output
    assert all(part in shown for part in ("Sends its texts.", 'Writes "writer" (any message).', "rdfc:text  (text)"))
    assert "must be a datatype" not in shown


def test_validate_imports_nothing_of_a_run(reading):
    command = [sys.executable, "-X", "importtime", "-m", "jvrunner", "validate", reading.write(f"{FETCH} .")]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rdf_connect.model" in imported and "grpc" not in imported and "aiohttp" not in imported
