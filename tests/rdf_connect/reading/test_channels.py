"""RDF-Connect's channels and ours, on its processors."""

from project import chain, channel

PIPELINE = "<> a rdfc:Pipeline ; rdfc:consistsOf [ rdfc:instantiates rdfc:NodeRunner ; rdfc:processor {} ] ."


def test_a_channel_keeps_its_iri_and_need_not_be_read(reading, project):
    pipeline = reading.load(f"""{PIPELINE.format("<send>, <echo>")}
        <a> a rdfc:Reader, rdfc:Writer ; rdfs:label "first" .
        <send> a rdfc:Send ; rdfc:writer <a> ; ex:note "any" .
        <echo> a rdfc:Echo ; rdfc:reader <a> ; rdfc:writer <b é> .""")
    assert (reading.channels(pipeline), pipeline.warnings) == ([("send", "writer", "echo", "reader")], ())
    echo = pipeline.steps["echo"].arguments["instance"]
    assert (echo.readers, echo.writers) == (
        {"reader": (project / "a").as_uri()},
        {"writer": f"{project.folder.as_uri()}/b%20é"},
    )


def test_ports_in_lists_and_objects_are_numbered(reading):
    pipeline = reading.load(
        """<send> a rdfc:Send ; rdfc:writer <a> .
        <split> a rdfc:Split ; rdfc:reader <a> ; rdfc:part ( <b> <c> ) .
        <it> a rdfc:Join ; rdfc:source [ rdfc:reader <c> ], [ rdfc:weight 2 ], [ rdfc:reader <b> ] .
        <range> a jvm:Range ; jvm:end 1 . <report> a jvm:Reporter ."""
        + channel("range", "it", reader="extras.2")
        + channel("range", "it", reader="extras")
        + channel("split", "it", writer="parts.3", reader="reader.2")
        + channel("it", "report")
    )
    assert reading.channels(pipeline) == [
        ("it", "writer", "report", "input"),
        ("range", "output", "it", "extras"),
        ("range", "output", "it", "extras.2"),
        ("send", "writer", "split", "reader"),
        ("split", "parts", "it", "reader.3"),
        ("split", "parts.2", "it", "reader"),
        ("split", "parts.3", "it", "reader.2"),
    ]
    assert len(set(pipeline.steps["it"].arguments["instance"].readers.values())) == 5


def test_a_channel_fans_out_and_merges(reading):
    pipeline = reading.load("""
        <a> a rdfc:Send ; rdfc:writer <c> . <b> a rdfc:Send ; rdfc:writer <c> .
        <x> a rdfc:Echo ; rdfc:reader <c> . <y> a rdfc:Echo ; rdfc:reader <c> .""")
    assert [(each[0], each[2]) for each in reading.channels(pipeline)] == [
        ("a", "x"),
        ("a", "y"),
        ("b", "x"),
        ("b", "y"),
    ]
    a, b, x, y = (pipeline.steps[name].arguments["instance"] for name in "abxy")
    assert a.writers != b.writers and x.readers != y.readers


def test_placement_and_endless(reading):
    steps = reading.load(
        chain("rdfc:Send ; jvm:endless true", "rdfc:Echo ; jvm:replicas 2", 'rdfc:Split ; jvm:host "far"')
        + "<it> a rdfc:Fetch ; rdfc:url 'u' ; jvm:endless false ."
    ).steps
    assert [name for name, step in steps.items() if step.traits.endless] == ["Send"]
    assert (steps["Echo"].placement.replicas, steps["Split"].placement.host) == (2, "far")


def test_in_a_composite(reading):
    pipeline = reading.load(
        """ex:Say a jvm:Processor, sh:NodeShape ; sh:targetClass ex:Say ;
        sh:property [ sh:path ex:word ; sh:datatype xsd:string ; sh:maxCount 1 ] ;
        jvm:chain ( [ a rdfc:Send ; rdfc:text [ jvm:argument "word" ] ] [ a rdfc:Echo ] ) ."""
        + chain('ex:Say ; ex:word "hi"', "jvm:Reporter")
    )
    assert reading.channels(pipeline) == [
        ("Say/Echo", "writer", "Reporter", "input"),
        ("Say/Send", "writer", "Say/Echo", "reader"),
    ]
    assert '"texts": ["hi"]' in pipeline.steps["Say/Send"].arguments["instance"].arguments


def test_the_runner_is_the_one_named_and_its_command_can_be_overridden(reading):
    turtle = """<> a rdfc:Pipeline ; rdfc:consistsOf [ rdfc:instantiates rdfc:BunRunner ; rdfc:processor <send> ] .
        <send> a rdfc:Send . <it> a rdfc:Echo . rdfc:BunRunner rdfc:command "mine" ."""
    runner = reading.instance(turtle + chain("<send>", "<it>")).runner
    assert (runner.name, runner.command) == ("rdfc:BunRunner", "mine")
