"""What SparqlLoader reports of a server that fails, and what a second try does."""

import threading
from contextlib import suppress
from pathlib import Path

import pytest

import jvrunner
import probes
from project import chain
from rdf.graphs import PREFIXES, graph, through
from rdf.stores import PROTOCOLS
from servers import in_turn, web_server

PAGE = 200, {"Content-Type": "text/html"}, b"<html>Welcome</html>"


def has_data(request):
    return b"example.org/p" in request.body


def failed_run(project, turtle):
    with pytest.raises(jvrunner.RunFailed) as caught:
        project.run(turtle)
    assert caught.value.summary.written == []
    return caught.value


def sending_twice(document):
    """A source that sends one transaction again, and writes down how each try has ended."""

    async def source(self):
        for _ in range(2):
            try:
                async with self.transaction(["key"]):
                    await self.get_writer().send({"name": "a.ttl", "offset": 0, "data": (PREFIXES + document).encode()})
                outcome = "stored"
            except jvrunner.TransactionFailed as failure:
                outcome = "away" if failure.unavailable else "refused"
            with Path("outcomes").open("a") as outcomes:
                print(outcome, file=outcomes)

    return probes.endless(source), "jvm:RdfInterpreter"


@PROTOCOLS
@pytest.mark.parametrize(
    ("answer", "is_unknown"),
    [
        (None, True),
        ((500, {}, b""), True),
        ((504, {}, b""), True),
        ((202, {}, b""), True),
        ((413, {}, b""), False),
        ((503, {"Retry-After": "1"}, b""), False),
    ],
)
def test_the_outcome_is_unknown_unless_the_request_was_turned_away(project, oxigraph, protocol, answer, is_unknown):
    with web_server(lambda request, _: answer if has_data(request) else (204, {}, b"")) as (url, requests):
        failure = failed_run(project, through(project, "ex:a ex:p 1 .", oxigraph.loader(protocol, url=url)))
    assert bool(failure.summary.unknown) == ("is not known" in str(failure)) == is_unknown
    assert sum(map(has_data, requests)) == 1


@PROTOCOLS
@pytest.mark.parametrize("answer", [PAGE, b"", (200, {"Content-Type": "application/json"}, b'{"ok": true}')])
def test_a_200_to_anything_is_no_success(project, oxigraph, protocol, answer):
    with web_server(in_turn(answer)) as (url, _):
        failure = failed_run(project, through(project, "ex:a ex:p 1 .", oxigraph.loader(protocol, url=url)))
    assert "it is no SPARQL server" in str(failure)


def test_a_page_in_place_of_the_answer_is_no_success(project, oxigraph):
    with web_server(lambda request, _: PAGE if has_data(request) else (204, {}, b"")) as (url, _):
        failure = failed_run(project, through(project, "ex:a ex:p 1 .", oxigraph.loader(url=url)))
    assert "a web page" in str(failure)


def losing_the_first_answer(oxigraph):
    lost = []

    def answer(request, _):
        reply = oxigraph.relay(request)
        if has_data(request) and not lost:
            return lost.append(request)
        return reply

    return web_server(answer)


def test_a_transaction_that_comes_again_doubles_no_blank_node(project, oxigraph):
    with losing_the_first_answer(oxigraph) as (url, _):
        project.run(chain(*sending_twice("ex:a ex:p [ ex:p 1 ], 2 ."), oxigraph.loader(url=url)))
    assert (project / "outcomes").read_text().split() == ["away", "stored"]
    assert oxigraph.content() == graph("ex:a ex:p [ ex:p 1 ], 2 .")


@PROTOCOLS
def test_nor_does_a_retry(project, oxigraph, protocol):
    with losing_the_first_answer(oxigraph) as (url, _):
        loader = oxigraph.loader(protocol, "jvm:retries 1 ; jvm:retryBackoffMilliseconds 0", url)
        turtle = through(project, "[] ex:p 1 .", loader)
        if protocol == "update":
            project.run(turtle)
        else:
            assert failed_run(project, turtle).summary.unknown
    assert oxigraph.content() == graph("[] ex:p 1 .")


@PROTOCOLS
def test_a_frozen_server_costs_one_transaction(project, oxigraph, protocol, monkeypatch):
    monkeypatch.setattr(jvrunner.Target, "answers_within", 2)
    frozen, over = [], threading.Event()

    def answer(request, _):
        if has_data(request) and not frozen:
            frozen.append(request)
            return over.wait() and None
        return oxigraph.relay(request)

    async def source(self):
        for number in (1, 2):
            while True:
                try:
                    await self.recall_receipts()
                    break
                except jvrunner.TransactionFailed:
                    pass
            piece = {"name": "a.ttl", "offset": 0, "data": f"{PREFIXES} ex:a ex:p {number} .".encode()}
            with suppress(jvrunner.TransactionFailed):
                async with self.transaction():
                    await self.get_writer().send(piece)

    with web_server(answer) as (url, _):
        project.run(chain(probes.endless(source), "jvm:RdfInterpreter", oxigraph.loader(protocol, url=url)))
        over.set()
    assert oxigraph.content() == graph("ex:a ex:p 2 .")


def test_a_wrong_login_ends_a_stream_at_its_start(project, oxigraph):
    with web_server(in_turn((401, {}, b""))) as (url, _):
        assert "401" in project.failure(chain(*sending_twice("ex:a ex:p 1 ."), oxigraph.loader(url=url)))
