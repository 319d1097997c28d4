"""SparqlLoader, against Oxigraph's server."""

import hashlib
import socket
import subprocess
import sys
from base64 import b64encode
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener, parse_http_list, parse_keqv_list

import pyoxigraph as ox
import pytest
import rdflib

from project import chain, eventually, free_port, require
from rdf.graphs import ODD, PREFIXES, canonical, emitting, endless, graph, through, writing

PROTOCOLS = pytest.mark.parametrize("protocol", ["update", "graph-store"])
TRICKY = ox.Literal(ODD + r'\u0022 } ; DROP ALL ; # \\u005C" \U00000022' + "\x01")


class Oxigraph:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def ask(self, method, path, body=None, kind="application/n-quads"):
        request = Request(self.url + path, body, {"Content-Type": kind, "Accept": kind}, method=method)
        with build_opener(ProxyHandler({})).open(request) as answer:
            return answer.read()

    def add(self, trig):
        self.ask("POST", "/store", (PREFIXES + trig).encode(), "application/trig")

    def content(self):
        return canonical(ox.parse(self.ask("GET", "/store"), ox.RdfFormat.N_QUADS))

    def loader(self, protocol="update", properties="", url=None):
        path = "/update" if protocol == "update" else "/store"
        return f'jvm:SparqlLoader ; jvm:url "{url or self.url}{path}" ; jvm:protocol "{protocol}" ; {properties}'


@pytest.fixture(scope="module")
def running():
    program, port = Path(sys.executable).with_name("oxigraph"), free_port()
    require(program.exists(), "the package oxigraph")

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "serve", "--bind", f"127.0.0.1:{port}"], stderr=subprocess.DEVNULL) as process:
        try:
            eventually(listens)
            yield Oxigraph(port)
        finally:
            process.kill()


@pytest.fixture
def server(running):
    running.ask("DELETE", "/store")
    return running


@PROTOCOLS
def test_quads_are_added_with_their_text_and_blank_nodes_whole(project, server, protocol):
    server.add("ex:old ex:p 1 .")
    data = f"_:x ex:p {TRICKY} ." + "".join(f"ex:a ex:p {n} ." for n in range(1000)) + "_:x ex:q 2 ."
    [written] = project.run(through(project, data, server.loader(protocol))).written
    assert server.content() == graph(f"ex:old ex:p 1 . {data}")
    assert (written.count, written.unit) == (1002, "quad")


def test_text_stays_text_for_a_server_that_expands_escapes_first(project, listener):
    project.run(through(project, f"ex:a ex:p {TRICKY} .", f'jvm:SparqlLoader ; jvm:url "{listener.url}"'))
    (theirs := rdflib.Graph()).update(listener.requests[-1].body.decode())
    assert [str(value) for value in theirs.objects()] == [TRICKY.value]


@PROTOCOLS
@pytest.mark.parametrize("data", ["ex:new ex:p 1 .", ""], ids=["some", "none"])
def test_replacing_empties_only_the_graph_written(project, server, protocol, data):
    name, others = "<https://example.org/g?a=1&b=%20#c>", "ex:a ex:p 1 . ex:other { ex:a ex:p 1 }"
    server.add(f"{others} {name} {{ ex:old ex:p 1 }}")
    project.run(through(project, data, server.loader(protocol, f'jvm:graph {name} ; jvm:mode "replace"')))
    assert server.content() == graph(f"{others} {name} {{ {data} }}")


def test_only_an_update_takes_several_graphs(project, server):
    server.add("ex:g { ex:old ex:p 1 } ex:kept { ex:old ex:p 1 }")
    data = "ex:g { _:x ex:p 1 } ex:a ex:p 2 . ex:h { _:x ex:p 3 } ex:g { ex:a ex:p 4 }"
    assert "one graph at a time" in project.failure(through(project, data, server.loader("graph-store")))
    project.run(through(project, data, server.loader("update", 'jvm:mode "replace"')))
    assert server.content() == graph(f"{data} ex:kept {{ ex:old ex:p 1 }}")


@PROTOCOLS
def test_a_failed_run_leaves_the_server_as_it_was(project, server, protocol):
    server.add("ex:old ex:p 1 .")
    data = "".join(f"ex:a ex:p {n} ." for n in range(1000)) + "broken"
    project.failure(through(project, data, server.loader(protocol, 'jvm:mode "replace"')))
    assert server.content() == graph("ex:old ex:p 1 .")


@pytest.mark.parametrize(("mode", "expected"), [("append", "ex:a ex:p 1, 2"), ("replace", "ex:a ex:p 2")])
def test_an_endless_run_commits_each_transaction_and_its_end_empties_nothing(project, server, mode, expected):
    loader = server.loader("update", f'jvm:graph ex:g ; jvm:mode "{mode}"')
    project.run(chain(*endless("ex:a ex:p 1 .", "ex:a ex:p 2 ."), loader))
    assert server.content() == graph(f"ex:g {{ {expected} }}")


def test_a_term_from_a_plugin_cannot_be_a_command(project, server):
    server.add("ex:old ex:p 1 .")
    row = {"subject": ["<a:a>"], "predicate": ["<a:b>"], "object": ["1 } ; DROP ALL #"], "graph": [None]}
    assert "not valid N-Quads" in project.failure(chain(emitting(f"[pa.record_batch({row})]"), server.loader()))
    assert server.content() == graph("ex:old ex:p 1 .")


def is_digest(request):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    said = parse_keqv_list(parse_http_list(request.headers.get("Authorization", "").removeprefix("Digest ")))
    once = [said.get(name, "") for name in ("nonce", "nc", "cnonce", "qop")]
    return said.get("response") == md5(md5("ann", "store", "hunter2"), *once, md5(request.command, request.path))


LOGINS = {
    'jvm:username "ann" ; jvm:password "hunter2"': f"Basic {b64encode(b'ann:hunter2').decode()}",
    'jvm:token "hunter2"': "Bearer hunter2",
    'jvm:headers ( [ jvm:name "Authorization" ; jvm:value "Key hunter2" ] )': "Key hunter2",
    'jvm:username "ann" ; jvm:password "hunter2" ; jvm:authentication "digest"': None,
}


@PROTOCOLS
@pytest.mark.parametrize("login", LOGINS, ids=["basic", "bearer", "header", "digest"])
def test_a_server_behind_a_login(project, server, listener, protocol, login):
    def guard(request):
        given = request.headers.get("Authorization")
        if not (given == LOGINS[login] if LOGINS[login] else is_digest(request)):
            challenge = {"WWW-Authenticate": 'Digest realm="store", nonce="n", qop="auth"'}
            return 401, challenge, b"" if request.command == "HEAD" else f"no {given}".encode()
        if request.command != "HEAD":
            server.ask(request.command, request.path, request.body, request.headers["Content-Type"])
        return 204, {}, b""

    listener.answer = guard
    wrong = server.loader(protocol, login.replace("hunter2", "wrong-one"), listener.url)
    both = through(project, "ex:a ex:p 1 .", writing()) + through(project, "ex:a ex:p 1 .", wrong)
    assert "answered 401" in (failure := project.failure(both))
    assert not any(secret in failure for secret in ("wrong-one", b64encode(b"ann:wrong-one").decode()))
    assert not (project / "out.nq").exists()
    project.run(through(project, "ex:a ex:p 1 .", server.loader(protocol, login, listener.url)))
    assert server.content() == graph("ex:a ex:p 1 .")


def test_a_redirect_is_not_followed(project, listener):
    listener.answer = lambda request: (307, {"Location": f"{listener.url}/elsewhere"}, b"")
    loader = f'jvm:SparqlLoader ; jvm:url "{listener.url.replace("//", "//ann:hunter2@")}"'
    failure = project.failure(through(project, "ex:a ex:p 1 .", loader))
    assert "if you trust that, make it jvm:url" in failure
    assert "hunter2" not in failure
    assert [(each.path, each.headers["Authorization"]) for each in listener.requests] == [
        ("/", next(iter(LOGINS.values())))
    ]


@PROTOCOLS
def test_a_lost_answer_is_not_taken_for_either_outcome(project, server, listener, protocol):
    listener.answer = lambda request: None if b"example" in request.body else (204, {}, b"")
    loader = server.loader(protocol, 'jvm:mode "replace"', listener.url)
    assert "whether it has taken the data is not known" in project.failure(through(project, "ex:a ex:p 1 .", loader))
    sent = [request.body for request in listener.requests[1:]]
    assert len(set(sent) if protocol == "graph-store" else sent) == 1


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ('jvm:url "http://localhost/store?graph=a:b"', "name it with jvm:graph"),
        ('jvm:url "http://localhost" ; jvm:graph "wells"', "not an absolute IRI"),
        ('jvm:url "http://localhost" ; jvm:password "hunter2"', "needs a jvm:username"),
        ('jvm:url "http://localhost" ; jvm:username "ann" ; jvm:token "hunter2"', "has both"),
    ],
)
def test_properties_that_disagree_are_refused_before_the_run(project, properties, message):
    [fault] = project.faults(through(project, "", f"jvm:SparqlLoader ; {properties}"))
    assert message in fault.message


def test_a_wrong_address_is_explained(project, server):
    assert "must be the server's endpoint" in project.failure(
        through(project, "ex:a ex:p 1 .", f'jvm:SparqlLoader ; jvm:url "{server.url}/query"')
    )
    nobody = server.loader(url=f"http://127.0.0.1:{free_port()}")
    assert "cannot connect to 127.0.0.1" in project.failure(through(project, "ex:a ex:p 1 .", nobody))
