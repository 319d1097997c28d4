"""A copy of this family, installed as an outside package under other IRIs, does all that the built-in one does."""

import re
import shutil
import sys

import pytest

import jvrunner
from packages import install
from project import PREFIXES, ROOT, chain, columns, literal
from rdf import graphs

CODE, SHAPES = ROOT / "processors/jvrunner_processors/rdf", ROOT / "shapes/jvrunner_shapes/rdf"
COPY = "@prefix copy: <https://example.org/copy#> . "
NAMES = {
    name for path in SHAPES.glob("*.ttl") for name in re.findall(r"^jvm:([A-Z]\w+)", path.read_text(), re.MULTILINE)
}


def renamed(text):
    names = "|".join(NAMES)
    text = re.sub(rf"\bjvm:({names})\b", r"copy:\1", text)
    text = re.sub(rf"https://w3id.org/conn/jvm#({names})\b", r"https://example.org/copy#\1", text)
    return text.replace("jvrunner_processors.rdf", "rdf_copy")


@pytest.fixture
def both(project, monkeypatch):
    """Gives a pipeline's file as it is written for the built-in family, and then for the copy."""
    package = install(project, monkeypatch, "rdf_copy")
    shutil.copytree(CODE, package, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(SHAPES, package / "shapes")
    for path in package.rglob("*.*"):
        path.write_text((COPY if path.suffix == ".ttl" else "") + renamed(path.read_text()))
    project.write("in.csv", "id,name\n1,one\n2,two\n")
    shape = "[] sh:targetSubjectsOf ex:name ; sh:property [ sh:path ex:name ; sh:minLength 3 ] ."
    project.write("shapes.ttl", graphs.PREFIXES + shape)

    def both(*steps, column="name"):
        pairs = f'rr:predicateObjectMap [ rr:predicate ex:name ; rr:objectMap [\nrr:column "{column}" ] ]'
        project.write("map.ttl", f'{graphs.PREFIXES} <#M> rr:subjectMap [ rr:template "urn:x:{{id}}" ] ; {pairs} .')
        for turtle in (chain(*steps), renamed(chain(*steps))):
            yield project.write("pipeline.ttl", PREFIXES + COPY + turtle)

    yield both
    for name in [name for name in sys.modules if name.partition(".")[0] == "rdf_copy"]:
        del sys.modules[name]


READ = f'jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(id="integer", name="text")}'
MAP = 'jvm:RdfMapper ; jvm:mapping "map.ttl"'
LOAD = graphs.writing()


def query(text):
    return f"jvm:SparqlQuery ; jvm:query {literal(text)}"


@pytest.mark.parametrize(
    ("steps", "column"),
    [
        ([READ, MAP, LOAD], "nmae"),
        ([READ, MAP, LOAD], 'name" ; rr:colum "x'),
        ([READ, MAP.replace("map.ttl", "absent.ttl"), LOAD], "name"),
        ([READ, MAP, query("SELECT * { ?s ?p ?o }"), LOAD], "name"),
        ([READ, MAP, query("CONSTRUCT WHERE { ?s foaf:name ?o }"), LOAD], "name"),
        ([READ, MAP, query("CONSTRUCT WHERE { ?s ?p ?o }"), 'jvm:CSVFileLoader ; jvm:file "x"'], "name"),
        ([READ, f'{MAP} ; jvm:baseIri "relative"', graphs.writing("out.what")], "name"),
    ],
)
def test_the_same_diagnostics(both, steps, column):
    ours, theirs = ([str(fault) for fault in jvrunner.validate(file)] for file in both(*steps, column=column))
    assert ours
    assert list(map(renamed, ours)) == list(map(renamed, theirs))


def test_the_same_output(both, project):
    steps = [READ, f'{MAP} ; jvm:host "other"', 'jvm:ShaclValidator ; jvm:shapes "shapes.ttl"']
    outputs = []
    for file in both(*steps, query("CONSTRUCT { ?s ex:label ?o } { ?s ex:name ?o }"), LOAD):
        jvrunner.run(file)
        outputs.append(sorted((project / "out.nq").read_text().splitlines()))
        (project / "out.nq").unlink()
    expected = [f'<urn:x:{n}> <https://example.org/label> "{name}" .' for n, name in ((1, "one"), (2, "two"))]
    assert outputs == [expected, expected]
