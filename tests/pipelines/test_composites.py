"""A processor that is declared as a chain of others."""

from probes import pickled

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


def test_a_composite_that_contains_itself_is_refused(project):
    turtle = "ex:Loop a jvm:Processor ; jvm:chain ( [ a jvm:Range ; jvm:end 1 ] [ a ex:Loop ] ) . [] a ex:Loop ."
    assert "cycle" in {fault.kind for fault in project.faults(turtle)}
