import re
import urllib.request

import pytest
from prometheus_client.parser import text_string_to_metric_families

from browser import chromium, tab
from project import chain, eventually, probe

STUCK = """
    await self.reject('<img src=x onerror=alert(1)>', 'is odd')
    await anext(self.get_reader())
    while not Path('go').exists():
        await asyncio.sleep(0.01)
    async for _ in self.get_reader():
        pass"""


@pytest.fixture
def url(project):
    stuck = f'<stuck> a {probe("Script", STUCK)} ; jvm:host "far" .'
    project.pipeline(
        "<numbers> a jvm:Range ; jvm:end 1000000 ." + stuck + chain("<numbers>", "<stuck>", "probe:Collect")
    )
    return re.search(r"http://\S+", project.start("pipeline.ttl", "--ui").stderr.readline())[0]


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
    def samples():
        with urllib.request.urlopen(f"{url}/metrics") as answer:
            families = text_string_to_metric_families(answer.read().decode())
        return {(s.name, s.labels.get("processor"), s.labels.get("host")): s.value for f in families for s in f.samples}

    eventually(lambda: samples().get(("jvrunner_queued_bytes", "stuck", "far")))
    assert eventually(lambda: samples()["jvrunner_rejected_total", "stuck", "far"]) == 1
    assert samples()["jvrunner_sent_total", "numbers", "main"] > 0
