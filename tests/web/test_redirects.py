"""Where a Location leads."""

import pytest

from project import chain
from servers import in_turn, web_server
from web.downloads import CSV, ROWS, at_once, fetching, redirect


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ("../x.csv?q=1#f", "/x.csv?q=1"),
        ("?a=1", "/a/b?a=1"),
        ("/K\xf6ln.csv", "/K%F6ln.csv"),
        ("/Köln.csv".encode().decode("latin1"), "/K%C3%B6ln.csv"),
        ("/a b|c.csv", "/a%20b%7Cc.csv"),
        ("x%2Fy?sig=a%2Fb%3D%7E", "/a/x%2Fy?sig=a%2Fb%3D%7E"),
        ("//HOST/z", "/z"),
        ("HTTP://HOST/z", "/z"),
    ],
)
def test_a_location_is_followed_as_it_was_written(project, location, path):
    def answer(request, number):
        return CSV if number > 1 else redirect(location.replace("HOST", request.headers["Host"]))

    with web_server(answer) as (url, requests):
        assert project.table(*at_once(f"{url}/a/b?old=1")) == ROWS
    assert requests[1].path == path


@pytest.mark.parametrize(
    ("answer", "properties", "words", "tries"),
    [
        (redirect("/x?key=hunter2"), "jvm:followRedirects false", "jvm:followRedirects is false", 1),
        (redirect("/x"), "", "more than 10 times", 11),
        (redirect("gopher:x"), "", "other than HTTP", 1),
        (redirect("http://127.0.0.1:99999/x?key=hunter2"), "", "no Location that is a URL", 1),
        (redirect("http://[/x"), "", "no Location that is a URL", 1),
        ((302, {}, CSV), "", "no Location that is a URL", 1),
    ],
)
def test_a_redirect_that_leads_nowhere_fails_in_words(project, answer, properties, words, tries):
    with web_server(in_turn(answer)) as (url, requests):
        message = project.failure(chain(fetching(url, properties), "jvm:Discard"))
    assert words in message and "hunter2" not in message
    assert len(requests) == tries


def test_a_cookie_goes_along(project):
    def answer(request, _):
        return CSV if request.headers["Cookie"] == "s=a/b==" else redirect("/", **{"Set-Cookie": "s=a/b==; Path=/"})

    with web_server(answer) as (url, _):
        assert project.table(*at_once(url)) == ROWS
