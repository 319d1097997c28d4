"""`--log-format json`."""

import json

import pytest

from project import ROOT

WEATHER = ROOT / "pipelines/weather.ttl"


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
    *notes, record = map(json.loads, done.stderr.splitlines())
    assert all(note["event"] == "note" and '"year"' in note["message"] for note in notes)
    assert (done.returncode, record["event"]) == (code, event)
    assert code or (record["processors"]["read"]["rejected"], record["written"][0]["count"]) == (1, 2009)
