"""`jvrunner graph`."""

from project import chain


def test_graph_shows_hosts_and_transports_and_keeps_names_as_text(project):
    project.pipeline(chain('jvm:Range ; jvm:end 1 ; rdfs:label "a \\"b\\" <i>"', 'jvm:Reporter ; jvm:host "far"'))
    drawn = project.cli("graph", "pipeline.ttl").stdout
    assert drawn == project.cli("pipeline.ttl", "-g").stdout
    assert all(part in drawn for part in ("flowchart LR", 'subgraph h1 ["far"]', 'p0 -.->|"http"| p1', "a #34;b#34;"))
    assert 'p0 -> p1 [label="http", style=dashed];' in project.cli("graph", "pipeline.ttl", "--format", "dot").stdout
