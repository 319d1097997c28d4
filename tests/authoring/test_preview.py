"""Looking at the rows that pass: `--preview`, and the flags that Jayvee has for it."""

from pathlib import Path

from probes import endless
from project import chain, columns

READ = f'<read> a jvm:TableExtractor ; jvm:source "in.csv" ; jvm:columns {columns(n="integer")} .'
FILTER = '<big> a jvm:TableFilter ; jvm:expression "n > 1" .'
LOADING = READ + FILTER + chain("<read>", "<big>", 'jvm:SQLiteLoader ; jvm:file "out.sqlite" ; jvm:table "t"')


def test_a_preview_shows_first_rows_and_touches_nothing(project):
    project.write("in.csv", "n\n1\nx\n2\n3\n4\n")
    project.pipeline(LOADING)
    done = project.cli("pipeline.ttl", "--preview", 2, "--provenance", "run.ttl")
    assert done.stdout.split() == [
        "read", "(jvm:TableExtractor)", "n", "integer", "1", "2", "big", "(jvm:TableFilter)", "n", "integer", "2", "3"
    ]  # fmt: skip
    assert sorted(path.name for path in project.folder.iterdir()) == ["in.csv", "pipeline.ttl"]


def test_a_preview_acknowledges_nothing_to_an_endless_source(project):
    async def source(self):
        async with self.transaction():
            await self.get_writer().send("first")
        Path("acknowledged").touch()

    project.pipeline(chain(endless(source), "jvm:Reporter"))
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
