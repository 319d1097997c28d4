"""A TableExtractor that reads many files."""

from project import chain, columns
from tables.blocks import source


def test_a_glob_reads_each_file_by_its_own_conventions(project):
    project.write("in [1]/b.csv", "V;id\n2,5;2\n")
    project.write("in [1]/a.csv", "id,v\n1,1.5\n")
    declared = f"jvm:columns {columns(id='integer', v='decimal')}"
    assert project.table(source("in [1]/*.csv", declared)) == [{"id": 1, "v": 1.5}, {"id": 2, "v": 2.5}]
    assert "choose with jvm:columns" in project.failure(chain(source("in [1]/*.csv"), "probe:Collect"))
    assert "no file matches" in project.failure(chain(source("*.tsv"), "probe:Collect"))
