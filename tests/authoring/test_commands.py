"""The commands that help to write a pipeline."""

import json
import subprocess
import sys

import pytest

from project import ROOT, chain, columns, probe

WEATHER = ROOT / "pipelines/weather.ttl"
READ = f'<read> a jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(n="integer")} .'
FILTER = '<big> a jvm:TableFilter ; jvm:expression "n > 1" .'
LOADING = READ + FILTER + chain("<read>", "<big>", 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"')


def test_help_names_every_command(project):
    shown = project.cli("--help").stdout
    assert all(f"  {name} " in shown for name in ("run", "validate", "plan", "infer", "convert", "new", "serve"))
    assert project.cli("-V").stdout.startswith("jvrunner ")
    assert project.cli("valdate", "x.ttl").returncode == 2


def test_list_describes_a_processor(project):
    assert "jvm:SQLiteLoader" in project.cli("list").stdout
    shown = project.cli("list", "range").stdout
    assert all(
        part in shown for part in ('Writes "output"', "jvm:end  (integer; required)", "default 1", "[ a jvm:Range ;")
    )
    assert "did you mean jvm:Range?" in project.cli("list", "Rnage").stderr


def test_new_makes_a_plugin_that_runs_and_passes_its_tests(project):
    assert project.cli("new", "word-count").returncode == 0
    assert project.cli("word-count/pipeline.ttl").stdout.split() == ["0", "10", "20", "30", "40"]
    assert project.cli("test", "word-count").stdout.endswith("2 passed, 0 failed\n")
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project / "word-count").returncode == 0
    assert project.cli("new", "word-count").returncode == 2


def test_graph_shows_hosts_and_transports_and_keeps_names_as_text(project):
    project.pipeline(chain('jvm:Range ; jvm:end 1 ; rdfs:label "a \\"b\\" <i>"', 'jvm:Reporter ; jvm:host "far"'))
    drawn = project.cli("graph", "pipeline.ttl").stdout
    assert drawn == project.cli("pipeline.ttl", "-g").stdout
    assert all(part in drawn for part in ("flowchart LR", 'subgraph h1 ["far"]', 'p0 -.->|"http"| p1', "a #34;b#34;"))
    assert 'p0 -> p1 [label="http", style=dashed];' in project.cli("graph", "pipeline.ttl", "--format", "dot").stdout


def test_a_preview_shows_first_rows_and_touches_nothing(project):
    project.write("in.csv", "n\n1\nx\n2\n3\n4\n")
    project.pipeline(LOADING)
    done = project.cli("pipeline.ttl", "--preview", 2, "--provenance", "run.ttl")
    assert done.stdout.split() == [
        "read", "(jvm:TableExtractor)", "n", "integer", "1", "2", "big", "(jvm:TableFilter)", "n", "integer", "2", "3"
    ]  # fmt: skip
    assert sorted(path.name for path in project.folder.iterdir()) == ["in.csv", "pipeline.ttl"]


def test_a_preview_acknowledges_nothing_to_an_endless_source(project):
    code = "async with self.transaction(): await self.get_writer().send('first')\nPath('acknowledged').touch()"
    project.pipeline(chain(probe("Endless", code), "jvm:Reporter"))
    assert '"first"' in project.cli("pipeline.ttl", "--preview", 5).stdout
    assert not (project / "acknowledged").exists()


def test_jayvees_flags_work_for_turtle(project):
    project.write("in.csv", "n\n1\n22\n")
    project.pipeline(LOADING)
    assert project.cli("pipeline.ttl", "-po").returncode == 0 and not (project / "out.sqlite").exists()
    shown = project.cli("-d", "-dg", "exhaustive", "-dt", "big", "pipeline.ttl").stderr
    assert shown.split()[:5] == ["big", "(jvm:TableFilter)", "n", "integer", "22"]
    assert project.sql("SELECT n FROM t") == [(22,)]
    assert project.cli("pipeline.ttl", "--debug-target", "bgi").returncode == 2


@pytest.mark.parametrize(
    ("arguments", "code", "event"),
    [
        ([WEATHER, "-e", "DATABASE=out.sqlite"], 0, "finished"),
        ([WEATHER, "-e", "DATABASE=."], 1, "failed"),
        (["gone.ttl"], 2, "diagnostic"),
    ],
)
def test_each_line_of_a_json_log_is_an_object(project, arguments, code, event):
    done = project.cli(*arguments, "--log-format", "json")
    (record,) = map(json.loads, done.stderr.splitlines())
    assert (done.returncode, record["event"]) == (code, event)
    assert code or (record["processors"]["read"]["rejected"], record["written"][0]["count"]) == (1, 2009)
