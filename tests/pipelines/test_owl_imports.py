"""A pipeline in several files."""


def test_a_path_is_relative_to_the_file_that_holds_it(project):
    project.write("lib/in.csv", "a\n1\n")
    project.pipeline(
        '<../read> a jvm:TableExtractor ; jvm:source "in.csv" . <> owl:imports <../pipeline.ttl> .', "lib/part.ttl"
    )
    assert project.table("<read>", more="<> owl:imports <lib/part.ttl> .") == [{"a": "1"}]


def test_imports_are_local(project):
    (fault,) = project.faults("<> owl:imports <http://127.0.0.1:1/x.ttl> .")
    assert "local files" in fault.message
