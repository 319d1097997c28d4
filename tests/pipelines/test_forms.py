"""Each way to wire processors into a pipeline."""

import pytest

import jvrunner
from probes import script
from project import chain, channel, free_port

ENDS = (
    '<proc/range> a jvm:Range ; jvm:start "0"^^xsd:integer ; jvm:end 3 ; jvm:step 1 . <proc/reporter> a jvm:Reporter .'
)
JOINED = "jvm:input <proc/range> ; jvm:output <proc/reporter>"
EXPLICIT = """<reader> a jvm:MemoryChannelReader . <writer> a jvm:MemoryChannelWriter .
    <bridge> a jvm:MemoryChannel ; jvm:reader <reader> ; jvm:writer <writer> .
    [] a jvm:Range ; jvm:end 3 ; jvm:output <writer> . [] a jvm:Reporter ; jvm:input <reader> ."""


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
    async def copy(self):
        await self.get_writer("other").send_many([x async for x in self.get_reader("other")])

    turtle = f"<a> a jvm:Range ; jvm:end 2 . <b> a {script(copy)} . <c> a probe:Collect ."
    project.run(turtle + channel("a", "b", reader="other") + channel("b", "c", writer="other"))
    assert project.collected() == [0, 1]


def test_one_of_several_pipelines_is_picked_by_name(project, capsys):
    turtle = "".join(
        f"""<{name}> a jvm:Pipeline ;
            jvm:chain ( [ a jvm:Range ; jvm:start {n} ; jvm:end {n + 1} ] [ a jvm:Reporter ] ) ."""
        for n, name in enumerate(["first", "second"])
    )
    project.run(turtle, pipeline="^sec")
    assert capsys.readouterr().out == "1\n"
    with pytest.raises(jvrunner.InvalidPipeline, match='"first", "second"'):
        project.run(turtle, pipeline="third")
