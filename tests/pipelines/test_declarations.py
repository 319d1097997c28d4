"""Declarations: how they are found, and what `validate` says of them."""

import pyshacl
import pytest
from rdflib import Graph

from jvrunner.graph import describe_library
from jvrunner.graph.library import BUILT_IN
from jvrunner.validation.declarations import check_declarations
from jvrunner.validation.shacl import run_shacl
from jvrunner.validation.shapes import derive_default_shapes, derive_shapes
from packages import install
from project import PREFIXES, chain

DECLARATION = """ex:Store a jvm:Processor ; jvm:implementation "store.py:Store" ;
    jvm:replicable false ; jvm:polled ex:wait ; jvm:destination ( ex:file ) ; jvm:modeFrom ex:key ;
    jvm:reads [ jvm:carries jvm:Table ] .
[] a sh:NodeShape ; sh:targetClass ex:Store ; sh:property jvm:EncodingShape ,
    [ sh:path ex:file ; sh:datatype xsd:string ; jvm:written true ; sh:maxCount 1 ; ex:note "fine" ] ,
    [ sh:path ex:key ; jvm:secret true ] ,
    [ sh:path ex:wait ; jvm:each [ jvm:syntax jvm:Duration ] ] .
"""
USE = chain('jvm:TableExtractor ; jvm:source "in.csv"', "ex:Store ; jvm:maxRejected 3")


@pytest.fixture
def package(project, monkeypatch):
    return install(project, monkeypatch, "stores")


@pytest.mark.parametrize("installed", [False, True], ids=["beside", "installed"])
@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("jvm:secret", "jvm:secrett", 6, "the shape of ex:key has no property jvm:secrett; did you mean jvm:secret?"),
        ("jvm:secret true", 'jvm:secret "true"', 6, "must be true or false"),
        ("jvm:Duration", "jvm:Durration", 7, "must be a jvm:Syntax; did you mean jvm:Duration?"),
        ("jvm:Table", "jvm:Tabel", 3, "did you mean jvm:Table?"),
        ("jvm:carries", "jvm:caries", 3, "this port has no property jvm:caries; did you mean jvm:carries?"),
        ("jvm:replicable", "jvm:replicabel", 2, "did you mean jvm:replicable?"),
        ("jvm:polled ex:wait", "jvm:polled ex:wiat", 2, "must be one of its properties; did you mean ex:wait?"),
        ("( ex:file )", "ex:file", 2, "takes a list of its properties"),
        ("sh:maxCount", "sh:maxCont", 5, "did you mean sh:maxCount?"),
        ("xsd:string", "xsd:strng", 5, "did you mean xsd:string?"),
        ('ex:note "fine"', "sh:defaultValue 2", 5, "sh:defaultValue of the shape of ex:file is 2, but must be text"),
        ("jvm:secret true", "sh:minInclusive 1 ; sh:defaultValue 0", 6, "is 0, but must be at least 1"),
        ("jvm:secret true", "sh:in ( 1 2 ) ; sh:defaultValue 3", 6, "must be one of 1, 2"),
        ("jvm:secret true", "sh:defaultValue 1, 2", 6, "has more than 1 sh:defaultValue"),
        ("jvm:Duration ]", "jvm:Duration ; sh:minLength 2 ] ; sh:defaultValue ( '1s' '' )", 7, "length of at least 2"),
        ("jvm:EncodingShape ,", "jvm:EncodingShape, [ sh:path jvm:encoding ; sh:defaultValue 8 ] ,", 4, "must be text"),
        ("jvm:secret true", 'sh:name "file"', 6, 'ex:file and ex:key would both arrive as "file"'),
        ("sh:maxCount 1", 'sh:maxCount "1"', 5, "sh:maxCount must be a literal with datatype xsd:integer"),
        ("jvm:secret true", 'sh:pattern "("', 6, "unterminated subpattern"),
        ("jvm:syntax jvm:Duration", "sh:in 1, 2", 7, "at most one sh:in"),
        ("jvm:secret true ]", 'jvm:secret true ], [ sh:name "n" ]', 6, "needs one sh:path"),
    ],
)
def test_a_slip_has_its_line_and_a_suggestion(project, package, caplog, installed, old, new, line, words):
    file = "site/stores/store.ttl" if installed else "store.ttl"
    project.pipeline(DECLARATION.replace(old, new), file)
    faults = project.faults(USE if installed else f"{USE} <> owl:imports <store.ttl> .")
    [fault] = [fault for fault in faults if fault.kind != "mismatched-ports"]
    assert (str(fault.location), fault.severity) == (f"{file}:{line}", "error")
    assert words in fault.message
    assert caplog.text == ""


def test_a_misspelt_shape_of_ours(project):
    faults = project.faults(DECLARATION.replace("EncodingShape", "EncodngShape") + USE)
    assert any("did you mean jvm:EncodingShape?" in fault.message for fault in faults)


def test_the_built_in_declarations_are_sound():
    description, catalog = describe_library([])
    check_declarations(description, catalog, built_in=True)
    conforms, _, report = pyshacl.validate(
        description.as_graph(), shacl_graph=Graph().parse(BUILT_IN / "declarations.ttl")
    )
    assert conforms, report
    assert [str(fault) for fault in description.findings()] == []


def test_the_built_in_defaults_fit_their_shapes():
    description, catalog = describe_library([])
    derive_default_shapes(description, catalog, built_in=True)
    derive_shapes(description, catalog)
    run_shacl(description, catalog)
    assert description.readable
    assert description.faulty.isdisjoint(catalog.defaults)


def test_an_installed_declaration_may_be_spread_over_folders(project, package):
    processor, shape = DECLARATION.split("[] a sh:NodeShape")
    project.pipeline(processor, "site/stores/a/b/store.ttl")
    project.pipeline(f"[] a sh:NodeShape {shape}", "site/stores/shapes/store.ttl")
    assert project.faults(USE) == []
    [fault] = project.faults(USE.replace("ex:Store", "ex:Stoer").replace("; jvm:maxRejected 3", ""))
    assert fault.message == "unknown class ex:Stoer; did you mean ex:Store?"


def test_a_broken_file_of_a_package_stops_only_those_who_need_it(project, package):
    project.pipeline(DECLARATION, "site/stores/store.ttl")
    project.write("site/stores/tests/broken.ttl", PREFIXES + "ex:Other a jvm:Processor ;\njvm:reads oops .")
    assert project.faults(USE) == []
    assert [str(fault.location) for fault in project.faults("[] a ex:Other .")] == ["site/stores/tests/broken.ttl:2"]
    done = project.cli("list")
    assert (done.returncode, "ex:Store" in done.stdout, "broken.ttl:2: warning" in done.stderr) == (0, True, True)
