"""RecordInterpreter."""

from probes import emit
from project import columns


def test_dicts_become_a_table(project):
    source = emit([{"n": 1}, {"n": 2.5, "m": "x"}, 7])
    assert project.table(source, "jvm:RecordInterpreter") == [{"n": 1, "m": None}, {"n": 2.5, "m": "x"}]
    assert project.table(source, f"jvm:RecordInterpreter ; jvm:columns {columns(n='integer')}") == [{"n": 1}]
