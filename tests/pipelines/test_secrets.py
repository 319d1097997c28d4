"""A secret shows nowhere."""

from project import chain, columns
from servers import web_server


def test_a_secret_url_is_sent_as_written_and_shown_nowhere(project):
    path = "/s/hunter2/a.csv?sig=a%2Fb%3D%7E"
    source = (
        f'jvm:TableExtractor ; jvm:source [ jvm:parameter "U" ; jvm:secret true ] ; jvm:columns {columns(n="integer")}'
    )
    with web_server(lambda *_: f"n\n1\n{path}\n".encode()) as (url, requests):
        project.pipeline(chain(source, "probe:Collect"))
        done = project.cli("pipeline.ttl", "-e", f"U={url}{path}")
    assert (done.returncode, requests[0].path, len(project.rejects())) == (0, path, 1)
    assert "hunter2" not in done.stderr + str(project.rejects())
