"""Models with the tables that Jayvee itself made of them."""

import json
import shutil

import pytest

import jvrunner
from jayvee.models import CASES
from project import ROOT


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
@pytest.mark.parametrize("file", ["model.jv", "model.ttl"])
def test_a_case_gives_the_tables_that_jayvee_gave(project, jayvee, server, case, file):
    shutil.copytree(case, project.folder, dirs_exist_ok=True)
    expected = json.loads((case / "expected.json").read_bytes())
    project.write("model.ttl", jayvee.converted((case / "model.jv").read_text().replace("SERVER", server)))

    jvrunner.run(file, parameters=dict(each.split("=") for each in expected["arguments"][1::2]))

    assert {
        name: {
            "columns": [list(each) for each in project.sql(f"SELECT name, type FROM pragma_table_info('{name}')")],
            "rows": [list(row) for row in project.sql(f'SELECT * FROM "{name}"')],
        }
        for (name,) in project.sql("SELECT name FROM sqlite_schema")
    } == expected["tables"]


def test_the_example_runs_from_the_command_line(project):
    shutil.copytree(ROOT / "pipelines/data", project / "pipelines/data")

    done = project.cli(ROOT / "pipelines/weather.jv", "-e", "DATABASE=out.sqlite")

    assert done.returncode == 0, done.stderr
    assert project.sql("SELECT count(*), min(celsius), max(wind_speed) < 250 FROM weather") == [(2009, -8.9, 1)]
    assert [(row["column"], row["value"]) for row in project.rejects()] == [("wind_speed", "1048.36058")]
