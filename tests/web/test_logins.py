"""Credentials go where the pipeline sends them, and nowhere else."""

import pytest

from jvrunner import RunFailed
from servers import DIGEST_CHALLENGE, has_digest, in_turn, web_server
from web.downloads import CSV, ROWS, at_once, header, in_blocks, redirect

BASIC = 'jvm:username "me" ; jvm:password "pw"'


@pytest.mark.parametrize("steps", [at_once, in_blocks])
@pytest.mark.parametrize(
    ("user", "login", "sent"),
    [
        ("me:pw@", header("X-Key", "k"), ("k", "Basic bWU6cHc=")),
        (":p%2Fw@", "", (None, "Basic OnAvdw==")),
        ("", BASIC, (None, "Basic bWU6cHc=")),
        ("other:one@", 'jvm:token "t"', (None, "Bearer t")),
        ("other:one@", header("authorization", "Key k"), (None, "Key k")),
    ],
)
def test_credentials_stay_with_their_origin(project, steps, user, login, sent):
    with (
        web_server(in_turn(CSV)) as (other, there),
        web_server(in_turn(redirect("/next"), redirect(other))) as (url, here),
    ):
        assert project.table(*steps(url.replace("//", f"//{user}"), login)) == ROWS
    seen = [(request.headers["X-Key"], request.headers["Authorization"]) for request in here + there]
    assert seen == [sent, sent, (None, None)]


def test_only_the_own_origin_has_its_digest_challenge_answered(project):
    challenge = 401, DIGEST_CHALLENGE, b""
    with (
        web_server(in_turn(challenge)) as (other, there),
        web_server(lambda request, _: redirect(other) if has_digest(request, "me", "pw") else challenge) as (url, _),
        pytest.raises(RunFailed, match="401"),
    ):
        project.table(*at_once(url, f'{BASIC} ; jvm:authentication "digest"'))
    assert [request.headers["Authorization"] for request in there] == [None]


@pytest.fixture
def proxy(project, monkeypatch):
    """The requests that a proxy on loopback gets. It answers them itself. There is a .netrc for any host."""
    monkeypatch.setenv("NETRC", str(project.write("netrc", "default login anonymous password made-up")))
    for name in ("no_proxy", "NO_PROXY", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with web_server(in_turn(CSV)) as (url, requests):
        monkeypatch.setenv("http_proxy", url.replace("//", "//me:pw@"))
        yield requests


@pytest.mark.parametrize(("login", "sent"), [("", None), (header("Authorization", "Key k"), "Key k")])
def test_a_proxy_is_used_and_netrc_is_not(project, proxy, login, sent):
    assert project.table(*at_once("http://data.invalid/a.csv", login)) == ROWS
    seen = [(each.path, each.headers["Authorization"], each.headers["Proxy-Authorization"]) for each in proxy]
    assert seen == [("http://data.invalid/a.csv", sent, "Basic bWU6cHc=")]


def test_loopback_needs_no_proxy(project, proxy):
    with web_server(in_turn(CSV)) as (url, requests):
        project.table(*at_once(url))
    assert (proxy, requests[0].headers["Authorization"]) == ([], None)
