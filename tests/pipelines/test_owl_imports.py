"""A pipeline in several files."""

import zipfile
from hashlib import sha256
from io import BytesIO

import pytest

from project import PREFIXES
from servers import web_server

RANGE = PREFIXES + "<https://example.org/range> a jvm:Range ; jvm:end 2 ."


def archive(**files):
    with zipfile.ZipFile(content := BytesIO(), "w") as zipped:
        for name, text in files.items():
            zipped.writestr(f"inner/{name}.ttl", text)
    return content.getvalue()


def test_a_path_is_relative_to_the_file_that_holds_it(project):
    project.write("lib/in.csv", "a\n1\n")
    project.pipeline(
        '<../read> a jvm:TableExtractor ; jvm:source "in.csv" . <> owl:imports <../pipeline.ttl> .', "lib/part.ttl"
    )
    assert project.table("<read>", more="<> owl:imports <lib/part.ttl> .") == [{"a": "1"}]


def test_an_archive_is_the_base_of_its_files(project):
    project.write("lib/steps.jar", archive(first=PREFIXES + "<> owl:imports <range.ttl> ."))
    project.write("lib/range.ttl", RANGE)
    assert project.table("<https://example.org/range>", more="<> owl:imports <lib/steps.jar> .") == [0, 1]


@pytest.mark.parametrize(
    ("content", "start"),
    [
        (b"text", "pipeline.ttl:1: cannot read a.zip: it cannot be unpacked"),
        (archive(b="\n<a"), "a.zip!inner/b.ttl:2:"),
    ],
)
def test_a_faulty_archive(project, content, start):
    project.write("a.zip", content)
    (fault,) = project.faults("<> owl:imports <a.zip> .")
    assert str(fault).startswith(start)


def test_a_url_is_fetched_only_on_request(project):
    pages = {
        "/start?key=hidden": (302, {"Location": "/lib/index.ttl"}, b""),
        "/lib/index.ttl": f"{PREFIXES} <> owl:imports <>, <steps.jar> . ex:terms owl:imports </never> .".encode(),
        "/lib/steps.jar": archive(range=RANGE),
    }
    with web_server(lambda request, _: pages[request.path]) as (url, requests):
        more = f"<> owl:imports <{url}/start?key=hidden> ."
        (fault,) = project.faults(more)
        assert "--fetch-imports" in fault.hint and "hidden" not in str(fault) and not requests
        assert project.table("<https://example.org/range>", more=more, fetch_imports=True) == [0, 1]
        assert [request.path for request in requests] == list(pages)


def test_provenance_names_what_was_fetched(project):
    with web_server(lambda *_: RANGE.encode()) as (url, _):
        more = f"<> owl:imports <{url}/a.ttl?key=hidden> ."
        project.table("<https://example.org/range>", more=more, fetch_imports=True, provenance=project / "run.ttl")
    written = (project / "run.ttl").read_text()
    assert f"<{url}/a.ttl>" in written and sha256(RANGE.encode()).hexdigest() in written and "hidden" not in written


def test_what_is_fetched_imports_no_local_file(project):
    local = project.write("range.ttl", RANGE).as_uri()
    with web_server(lambda *_: f"{PREFIXES} <> owl:imports <{local}> .".encode()) as (url, _):
        (fault,) = project.faults(f"<> owl:imports <{url}/a.ttl> .", fetch_imports=True)
    assert str(fault) == f"{url}/a.ttl:1: what is fetched cannot import a local file"


def test_a_package_for_another_version_of_python(project):
    project.write(".venv/lib/python3.12/site-packages/steps/index.ttl", RANGE)
    (fault,) = project.faults("<> owl:imports <.venv/lib/python3.13/site-packages/steps/index.ttl> .")
    assert fault.message.endswith("the Python package steps is not installed")
    assert "it is in .venv/lib/python3.12/site-packages" in fault.hint
