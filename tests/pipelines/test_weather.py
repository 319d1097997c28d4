"""The example that the manual begins with."""

from project import ROOT


def test_the_main_job(project):
    done = project.cli(ROOT / "pipelines/weather.ttl", "-e", "DATABASE=out.sqlite")
    assert (done.returncode, done.stdout) == (0, "")
    assert 'weather.csv:269: wind_speed "1048.36058": must be at most 250' in done.stderr
    assert 'wrote 2,009 rows to table "weather" in out.sqlite' in done.stderr
    assert project.sql("SELECT count(*), max(wind_speed) < 50, min(time_hour) FROM weather") == [
        (2009, 1, "2013-02-01T05:00:00Z")
    ]
    assert [(row["line"], row["column"], row["value"]) for row in project.rejects()] == [
        ("269", "wind_speed", "1048.36058")
    ]
