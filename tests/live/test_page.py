"""`--ui`: the page of a run, in Chromium."""

import asyncio
import os
import re
import signal
import time
from pathlib import Path

import pyarrow as pa
import pytest

import jvrunner
from browser import chromium, tab
from metrics import samples, start_watched, watched
from probes import apply, emit, endless, file_appears, script
from project import chain, channel, free_port

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("live view")

MARKUP = "<img src=x onerror=alert(1)>"
# Of the page, whatever is cut off, overlaps, or has a channel running behind it.
FLAWS = """() => {
  const boxes = [...document.querySelectorAll(".processor, .ports:not(:empty)")].filter((each) => each.offsetWidth);
  const within = (x, y, box) => x > box.left + 2 && x < box.right - 2 && y > box.top + 2 && y < box.bottom - 2;
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const rectangles = boxes.map((each) => each.getBoundingClientRect());
  const points = [...document.querySelectorAll("#scroll:not(.list) path")].flatMap((path) => Array.from({ length: 50 },
    (_, n) => path.getPointAtLength(path.getTotalLength() * n / 50).matrixTransform(path.getScreenCTM())));
  const flawed = boxes.filter((each, n) => each.scrollWidth > each.clientWidth
    || rectangles.some((other, m) => m !== n && meet(other, rectangles[n]))
    || (each.matches(".processor") && points.some(({ x, y }) => within(x, y, rectangles[n]))));
  return [...flawed.map((each) => each.textContent), ...(document.body.scrollWidth > innerWidth ? ["too wide"] : [])];
}"""
RANDOM_GRAPHS = """async () => {
  const { layOut } = await import("./layout.js");
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  return Array.from({ length: 30 }, (_, trial) => {
    const cards = Array.from({ length: 2 + below(10) }, () => ({ width: 228, height: 100 + below(100) }));
    const links = Array.from({ length: below(14) }, () => 1 + below(cards.length - 1))
      .map((to) => ({ from: below(to), to, label: { width: 60 * below(2), height: 18 } }));
    const layout = layOut(cards, links, trial % 2 === 1);
    const covering = ([x, y]) => cards.filter(({ width, height }, n) =>
      Math.abs(x - layout.cards[n][0]) < width / 2 - 1 && Math.abs(y - layout.cards[n][1]) < height / 2 - 1).length;
    const points = layout.paths.flatMap((text) => {
      path.setAttribute("d", text);
      const length = path.getTotalLength();
      return Array.from({ length: 20 }, (_, n) => path.getPointAtLength(length * n / 20)).map(({ x, y }) => [x, y]);
    });
    const areApart = new Set(layout.paths).size === links.length;
    return areApart && !points.some(covering) && layout.cards.every((centre) => covering(centre) === 1);
  });
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_page(browser):
    with tab(browser) as page:
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.set_viewport_size({"width": 1280, "height": 860})
    return shared_page


def part(page, name, which):
    return page.locator(".processor", has=page.get_by_role("heading", name=name, exact=True)).locator(
        f"[data-part={which}]"
    )


async def stall(self):
    if await anext(self.get_reader(), None) is None:
        return
    Path("pid").write_text(str(os.getpid()))
    await file_appears("go")
    async for _ in self.get_reader():
        pass


def test_the_slow_one_is_marked_with_what_it_has_taken(project, page):
    async def brisk(self):
        async for message in self.get_reader():
            await asyncio.sleep(0.004)
            await self.get_writer().send(message)

    steps = f"<fast> a {script(brisk)} . <slow> a {script(stall)} ."
    with watched(project, steps + chain("jvm:Range ; jvm:end 20000", "<fast>", "<slow>")) as url:
        page.goto(url)
        expect(page.locator("#verdict")).to_have_text("The run is waiting for slow.")
        expect(page.locator(".slowest h3")).to_have_text(["slow"])
        expect(part(page, "slow", "read")).to_have_text("1")
        expect(part(page, "fast", "state")).to_have_text("working")


def test_every_channel_is_visible_with_its_ports(project, page):
    turtle = f"<read> a jvm:Range ; jvm:end 1 . <enrich> a {script(stall)} . <join> a {script(stall)} ."
    turtle += channel("read", "enrich") + channel("enrich", "join") + channel("read", "join", reader="other")
    with watched(project, turtle) as url:
        page.goto(url)
        expect(page.locator("#graph path")).to_have_count(3)
        assert sorted(page.locator(".ports:not(:empty)").all_inner_texts()) == ["→\xa0input", "→\xa0other"]
        assert page.evaluate(FLAWS) == []
        assert all(page.evaluate(RANDOM_GRAPHS))


def test_a_large_pipeline_folds_zooms_and_becomes_a_list_on_a_phone(project, page):
    turtle = "ex:Fourfold a jvm:Processor ; jvm:chain ("
    turtle += f"[ a {script(stall)} ]" * 4 + ") . <feed> a jvm:Range ; jvm:end 1 ."
    for number in range(10):
        name = f"a/{'VeryLong' * 5}{number}"
        turtle += f"<{name}> a ex:Fourfold ." + channel("feed", name)
    with watched(project, turtle) as url:
        page.goto(url)
        cards = page.locator(".processor")
        expect(cards).to_have_count(11)
        cards.nth(1).get_by_role("button", name="Unfold").click()
        expect(cards).to_have_count(14)
        page.get_by_role("button", name="Unfold all").click()
        assert len(set(cards.locator("h3").all_inner_texts())) == 41
        assert page.evaluate(FLAWS) == []
        page.get_by_role("button", name="Fit").click()
        expect(page.locator("#graph")).to_be_in_viewport(ratio=0.99)
        fitted = cards.first.bounding_box()["width"]
        page.get_by_role("button", name="Zoom in").click()
        assert cards.first.bounding_box()["width"] > fitted
        page.set_viewport_size({"width": 390, "height": 800})
        page.reload()
        expect(cards.first).to_be_in_viewport(ratio=1)
        expect(cards.nth(1).get_by_text("from feed")).to_be_visible()
        assert page.evaluate(FLAWS) == []


def test_rejects_have_their_count_their_file_and_the_newest_examples_which_stay_selected(project, page):
    async def reject(self):
        self.note_secret("hunter2hunter2")
        await self.reject(pa.record_batch({"n": list(range(16_465))}), "is odd")
        await self.reject(f"{MARKUP} hunter2hunter2", "is markup")
        await file_appears("go")
        await self.reject("the last", "is late")
        await asyncio.Event().wait()

    with watched(project, chain(script(reject), "probe:Collect")) as url:
        page.goto(url)
        count, file, examples = (page.locator(f"#rejects [data-part={each}]") for each in ("count", "file", "examples"))
        expect(count).to_have_text("Script rejected 16,466 rows")
        expect(part(page, "Script", "rejected")).to_have_text("16,466")
        expect(file).to_have_text(str(*project.folder.glob("rejected/*.csv")))
        expect(examples).to_have_text(re.compile(f"^{re.escape(MARKUP)}.*16464", re.DOTALL))
        assert "hunter2" not in page.content()
        examples.select_text()
        project.write("go", "")
        expect(count).to_have_text("Script rejected 16,467 rows")
        assert MARKUP in page.evaluate("getSelection().toString()")
        count.click()
        expect(examples).to_contain_text("the last")


def test_the_page_and_the_metrics_name_a_plugin_that_blocks_the_event_loop(project, page):
    async def block(self):
        while not Path("go").exists():
            time.sleep(0.05)  # noqa: ASYNC251

    async def send_and_wait(self):
        await self.get_writer().send(1)
        await file_appears("go")

    turtle = f"<first> a {script(send_and_wait)} . <sleeper> a {script(block)} ." + chain("<first>", "<sleeper>")
    with watched(project, turtle) as url:
        try:
            page.goto(url)
            expect(page.locator("#verdict")).to_contain_text("The event loop is blocked by sleeper")
            expect(page.locator("[data-part=state]")).to_have_text(["held up", "blocking"])
            assert samples(url)["jvrunner_blocking", "sleeper", "main"] == 1
        finally:
            project.write("go", "")
        expect(page.locator("#state")).to_have_text("done")


def test_a_failed_run_says_what_it_has_committed(project, page):
    async def fail_later(self):
        async with self.transaction():
            await self.get_writer().send(pa.record_batch({"n": [1, 2]}))
        raise ValueError(MARKUP)

    with watched(project, chain(endless(fail_later), 'jvm:SQLiteLoader ; jvm:file "a.db" ; jvm:table "t"')) as url:
        page.goto(url)
        expect(page.locator("#error")).to_contain_text(MARKUP)
        expect(page.locator("#stored")).to_have_text('Committed 2 rows to table "t" in a.db')
        expect(page.locator("[data-part=state]")).to_have_text(["failed", "stopped"])


def test_a_loader_is_named_while_its_commit_lasts_and_has_failed_if_that_fails(project, page):
    class Stuck(jvrunner.Target):
        def commit(self):
            asyncio.run(file_appears("go"))
            raise jvrunner.Failure("it broke")

    async def load(self):
        self.enlist(Stuck)

    with watched(project, f"<store> a {script(load)} ." + chain(emit([1]), "<store>")) as url:
        try:
            page.goto(url)
            expect(page.locator("#verdict")).to_have_text("The run is waiting for the commit of store.")
            assert samples(url)["jvrunner_state", "store", "main", "committing"] == 1
        finally:
            project.write("go", "")
        expect(part(page, "store", "state")).to_have_text("failed")


def test_a_folded_composite_shows_the_queue_inside_it(project, page):
    turtle = f"ex:Pair a jvm:Processor ; jvm:chain ( [ a {apply(abs)} ] [ a {script(stall)} ] ) ."
    with watched(project, turtle + chain("jvm:Range ; jvm:end 100", "ex:Pair")) as url:
        page.goto(url)
        expect(part(page, "Pair", "backlog")).to_have_text("99")


def test_a_replica_whose_host_is_suspended_is_stale_and_one_that_is_killed_has_failed(project, page):
    far = script(stall, 'jvm:replicas 2 ; jvm:host "workers-in-a-far-away-data-centre"')
    with watched(project, f"<far> a {far} ." + chain(emit([1]), "<far>")) as url:
        page.goto(url)
        # While they start, either replica may be the slowest.
        holder = page.locator(".slowest", has=page.locator("[data-part=read]", has_text="1"))
        expect(holder).to_have_text([re.compile(r"on workers-in-a-far-away-data-centre\[\d]")])
        name = holder.locator("h3").inner_text()
        expect(page.locator(".slowest h3")).to_have_text([name])
        expect(page.locator("#graph .http")).to_have_count(2)
        assert page.evaluate(FLAWS) == []
        assert samples(url)["jvrunner_read_total", name, f"workers-in-a-far-away-data-centre{name[-3:]}"] == 1
        host = int((project / "pid").read_text())
        os.kill(host, signal.SIGSTOP)
        expect(part(page, name, "state")).to_have_text("no answer")
        os.kill(host, signal.SIGKILL)
        expect(part(page, name, "state")).to_have_text("failed")
        expect(page.locator("#stored")).to_have_text("Nothing was committed.")


def test_the_page_is_stale_while_the_runner_is_away_and_follows_the_next_run_on_its_port(project, page):
    port, state = free_port(), page.locator("#state")
    project.pipeline(f"<stuck> a {script(stall)} ." + chain(emit([1]), "<stuck>"))
    page.goto(url := start_watched(project, "--ui-port", port))
    (first,) = project.started
    for sent, shown in ((signal.SIGSTOP, "no answer"), (signal.SIGCONT, "working"), (signal.SIGKILL, "no answer")):
        expect(part(page, "Emit", "state")).to_have_text("done")
        first.send_signal(sent)
        expect(part(page, "stuck", "state")).to_have_text(shown)
    expect(page.locator("#error")).to_contain_text("The runner has not answered since")

    project.pipeline(chain("jvm:Range ; jvm:end 3", "probe:Collect"))
    page.context.set_offline(True)
    assert start_watched(project, "--ui-port", port, "--quiet", "--preview", 2) == url
    assert project.started[1].stdout.readline() == "Range\n"
    page.context.set_offline(False)
    # That run was over before any page had reached it.
    expect(state).to_have_text("done")
    expect(page.locator(".processor h3")).to_have_text(["Range"])
    expect(page.locator("#stored")).to_have_text("This is a preview. Nothing is stored.")
    assert project.started[1].wait() == 0


def test_every_open_page_learns_the_outcome(project, page):
    project.pipeline(chain(emit([1]), script(stall)))
    url = start_watched(project)
    with page.context.new_page() as other:
        for each in (page, other):
            each.goto(url)
            expect(part(each, "Script", "read")).to_have_text("1")
        project.write("go", "")
        assert project.started[0].wait() == 0
        for each in (page, other):
            expect(each.locator("#state")).to_have_text("done")
