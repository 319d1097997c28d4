"""A program that uses jvrunner keeps its process as it was."""

import json
import subprocess
import sys
from pathlib import Path

from project import chain
from rdf.graphs import PREFIXES, through, writing


def test_importing_all_of_it_and_running_pipelines_changes_nothing(project):
    project.write("in.csv", "a,b\n1,2\n")
    project.write("shapes.ttl", PREFIXES + "ex:S sh:targetNode ex:a ; sh:nodeKind sh:IRI .")
    tables = chain('jvm:TableExtractor ; jvm:source "in.csv"', 'jvm:SQLiteLoader ; jvm:file "o.db" ; jvm:table "t"')
    hosts = chain('jvm:Range ; jvm:end 2 ; jvm:host "far"', 'jvm:Command ; jvm:command ( "cat" )', "probe:Collect")
    graphs = through(project, "ex:a ex:p 1 .", 'jvm:ShaclValidator ; jvm:shapes "shapes.ttl"', writing())
    command = [
        sys.executable,
        "-P",
        Path(__file__).with_name("process_state.py"),
        project.pipeline(tables + hosts + graphs),
    ]

    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"changes": {}, "stack sizes": []}
    assert project.collected() == ["0", "1"]


def test_an_ill_typed_value_is_reported_and_not_logged(project, caplog):
    assert project.faults(chain('jvm:Range ; jvm:end "s3cret"^^xsd:integer', "jvm:Reporter"))
    assert caplog.records == []
