"""What an RDF document takes from the answer that it came in."""

import pytest

from project import chain
from rdf.graphs import graph, saved, writing
from servers import in_turn, web_server

DOCUMENT = b"<> <a:p> <#a> ."


def downloading(url):
    return chain(f"jvm:HttpExtractor ; jvm:url {url}", "jvm:RdfInterpreter", writing())


@pytest.mark.parametrize(
    ("location", "base"),
    [("/doc?id=5", "/doc?id=5"), ("/a%2Fb", "/a%2Fb"), ("/doc?f[a]=5%", "/doc?f%5Ba%5D=5%25")],
)
def test_the_base_is_the_whole_url_after_redirects(project, location, base):
    with web_server(in_turn((303, {"Location": location}, b""), DOCUMENT)) as (url, _):
        project.run(downloading(f'"{url.replace("//", "//me:hunter2@")}/thing"'))
    assert saved(project) == graph(f"<{url}{base}> <a:p> <{url}{base}#a> .")


def test_a_secret_does_not_become_part_of_the_data(project):
    with web_server(in_turn(DOCUMENT)) as (url, _):
        project.run(downloading('[ jvm:parameter "U" ; jvm:secret true ]'), parameters={"U": f"{url}/d?key=hunter2"})
    assert saved(project) == graph(f"<{url}/d> <a:p> <{url}/d#a> .")


@pytest.mark.parametrize("document", [b"<> <a:p> broken", b"<> <a:p> <#a#b> ."])
def test_an_error_does_not_show_the_query(project, document):
    with web_server(in_turn(document)) as (url, _):
        message = project.failure(downloading(f'"{url}/doc.ttl?key=hunter2"'))
    assert f"{url}/doc.ttl:1" in message and "hunter2" not in message


def test_xml_that_names_no_encoding_has_the_answers(project):
    rdf = '<T xmlns="a:" xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" r:about="a:a"><p>Köln</p></T>'
    answer = 200, {"Content-Type": "application/rdf+xml; charset=latin1"}, rdf.encode("latin1")
    with web_server(in_turn(answer)) as (url, _):
        project.run(downloading(f'"{url}/doc.rdf"'))
    assert saved(project) == graph('<a:a> a <a:T> ; <a:p> "Köln" .')
