import asyncio
import gzip
import threading

import pytest

from project import chain
from servers import web_server

BODY = b"n\n" + b"1\n" * 5000
READ = "jvm:TextFileInterpreter", "jvm:CSVInterpreter", "jvm:TableInterpreter"
CUT_OFF = 200, {"Content-Length": len(BODY)}, BODY[:4001]


def fetching(url, properties=""):
    return f'jvm:HttpExtractor ; jvm:url "{url}" ; {properties}'


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between tries, which are then not waited out."""
    taken, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: taken.extend([seconds] * bool(seconds)) or sleep(0))
    return taken


@pytest.mark.parametrize(("strategy", "expected"), [("exponential", [1, 2, 30, 8]), ("linear", [1, 2, 30, 4])])
def test_retries_back_off_heed_retry_after_and_resume(project, pauses, strategy, expected):
    answers = [(500, {}, b""), CUT_OFF, (429, {"Retry-After": "30"}, b""), CUT_OFF, BODY]
    with web_server(lambda _, number: answers[number - 1]) as (url, _):
        assert (
            len(project.table(fetching(url, f'jvm:retries 4 ; jvm:retryBackoffStrategy "{strategy}"'), *READ)) == 5000
        )
    assert pauses == expected


@pytest.mark.parametrize(
    ("answers", "properties", "words", "tries"),
    [
        ([CUT_OFF], "", "the body was cut off", 1),
        ([CUT_OFF, BODY.replace(b"1", b"2")], "jvm:retries 1", "changed between two tries", 2),
        ([(404, {}, b"")], "jvm:retries 3", "404 Not Found", 1),
        ([(503, {}, b"")] * 3, "jvm:retries 2", "503 Service Unavailable (tried 3 times)", 3),
        ([b""], "", "is empty", 1),
        ([(302, {"Location": "/x"}, b"")], "jvm:followRedirects false", "jvm:followRedirects is false", 1),
        ([(302, {"Location": "/x"}, b"")] * 11, "", "more than 10 times", 11),
        ([(302, {"Location": "file:///x"}, b"")], "", "other than HTTP", 1),
    ],
)
def test_failures(project, pauses, answers, properties, words, tries):
    with web_server(lambda _, number: answers[number - 1]) as (url, requests):
        message = project.failure(chain(fetching(f"{url}/?key=hunter2", properties), *READ, "probe:Collect"))
    assert words in message and "hunter2" not in message
    assert len(requests) == tries


def test_a_silent_server_times_out(project):
    over = threading.Event()
    with web_server(lambda *_: over.wait() and None) as (url, _):
        message = project.failure(chain(fetching(url, 'jvm:timeout "100ms"'), "jvm:Reporter"))
        over.set()
    assert "silent for 0.1 s" in message


def test_credentials_stay_with_their_host(project):
    with (
        web_server(lambda *_: BODY) as (other, there),
        web_server(lambda _, n: (302, {"Location": "/next" if n == 1 else other}, b"")) as (url, here),
    ):
        header = 'jvm:headers ( [ jvm:name "X-Key" ; jvm:value "k" ] )'
        assert len(project.table(fetching(url.replace("//", "//me:pw@"), header), *READ)) == 5000
    sent = [(request.headers["X-Key"], request.headers["Authorization"]) for request in here + there]
    assert sent == [("k", "Basic bWU6cHc="), ("k", "Basic bWU6cHc="), (None, None)]


@pytest.mark.parametrize("name", ["data.csv", "data.csv.gz"])
def test_the_extractor_of_tables_takes_a_url(project, name):
    with web_server(lambda *_: (200, {"Content-Encoding": "gzip"}, gzip.compress(BODY))) as (url, _):
        assert len(project.table(f'jvm:TableExtractor ; jvm:source "{url}/{name}"')) == 5000
