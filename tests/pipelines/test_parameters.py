"""Values that are given when a pipeline is run."""

import pytest

import jvrunner


def test_parameters_come_from_the_caller_then_the_environment_then_the_default(project, monkeypatch):
    source = 'jvm:Range ; jvm:end [ jvm:parameter "END" ; jvm:default 1 ]'
    assert project.table(source) == [0]
    monkeypatch.setenv("END", "2")
    assert project.table(source) == [0, 1]
    assert project.table(source, parameters={"END": 3}) == [0, 1, 2]
    with pytest.raises(jvrunner.InvalidPipeline, match="must be an integer"):
        project.table(source, parameters={"END": "many"})
