"""Each way to write a pipeline."""

import pytest

import jvrunner
from project import chain, channel, free_port, probe

ENDS = (
    '<proc/range> a jvm:Range ; jvm:start "0"^^xsd:integer ; jvm:end 3 ; jvm:step 1 . <proc/reporter> a jvm:Reporter .'
)
JOINED = "jvm:input <proc/range> ; jvm:output <proc/reporter>"
EXPLICIT = """<reader> a jvm:MemoryChannelReader . <writer> a jvm:MemoryChannelWriter .
    <bridge> a jvm:MemoryChannel ; jvm:reader <reader> ; jvm:writer <writer> .
    [] a jvm:Range ; jvm:end 3 ; jvm:output <writer> . [] a jvm:Reporter ; jvm:input <reader> ."""
TWICE = """ex:Twice a jvm:Processor ; jvm:chain (
        [ a probe:Map ; probe:code [ jvm:argument "code" ] ] [ a probe:Map ; probe:code [ jvm:argument "code" ] ] ) .
    [] a sh:NodeShape ; sh:targetClass ex:Twice ;
        sh:property [ sh:path ex:code ; sh:datatype xsd:string ; sh:maxCount 1 ; sh:defaultValue "x + 1" ] ."""


@pytest.mark.parametrize(
    "turtle",
    [
        f"<channel> a jvm:Channel ; {JOINED} . {ENDS}",
        f"<channel> a jvm:MemoryChannel ; {JOINED} . {ENDS}",
        f"<channel> a jvm:HttpChannel ; {JOINED} . {ENDS}",
        f"<channel> a jvm:HttpChannel ; jvm:port PORT ; {JOINED} . {ENDS}",
        f'<channel> a jvm:Channel ; {JOINED} ; jvm:inputTarget "input" ; jvm:outputTarget "output" . {ENDS}',
        chain("<proc/range>", "<proc/reporter>") + ENDS,
        EXPLICIT,
    ],
)
def test_range_to_reporter(project, capsys, turtle):
    summary = project.run(turtle.replace("PORT", str(free_port())))
    assert capsys.readouterr().out == "0\n1\n2\n"
    assert [(tally.read, tally.sent) for tally in summary.processors.values()] == [(0, 3), (3, 0)]


def test_a_reader_that_is_not_declared_is_refused_with_its_cause(project):
    messages = [
        fault.message for fault in project.faults(EXPLICIT.replace("jvm:reader <reader>", "jvm:reader <reader1>"))
    ]
    assert any("<reader1>" in message and "did you mean <reader>?" in message for message in messages)


def test_a_missing_semicolon_is_refused_with_its_cause(project):
    (fault,) = project.faults(f'<channel> a jvm:Channel ;\n{JOINED}\njvm:outputTarget "output" . {ENDS}')
    assert (fault.kind, fault.location.line) == ("syntax", 3)
    assert "semicolon" in fault.hint and "line 2" in fault.hint


def test_named_targets_cross_over(project):
    code = "await self.get_writer('other').send_many([x async for x in self.get_reader('other')])"
    turtle = f"<a> a jvm:Range ; jvm:end 2 . <b> a {probe('Script', code)} . <c> a probe:Collect ."
    project.run(turtle + channel("a", "b", reader="other") + channel("b", "c", writer="other"))
    assert project.collected() == [0, 1]


def test_composites_take_properties_and_nest(project):
    outer = """ex:Outer a jvm:Processor ; jvm:chain ( [ a ex:Twice ] [ a ex:Twice ; ex:code [ jvm:argument "then" ] ] ) .
        [] a sh:NodeShape ; sh:targetClass ex:Outer ; sh:property [ sh:path ex:then ; sh:maxCount 1 ] ."""
    assert project.table("jvm:Range ; jvm:end 2", 'ex:Outer ; ex:then "x * 10"', more=TWICE + outer) == [200, 300]


def test_a_composite_that_contains_itself_is_refused(project):
    turtle = "ex:Loop a jvm:Processor ; jvm:chain ( [ a jvm:Range ; jvm:end 1 ] [ a ex:Loop ] ) . [] a ex:Loop ."
    assert "cycle" in {fault.kind for fault in project.faults(turtle)}


def test_a_path_is_relative_to_the_file_that_holds_it(project):
    project.write("lib/in.csv", "a\n1\n")
    project.pipeline(
        '<../read> a jvm:TableExtractor ; jvm:source "in.csv" . <> owl:imports <../pipeline.ttl> .', "lib/part.ttl"
    )
    assert project.table("<read>", more="<> owl:imports <lib/part.ttl> .") == [{"a": "1"}]


def test_imports_are_local(project):
    (fault,) = project.faults("<> owl:imports <http://127.0.0.1:1/x.ttl> .")
    assert "local files" in fault.message


def test_parameters_come_from_the_caller_then_the_environment_then_the_default(project, monkeypatch):
    source = 'jvm:Range ; jvm:end [ jvm:parameter "END" ; jvm:default 1 ]'
    assert project.table(source) == [0]
    monkeypatch.setenv("END", "2")
    assert project.table(source) == [0, 1]
    assert project.table(source, parameters={"END": 3}) == [0, 1, 2]
    with pytest.raises(jvrunner.InvalidPipeline, match="must be an integer"):
        project.table(source, parameters={"END": "many"})


@pytest.mark.parametrize("arguments", [["--debug"], ["--log-format", "json"], ["--workers", "2"]])
def test_secrets_show_in_no_output(project, arguments):
    code = '[ jvm:parameter "CODE" ; jvm:secret true ]'
    project.pipeline(chain("jvm:Range ; jvm:end 1", f"probe:Map ; probe:code {code}", "jvm:Reporter"))
    done = project.cli("pipeline.ttl", "-e", "CODE=hunter2", *arguments)
    assert done.returncode == 1
    assert "***" in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("form", ["text", "json", "turtle"])
def test_secrets_show_in_no_diagnostic(project, form):
    secret = 'jvm:Range ; jvm:end [ jvm:parameter "END" ; jvm:secret true ] ; jvm:start "ftp://me:s3same@host/"'
    project.pipeline(chain(secret, "jvm:Reporter"))
    done = project.cli("validate", "pipeline.ttl", "-e", "END=hunter2", "--format", form)
    assert done.returncode == 2
    assert not any(word in done.stdout + done.stderr for word in ("hunter2", "s3same"))


def test_one_of_several_pipelines_is_picked_by_name(project, capsys):
    turtle = "".join(
        f"<{name}> a jvm:Pipeline ; jvm:chain ( [ a jvm:Range ; jvm:start {n} ; jvm:end {n + 1} ] [ a jvm:Reporter ] ) ."
        for n, name in enumerate(["first", "second"])
    )
    project.run(turtle, pipeline="^sec")
    assert capsys.readouterr().out == "1\n"
    with pytest.raises(jvrunner.InvalidPipeline, match='"first", "second"'):
        project.run(turtle, pipeline="third")
