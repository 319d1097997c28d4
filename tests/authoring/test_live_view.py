"""`--ui`: the page and the metrics of a run that is going."""

import re

import pytest

from browser import chromium, tab
from metrics import samples, start_watched
from probes import file_appears, script
from project import chain, eventually


async def stall(self):
    await self.reject("<img src=x onerror=alert(1)>", "is odd")
    await anext(self.get_reader())
    await file_appears("go")
    async for _ in self.get_reader():
        pass


@pytest.fixture
def url(project):
    stuck = f'<stuck> a {script(stall)} ; jvm:host "far" .'
    project.pipeline(
        "<numbers> a jvm:Range ; jvm:end 1000000 ." + stuck + chain("<numbers>", "<stuck>", "probe:Collect")
    )
    return start_watched(project)


def test_the_page_shows_where_the_run_waits_and_how_it_ends(project, url):
    with chromium() as browser, tab(browser) as page:
        from playwright.sync_api import expect

        page.goto(url)
        cards = page.locator(".processor")
        expect(cards.locator("h3")).to_have_text(["numbers", "stuck", "Collect"])
        expect(cards.locator("[data-part=state]")).to_have_text(["waiting for room", "working", "waiting for input"])
        expect(page.locator("#verdict")).to_have_text("The run is waiting for stuck.")
        expect(cards.nth(1)).to_contain_text(re.compile("on far.*1 rejected", re.DOTALL))
        expect(page.locator("#rejects")).to_contain_text("<img src=x onerror=alert(1)>")
        expect(page.locator("#channels .http")).to_have_count(2)
        project.write("go", "")
        expect(page.locator("#state")).to_have_text("done")
        expect(cards.nth(1).locator("[data-part=read]")).to_have_text("1,000,000")
    assert project.started[0].wait() == 0


def test_metrics_cover_all_hosts(url):
    eventually(lambda: samples(url).get(("jvrunner_queued_bytes", "stuck", "far")))
    assert eventually(lambda: samples(url)["jvrunner_rejected_total", "stuck", "far"]) == 1
    assert samples(url)["jvrunner_sent_total", "numbers", "main"] > 0
