"""A secret shows nowhere."""

import pytest

from project import ROOT, chain, columns
from servers import web_server

LEAK = f"""ex:Leak a jvm:Processor ; jvm:implementation "{ROOT}/tests/plugins/leak.py:Leak" ;
        jvm:reads [] ; jvm:writes [] .
    [] a sh:NodeShape ; sh:targetClass ex:Leak ; sh:property [ sh:path ex:word ; sh:maxCount 1 ] ."""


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


@pytest.mark.parametrize("arguments", [["--debug"], ["--log-format", "json"], ["--workers", "2"]])
def test_secrets_show_in_no_output(project, arguments):
    leak = 'ex:Leak ; ex:word [ jvm:parameter "WORD" ; jvm:secret true ]'
    project.pipeline(LEAK + chain("jvm:Range ; jvm:end 1", leak, "jvm:Reporter"))
    done = project.cli("pipeline.ttl", "-e", "WORD=hunter2", *arguments)
    assert done.returncode == 1
    assert "***" in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("form", ["text", "json", "turtle"])
def test_secrets_show_in_no_diagnostic(project, form):
    secret = 'jvm:Range ; jvm:end [ jvm:parameter "END" ; jvm:secret true ] ; jvm:start "ftp://me:s3same@host/"'
    project.pipeline(chain(secret, "jvm:Reporter"))
    done = project.cli("validate", "pipeline.ttl", "-e", "END=hunter2", "--format", form)
    assert done.returncode == 2
    assert not any(word in done.stdout + done.stderr for word in ("hunter2", "s3same"))
