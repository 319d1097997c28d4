"""With state, LdesExtractor sends each member once, and asks for as little as it can."""

import asyncio

import pytest

import jvrunner
from jvrunner.loading import Options, load, place
from jvrunner.running import coordinated
from jvrunner.testing import SourceContract
from project import chain
from rdf.feeds import CLOSED, LOADER, PREFIXES, ROOT, link, members, number_of, published, site, time


class TestContract(SourceContract):
    @pytest.fixture(autouse=True)
    def _served(self):
        self.pages = {"/": ROOT + link(0), "/0": ""}
        with site(self.pages) as (url, _):
            self.source = f'[ a jvm:LdesExtractor ; jvm:url "{url}" ; jvm:onlyNew true ]'
            yield

    def add(self, folder, numbers):
        for number in numbers:
            page = number // 3
            member = f"ex:s tree:member ex:m{number} . ex:m{number} ex:at {time(number)} ."
            self.pages[f"/{page}"] = self.pages.get(f"/{page}", "") + member
            if number % 3 == 0:
                self.pages[f"/{page - 1}"] += link(page) + CLOSED

    def number(self, row):
        return number_of(row["subject"])


def follow(project, url):
    """How many members it has sent."""
    summary = project.run(
        f'<read> a jvm:LdesExtractor ; jvm:url "{url}" ; jvm:onlyNew true .' + chain("<read>", LOADER)
    )
    return summary.processors["read"].sent // 2


def test_closed_pages_are_never_fetched_again_and_open_ones_by_their_tag(project):
    by_header = (200, {"Cache-Control": "public, max-age=9, immutable"}, (PREFIXES + members(2) + link("c")).encode())
    pages = {"/": ROOT + link("a") + link("b"), "/a": members(1) + CLOSED, "/b": by_header, "/c": members(3)}
    with site(pages) as (url, requests):
        assert follow(project, url) == 3
        requests.clear()
        pages |= {"/c": members(3, 4) + link("d"), "/d": members(5) + link("a")}
        assert follow(project, url) == 2
    assert [(each.path, each.is_unchanged) for each in requests] == [("/", True), ("/c", False), ("/d", False)]


def test_members_that_move_are_not_sent_again(project):
    pages = {"/": ROOT + link("old"), "/old": members(1, 2)}
    with site(pages) as (url, _):
        assert follow(project, url) == 2
        pages |= {"/": ROOT + link("a"), "/old": (404, {}, b""), "/a": members(2, 3) + CLOSED}
        assert follow(project, url) == 1
        pages |= {"/": ROOT + link("a") + link("b"), "/b": members(1, 3, 4)}
        assert follow(project, url) == 1
    assert published(project / "feed/index.trig") == [1, 2, 3, 4]


def test_a_link_that_redirects_to_a_closed_page_may_lead_further_next_time(project):
    pages = {"/": ROOT + link("latest"), "/latest": (302, {"Location": "/1"}, b""), "/1": members(1) + CLOSED}
    with site(pages) as (url, requests):
        assert [follow(project, url) for _ in range(2)] == [1, 0]
        assert requests[-1].is_unchanged
        pages |= {"/latest": (302, {"Location": "/2"}, b""), "/2": members(2) + link("1") + CLOSED}
        assert [follow(project, url) for _ in range(2)] == [1, 0]


def test_a_feed_that_has_moved_is_not_sent_again(project):
    def run(url, *last):
        pages = {"/a/": ROOT + link("1") + link("2"), "/a/1": members(*range(99)) + CLOSED, "/a/2": members(*last)}
        with site({path.replace("/a/", url): page for path, page in pages.items()}) as (host, _):
            source = f'<read> a jvm:LdesExtractor ; jvm:url "{host}{url}" ; jvm:onlyNew true ; jvm:stateName "s" .'
            return project.run(source + chain("<read>", LOADER)).processors["read"].sent // 2

    assert [run("/a/", 100), run("/b/", 100, 101)] == [100, 1]


def test_a_member_that_gets_its_triples_later_is_sent_then(project):
    pages = {"/": f"{ROOT} {members(1)} ex:s tree:member ex:m2 ."}
    with site(pages) as (url, _):
        assert follow(project, url) == 1
        pages["/"] = ROOT + members(1, 2)
        assert follow(project, url) == 1


def test_the_state_is_small_and_holds_no_secret(project):
    pages = {f"/{n}": members(*range(n * 100, n * 100 + 100)) + CLOSED + link(f"{n + 1}?key=hush") for n in range(10)}
    with site(pages | {"/": ROOT + link("0?key=hush"), "/10": members(1000)}) as (url, requests):
        assert [follow(project, f"{url}?key=hush") for _ in range(2)] == [1001, 0]
    (state,) = jvrunner.stored_states(project / "pipeline.ttl")
    assert len(str(state.entries)) < 2500
    assert "hush" not in str(state.entries)
    assert requests[-1].path == "/10?key=hush"


@pytest.mark.asyncio
async def test_it_polls_no_more_often_than_the_feed_asks(project):
    def root(_):
        loop.call_soon_threadsafe(times.put_nowait, loop.time())
        return ROOT + "ex:s ldes:pollingInterval 0.5 ."

    loop, times, options = asyncio.get_running_loop(), asyncio.Queue(), Options()
    with site({"/": root}) as (url, _):
        file = project.pipeline(chain(f'jvm:LdesExtractor ; jvm:url "{url}" ; jvm:every "1ms"', "jvm:Reporter"))
        async with asyncio.timeout(30), coordinated(place(load(file, options), options), options) as runner:
            run = asyncio.create_task(runner.run())
            first, second = await times.get(), await times.get()
            runner.drain()
            await run
    assert second - first >= 0.5
