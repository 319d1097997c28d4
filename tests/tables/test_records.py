"""RecordInterpreter."""

from probes import emit
from project import columns


def test_dicts_become_a_table(project):
    source = emit([{"n": 1}, {"n": 2.5, "m": "x"}, 7])
    assert project.table(source, "jvm:RecordInterpreter") == [{"n": 1, "m": None}, {"n": 2.5, "m": "x"}]
    assert project.table(source, f"jvm:RecordInterpreter ; jvm:columns {columns(n='integer')}") == [{"n": 1}]


def test_text_is_read_as_json(project):
    source = emit(['{\n "n": 12345678901234567890.10 }', {"n": 2}, "no JSON", "[1]", '{"n": 3}'])
    found = project.table(source, f"jvm:RecordInterpreter ; jvm:columns {columns(n='text')}")
    assert found == [{"n": "12345678901234567890.10"}, {"n": "2"}, {"n": "3"}]
    assert [row["line"] for row in project.rejects()] == ["3", "4"]
