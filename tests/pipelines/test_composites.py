"""A processor that is declared as a chain of others."""

from probes import pickled
from project import chain

TWICE = f"""ex:Twice a jvm:Processor ; jvm:chain (
        [ a probe:Map ; probe:pickled [ jvm:argument "code" ] ]
        [ a probe:Map ; probe:pickled [ jvm:argument "code" ] ] ) .
    [] a sh:NodeShape ; sh:targetClass ex:Twice ; sh:property [
        sh:path ex:code ; sh:datatype xsd:string ; sh:maxCount 1 ; sh:defaultValue {pickled(lambda x: x + 1)} ] ."""


def test_composites_take_properties_and_nest(project):
    outer = """ex:Outer a jvm:Processor ; jvm:chain (
        [ a ex:Twice ] [ a ex:Twice ; ex:code [ jvm:argument "then" ] ] ) .
        [] a sh:NodeShape ; sh:targetClass ex:Outer ; sh:property [ sh:path ex:then ; sh:maxCount 1 ] ."""
    step = f"ex:Outer ; ex:then {pickled(lambda x: x * 10)}"
    assert project.table("jvm:Range ; jvm:end 2", step, more=TWICE + outer) == [200, 300]


def test_a_step_is_named_after_each_composite_around_it_and_numbered_in_the_order_written(project):
    outer = 'ex:Outer a jvm:Processor ; jvm:chain ( [ a ex:Twice ] [ a ex:Twice ; rdfs:label "last" ] ) .'
    uses = "ex:Twice", 'ex:Outer ; rdfs:label "n < 3"', "ex:Twice"
    summary = project.run(TWICE + outer + chain("jvm:Range ; jvm:end 1", *uses, "jvm:Discard"))
    composites = "Twice", "n < 3/Twice", "n < 3/last", "Twice #2"
    assert list(summary.processors)[1:-1] == [f"{outer}/{step}" for outer in composites for step in ("Map", "Map #2")]


def test_a_composite_that_contains_itself_is_refused(project):
    turtle = "ex:Loop a jvm:Processor ; jvm:chain ( [ a jvm:Range ; jvm:end 1 ] [ a ex:Loop ] ) . [] a ex:Loop ."
    assert "cycle" in {fault.kind for fault in project.faults(turtle)}
