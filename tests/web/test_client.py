"""The client as a plugin uses it."""

import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jvrunner.web import BlockingClient, Client, Download, HttpError, HttpOptions, Login, Retries
from project import PREFIXES, ROOT, chain, free_port
from servers import in_turn, web_server
from web.downloads import redirect

TWICE_MORE = HttpOptions(retries=Retries(2, first_pause=0))


@pytest.mark.parametrize(("name", "unwanted"), [("HttpProperties", "aiohttp"), ("Download", "aiohttp.web")])
def test_a_name_loads_only_what_it_needs(name, unwanted):
    command = [sys.executable, "-X", "importtime", "-c", f"from jvrunner.web import {name}"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert unwanted not in [line.rpartition("|")[2].strip() for line in lines]


@pytest.mark.parametrize("method", ["POST", "PUT"])
async def test_a_request_that_may_have_been_carried_out_is_not_repeated(method):
    with web_server(in_turn(None)) as (url, requests), pytest.raises(HttpError) as caught:
        await Client(url, TWICE_MORE).request(method, body=b"x")
    assert (len(requests), caught.value.maybe_done, caught.value.transient) == (1, True, True)


async def test_one_that_was_turned_away_is_repeated_with_its_whole_file():
    with web_server(in_turn((429, {}, b""), b"done")) as (url, requests), tempfile.TemporaryFile() as body:
        body.write(b"rows")
        answer = await Client(f"{url}/?a=1", TWICE_MORE).request("POST", query="b=2", body=body)
    assert answer.body == b"done"
    assert [(each.path, each.body) for each in requests] == [("/?a=1&b=2", b"rows")] * 2


@pytest.mark.parametrize(
    ("query", "sent"),
    [({"a": "b&c ü", "n": [1, 2]}, "a=b%26c%20%C3%BC&n=1&n=2"), ("a=b c#&d=%2F", "a=b%20c%23&d=%2F")],
)
async def test_text_and_queries_are_encoded(query, sent):
    with web_server(in_turn(b"done")) as (url, requests):
        await Client(url).request("POST", query=query, body="ü")
    assert [(each.path, each.body) for each in requests] == [(f"/?{sent}", "ü".encode())]


async def test_a_refusal_does_not_hide_the_doubt_of_an_earlier_try():
    with web_server(in_turn(None, (401, {}, b""))) as (url, _), pytest.raises(HttpError, match="401") as caught:
        await Client(url, TWICE_MORE).request("PUT", repeatable=True)
    assert caught.value.maybe_done


async def test_a_server_that_was_never_reached_has_done_nothing():
    with pytest.raises(HttpError, match="cannot connect") as caught:
        await Client(f"http://127.0.0.1:{free_port()}").request("POST")
    assert not caught.value.maybe_done


async def test_a_download_of_another_origin_has_no_login():
    with web_server(in_turn(b"x")) as (url, here), web_server(in_turn(b"y")) as (other, there):
        client = Client(url, HttpOptions(Login(token="t")))
        bodies = [chunk for each in ("/page/2", other) async for chunk in Download(client, each).chunks()]
    assert (bodies, [each.headers["Authorization"] for each in here + there]) == ([b"x", b"y"], ["Bearer t", None])


@pytest.mark.parametrize(
    ("second", "headers", "asked"),
    [
        ("/v1", {"ETag": '"a"'}, {"If-None-Match"}),
        ("/v2", {"ETag": '"a"'}, set()),
        ("/v1", {"Last-Modified": "Sun, 06 Nov 1994 08:49:37 GMT"}, {"If-Modified-Since"}),
        ("/v1", dict.fromkeys(["Last-Modified", "Date"], "Sun, 06 Nov 1994 08:49:37 GMT"), set()),
    ],
)
async def test_a_condition_is_sent_only_where_it_cannot_hide_a_change(second, headers, asked):
    data = 200, headers, b"x"
    with web_server(in_turn(redirect("/v1"), data, redirect(second), data)) as (url, requests):
        download = None
        for _ in range(2):
            download = Download(Client(url), earlier=download)
            assert [chunk async for chunk in download.chunks()] == [b"x"]
    assert {name for name in requests[-1].headers if name.startswith("If-")} == asked


def test_another_thread_interrupts_a_blocking_request():
    arrived, over = threading.Event(), threading.Event()

    def hold(*_):
        arrived.set()
        over.wait()

    with web_server(hold) as (url, _), ThreadPoolExecutor(1) as thread:
        client = BlockingClient(Client(url))
        asking = thread.submit(client.request, "POST")
        arrived.wait()
        client.interrupt()
        with pytest.raises(HttpError, match="no answer in time"):
            asking.result()
        over.set()


def test_the_manuals_plugin_has_the_shared_properties_and_its_own_default(project, pauses):
    for name, code in re.findall(r"^```\w+ (\S+)\n(.*?)^```", (ROOT / "docs/http.md").read_text(), re.M | re.S):
        project.write(name, PREFIXES + code if name.endswith(".ttl") else code)
    with web_server(lambda _, number: b"abc" if number == 4 else (503, {}, b"")) as (url, requests):
        step = f'ex:Size ; jvm:url "{url}/a" ; jvm:token "t"'
        project.run("<> owl:imports <size.ttl> ." + chain(step, "probe:Collect"))
    assert project.collected() == [{"name": f"{url}/a", "bytes": 3}]
    assert requests[-1].headers["Authorization"] == "Bearer t"
