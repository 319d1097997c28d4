"""SparqlLoader, against Oxigraph's server."""

from base64 import b64encode

import pyarrow as pa
import pyoxigraph as ox
import pytest
import rdflib

import probes
from project import chain, free_port
from rdf.graphs import ODD, PREFIXES, endless, graph, reading, through, writing
from rdf.stores import PROTOCOLS
from servers import DIGEST_CHALLENGE, has_digest, web_server

TRICKY = ox.Literal(ODD + r'\u0022 } ; DROP ALL ; # \\u005C" \U00000022' + "\x01")


@PROTOCOLS
def test_quads_are_added_with_their_text_and_blank_nodes_whole(project, oxigraph, protocol):
    oxigraph.add("ex:old ex:p 1 .")
    data = f"_:x ex:p {TRICKY} ." + "".join(f"ex:a ex:p {n} ." for n in range(4000)) + "_:x ex:q 2 ."
    [written] = project.run(through(project, data, oxigraph.loader(protocol))).written
    assert oxigraph.content() == graph(f"ex:old ex:p 1 . {data}")
    assert (written.count, written.unit) == (4002, "quad")


def test_text_stays_text_for_a_server_that_expands_escapes_first(project, listener):
    project.run(through(project, f"ex:a ex:p {TRICKY} .", f'jvm:SparqlLoader ; jvm:url "{listener.url}"'))
    (theirs := rdflib.Graph()).update(listener.requests[-1].body.decode())
    assert [str(value) for value in theirs.objects()] == [TRICKY.value]


@PROTOCOLS
@pytest.mark.parametrize("data", ["ex:new ex:p 1 .", ""], ids=["some", "none"])
def test_replacing_empties_only_the_graph_written(project, oxigraph, protocol, data):
    name, others = "<https://example.org/g?a=1&b=%20#c>", "ex:a ex:p 1 . ex:other { ex:a ex:p 1 }"
    oxigraph.add(f"{others} {name} {{ ex:old ex:p 1 }}")
    project.run(through(project, data, oxigraph.loader(protocol, f'jvm:graph {name} ; jvm:mode "replace"')))
    assert oxigraph.content() == graph(f"{others} {name} {{ {data} }}")


def test_only_an_update_takes_several_graphs(project, oxigraph):
    oxigraph.add("ex:g { ex:old ex:p 1 } ex:kept { ex:old ex:p 1 }")
    data = "ex:g { _:x ex:p 1 } ex:a ex:p 2 . ex:h { _:x ex:p 3 } ex:g { ex:a ex:p 4 }"
    assert "one graph at a time" in project.failure(through(project, data, oxigraph.loader("graph-store")))
    project.run(through(project, data, oxigraph.loader("update", 'jvm:mode "replace"')))
    assert oxigraph.content() == graph(f"{data} ex:kept {{ ex:old ex:p 1 }}")


@PROTOCOLS
def test_a_failed_run_leaves_the_server_as_it_was(project, oxigraph, protocol):
    oxigraph.add("ex:old ex:p 1 .")
    data = "".join(f"ex:a ex:p {n} ." for n in range(1000)) + "broken"
    project.failure(through(project, data, oxigraph.loader(protocol, 'jvm:mode "replace"')))
    assert oxigraph.content() == graph("ex:old ex:p 1 .")


@pytest.mark.parametrize(("mode", "expected"), [("append", "ex:a ex:p 1, 2"), ("replace", "ex:a ex:p 2")])
def test_an_endless_run_commits_each_transaction_and_its_end_empties_nothing(project, oxigraph, mode, expected):
    loader = oxigraph.loader("update", f'jvm:graph ex:g ; jvm:mode "{mode}"')
    project.run(chain(*endless("ex:a ex:p 1 .", "ex:a ex:p 2 ."), loader))
    assert oxigraph.content() == graph(f"ex:g {{ {expected} }}")


@PROTOCOLS
def test_a_quad_that_cannot_be_sent_is_rejected_and_is_no_command(project, oxigraph, protocol):
    oxigraph.add("ex:old ex:p 1 .")
    objects = ['"kept"', "1 } ; DROP ALL #", '"a" .\n<a:a> <a:b> "b"', "<relative>", '"blank graph"']
    terms = {"subject": ["<a:a>"] * 5, "predicate": ["<a:b>"] * 5, "object": objects, "graph": [None] * 4 + ["_:g"]}
    [written] = project.run(chain(probes.emit([pa.record_batch(terms)]), oxigraph.loader(protocol))).written
    assert (written.count, len(project.rejects())) == (1, 4)
    assert oxigraph.content() == graph('ex:old ex:p 1 . <a:a> <a:b> "kept" .')


@PROTOCOLS
def test_loaders_of_one_graph_add_up(project, oxigraph, protocol):
    oxigraph.add("ex:g { ex:old ex:p 1 }")
    loader = oxigraph.loader(protocol, 'jvm:graph ex:g ; jvm:mode "replace"')
    project.write("more.ttl", f"{PREFIXES} _:x ex:p 2, 3 .")
    summary = project.run(through(project, "_:x ex:p 1 .", loader) + chain(*reading("more.ttl"), loader))
    assert sorted(written.count for written in summary.written) == [1, 2]
    assert oxigraph.content() == graph("ex:g { _:x ex:p 1 . _:y ex:p 2, 3 }")


@pytest.mark.parametrize(
    ("protocol", "properties"), [("graph-store", "jvm:graph ex:g"), ("update", "jvm:graph ex:h"), ("update", "")]
)
def test_a_loader_does_not_erase_what_another_sends_by_another_way(project, oxigraph, protocol, properties):
    oxigraph.add("ex:g { ex:old ex:p 1 }")
    one = through(project, "ex:g { ex:a ex:p 1 }", oxigraph.loader("update", 'jvm:graph ex:g ; jvm:mode "replace"'))
    other = oxigraph.loader(protocol, properties, oxigraph.url.replace("127.0.0.1", "localhost"))
    assert "<https://example.org/g> at" in project.failure(one + chain(*reading("in.trig"), other))
    assert oxigraph.content() == graph("ex:g { ex:old ex:p 1 }")


def test_loaders_that_only_append_may_meet_in_a_graph(project, oxigraph):
    one = through(project, "ex:g { ex:a ex:p 1 }", oxigraph.loader("update", "jvm:graph ex:g"))
    project.run(one + chain(*reading("in.trig"), oxigraph.loader()))
    assert oxigraph.content() == graph("ex:g { ex:a ex:p 1 }")


def test_replacing_behind_a_source_that_acknowledges_is_refused(project, oxigraph):
    steps = probes.apply(str), oxigraph.loader("update", 'jvm:mode "replace"')
    [fault] = project.faults(chain("jvm:HttpSource ; jvm:port 0", *steps))
    assert "has acknowledged" in fault.message


@PROTOCOLS
def test_without_staging_only_the_graph_itself_is_written(project, oxigraph, protocol):
    oxigraph.add("ex:g { ex:old ex:p 1 }")
    with web_server(oxigraph.relay) as (url, requests):
        loader = oxigraph.loader(protocol, 'jvm:graph ex:g ; jvm:mode "replace" ; jvm:staging false', url)
        project.run(through(project, "ex:a ex:p 1, [] .", loader))
    assert oxigraph.content() == graph("ex:g { ex:a ex:p 1, [] }")
    assert not any("jvrunner" in f"{each.path} {each.body}" for each in requests)


LOGINS = {
    'jvm:username "ann" ; jvm:password "hunter2"': f"Basic {b64encode(b'ann:hunter2').decode()}",
    'jvm:token "hunter2"': "Bearer hunter2",
    'jvm:headers ( [ jvm:name "Authorization" ; jvm:value "Key hunter2" ] )': "Key hunter2",
    'jvm:username "ann" ; jvm:password "hunter2" ; jvm:authentication "digest"': None,
}


@PROTOCOLS
@pytest.mark.parametrize("login", LOGINS, ids=["basic", "bearer", "header", "digest"])
def test_a_server_behind_a_login(project, oxigraph, protocol, login):
    def guard(request, _):
        given = request.headers.get("Authorization")
        is_known = given == LOGINS[login] if LOGINS[login] else has_digest(request, "ann", "hunter2")
        return oxigraph.relay(request) if is_known else (401, DIGEST_CHALLENGE, f"no {given}".encode())

    with web_server(guard) as (url, _):
        wrong = oxigraph.loader(protocol, login.replace("hunter2", "wrong-one"), url)
        both = through(project, "ex:a ex:p 1 .", writing()) + through(project, "ex:a ex:p 1 .", wrong)
        assert "answered 401" in (failure := project.failure(both))
        assert not any(secret in failure for secret in ("wrong-one", b64encode(b"ann:wrong-one").decode()))
        assert not (project / "out.nq").exists()
        project.run(through(project, "ex:a ex:p 1 .", oxigraph.loader(protocol, login, url)))
    assert oxigraph.content() == graph("ex:a ex:p 1 .")


def test_a_redirect_is_not_followed(project, listener):
    listener.answer = lambda request: (307, {"Location": f"{listener.url}/elsewhere"}, b"")
    loader = f'jvm:SparqlLoader ; jvm:url "{listener.url.replace("//", "//ann:hunter2@")}"'
    failure = project.failure(through(project, "ex:a ex:p 1 .", loader))
    assert "if you trust that, make it jvm:url" in failure
    assert "hunter2" not in failure
    assert [(each.path, each.headers["Authorization"]) for each in listener.requests] == [
        ("/", next(iter(LOGINS.values())))
    ]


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


def test_a_wrong_address_is_explained(project, oxigraph):
    assert "must be the server's endpoint" in project.failure(
        through(project, "ex:a ex:p 1 .", f'jvm:SparqlLoader ; jvm:url "{oxigraph.url}/query"')
    )
    nobody = oxigraph.loader(url=f"http://127.0.0.1:{free_port()}")
    assert "cannot connect to 127.0.0.1" in project.failure(through(project, "ex:a ex:p 1 .", nobody))
