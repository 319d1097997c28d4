"""What is tried again, after which pause, and for how long the client waits."""

import threading

import pytest

from project import chain
from servers import in_turn, web_server
from web.downloads import CSV, at_once, fetching, in_blocks

BODY = b"n\n" + b"1\n" * 5000
CUT_OFF = 200, {"Content-Length": len(BODY)}, BODY[:4001]


@pytest.mark.parametrize(("strategy", "expected"), [("exponential", [1, 2, 30, 8]), ("linear", [1, 2, 30, 4])])
def test_retries_back_off_heed_retry_after_and_resume(project, pauses, strategy, expected):
    with web_server(in_turn((500, {}, b""), CUT_OFF, (429, {"Retry-After": "30"}, b""), CUT_OFF, BODY)) as (url, _):
        rows = project.table(*in_blocks(url, f'jvm:retries 4 ; jvm:retryBackoffStrategy "{strategy}"'))
    assert (len(rows), pauses) == (5000, expected)


@pytest.mark.parametrize(
    ("given", "pause"),
    [
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("2.5", 2.5),
        ("Sat, 05 Nov 1994 08:49:37 GMT", 1),
        ("soon", 1),
        ("-5", 1),
        ("\xb2", 1),
    ],
)
def test_each_form_of_retry_after_counts_from_the_servers_clock(project, pauses, given, pause):
    busy = 503, {"Retry-After": given, "Date": "Sun, 06 Nov 1994 08:49:00 GMT"}, b""
    with web_server(in_turn(busy, CSV)) as (url, _):
        project.table(*at_once(url))
    assert pauses == [pause]


@pytest.mark.parametrize(
    ("answers", "retries", "words", "tries"),
    [
        ([CUT_OFF], 0, "the body was cut off", 1),
        ([CUT_OFF, BODY.replace(b"1", b"2")], 1, "changed between two tries", 2),
        ([CUT_OFF, BODY[:100]], 1, "changed between two tries", 2),
        ([(404, {}, b"")], 3, "404 Not Found", 1),
        ([(503, {}, b"")], 2, "503 Service Unavailable (tried 3 times)", 3),
        ([(429, {"Retry-After": "86400"}, b"")], 2, "asks for 86400 s of rest", 1),
    ],
)
def test_failures(project, pauses, answers, retries, words, tries):
    with web_server(in_turn(*answers)) as (url, requests):
        message = project.failure(chain(*in_blocks(f"{url}/?key=hunter2", f"jvm:retries {retries}"), "probe:Collect"))
    assert words in message and "hunter2" not in message
    assert len(requests) == tries


@pytest.mark.parametrize(("steps", "tries"), [(in_blocks, 1), (at_once, 3)])
def test_each_processor_has_its_own_number_of_tries(project, pauses, steps, tries):
    with web_server(in_turn((503, {}, b""))) as (url, requests):
        project.failure(chain(*steps(url), "probe:Collect"))
    assert len(requests) == tries


def test_a_silent_server_times_out(project):
    over = threading.Event()
    with web_server(lambda *_: over.wait() and None) as (url, _):
        message = project.failure(chain(fetching(url, 'jvm:timeout "100ms"'), "jvm:Reporter"))
        over.set()
    assert "silent for 0.1 s" in message
