"""What a processor receives for the properties that it declares."""

import pytest

from project import ROOT, chain, channel, columns


def declared(shape, ports="jvm:writes []"):
    return f"""ex:X a jvm:Processor, sh:NodeShape ; sh:targetClass ex:X ; {ports} ;
        jvm:implementation "{ROOT}/tests/plugins/arguments.py:Arguments" ; sh:property [ sh:path ex:n ; {shape} ] .
    """


@pytest.mark.parametrize(
    ("shape", "given", "expected"),
    [
        ("sh:maxCount 1", "", None),
        ("sh:datatype xsd:double ; sh:maxCount 1 ; sh:defaultValue 2", "", 2.0),
        ("jvm:each [ sh:datatype xsd:integer ] ; sh:defaultValue 2", "", [2]),
        ("jvm:each [ sh:datatype xsd:integer ] ; sh:defaultValue ( 2 1 )", "", [2, 1]),
        ("jvm:each [ sh:datatype xsd:string ] ; jvm:syntax jvm:Duration", 'ex:n ( "1m" )', [60.0]),
    ],
)
def test_a_value_arrives_as_declared(project, shape, given, expected):
    project.run(declared(shape) + chain(f"ex:X ; {given}", "probe:Collect"))
    assert project.collected() == [repr({"n": expected})]


@pytest.mark.parametrize(
    ("shape", "value", "words"),
    [
        ("sh:maxCount 1", "( 1 2 )", "takes no list"),
        ("", "()", "takes no list"),
        ("jvm:each []", "( ( 1 ) )", "takes no list"),
        ("", "[ ex:a 1 ]", "takes no node"),
        ("jvm:syntax jvm:Regex", '( "a" )', "a pattern is text"),
    ],
)
def test_a_value_that_cannot_arrive_is_refused(project, shape, value, words):
    [fault] = project.faults(declared(shape) + chain(f"ex:X ; ex:n {value}", "jvm:Reporter"))
    assert words in fault.message


@pytest.mark.parametrize(("reader", "kinds"), [("input", []), ("left", ["wrong-column"])])
def test_a_column_name_is_of_the_reader_input_or_else_of_all(project, reader, kinds):
    turtle = declared("jvm:syntax jvm:ColumnName", f'jvm:reads [ jvm:name "{reader}" ], [ jvm:name "lookup" ]')
    for name in (reader, "lookup"):
        turtle += f'<{name}> a jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(**{name: "text"})} .'
        turtle += channel(name, "x", reader=name)
    assert [fault.kind for fault in project.faults(f'{turtle} <x> a ex:X ; ex:n "{reader}" .')] == kinds
