"""Shapes uses the compiled module of pyshifty, which is private. This is what must hold before the pin moves."""

import tomllib
from importlib.metadata import version

import pyoxigraph as ox
import shifty

from jvrunner_processors.rdf.parsing import parse_file
from jvrunner_processors.rdf.quads import as_statements
from jvrunner_processors.rdf.shapes import SH, Shapes
from project import ROOT
from rdf.graphs import PREFIXES


def test_the_version_under_test_is_the_only_one_allowed():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert f"pyshifty=={version('pyshifty')}" in dependencies


def test_it_finds_what_the_public_validator_finds(project):
    shapes = project.write("shapes.ttl", PREFIXES + "ex:S sh:targetSubjectsOf ex:age ; sh:class ex:Person .")
    data = project.write("data.ttl", PREFIXES + "ex:ann a ex:Person ; ex:age 1 . ex:bob ex:age 2 .")

    conforms, report = Shapes([shapes]).validate(list(parse_file(data)), "info")

    expected, graph, _ = shifty.PreparedValidator(shapes).validate(data)
    focus = ox.NamedNode(f"{SH}focusNode")
    found = [quad.object.value for part in report for quad in as_statements(part) if quad.predicate == focus]
    assert (conforms, found) == (expected, [str(node) for _, path, node in graph if str(path) == focus.value])
    assert found == ["https://example.org/bob"]
