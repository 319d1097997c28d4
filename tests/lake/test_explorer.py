import csv
import re
import threading
from decimal import Decimal
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pyarrow as pa
import pytest
from playwright.sync_api import expect

from browser import chromium, tab
from lake.lakes import commit, ingest, load, rows, serve, target
from project import ROOT

MARKUP = "<img src=x onerror=alert(1)><a href='/x'>hi</a>"
HOUR = 3_600_000
DAY = 24 * HOUR


@pytest.fixture(scope="module")
def server(shared):
    assert shared.cli(ROOT / "pipelines/weather-lake.ttl", "-e", "LAKE=lake").returncode == 0
    odd = {MARKUP: [1.5, 2.5], 'a,"b";]': [MARKUP, "=x],[y"], "big": [2**63 - 1, 1]}
    load(shared, 'jvm:dimension "a,\\"b\\";]"', "zodd", time=[1, 2], **odd)
    exact = {"n": [Decimal("12345678901234567.89")], "j": pa.array(['{"a":[0.10000000000000000001]}'], pa.json_())}
    load(shared, measure="zexact", time=[1], **exact, cents=[123456789.25])
    # Two rows an hour for 100 days, whose value is the hour of the day.
    hours = [n // 2 for n in range(4800)]
    load(shared, measure="zdense", time=[hour * HOUR for hour in hours], v=[hour % 24 for hour in hours])
    hours = [*range(40), 50, *range(60, 100)]
    load(shared, measure="zgaps", time=[hour * HOUR for hour in hours], v=[1.5] * len(hours))
    # Each of 16 groups has a row every so many days.
    days = [(day, f"{step:02}") for step in range(1, 17) for day in range(0, 40, step)]
    time, tag = [day * DAY for day, _ in days], [step for _, step in days]
    load(shared, 'jvm:dimension "tag"', "zgroups", time=time, tag=tag, v=range(len(days)))
    return serve(shared)


@pytest.fixture(scope="module")
def browser(server):
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def page(browser, server):
    with tab(browser, timezone_id="Asia/Tokyo", locale="en-US") as page:
        page.goto(server.url)
        yield page


def visit(page, choices=""):
    """As Forward does, which is much quicker than loading the page again."""
    page.evaluate("url => { history.pushState(null, '', url); dispatchEvent(new Event('popstate')) }", f"?{choices}")
    settled(page)


def settled(page):
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def chosen(page):
    return parse_qs(urlsplit(page.evaluate("location.href")).query)


def lines(page):
    return page.locator("#chart .scatterlayer .trace")


def drawn(page):
    settled(page)
    return page.evaluate("document.getElementById('chart').data")


def first_row(page):
    return page.locator("#table tbody tr").first.locator("td")


def downloaded(page):
    with page.expect_download() as started:
        page.get_by_role("link", name="CSV").click()
    assert started.value.suggested_filename == f"{chosen(page)['measure'][0]}.csv"
    return list(csv.DictReader(Path(started.value.path()).read_text().splitlines()))


def drag(page, start, end):
    """Between two shares of the time axis."""
    page.locator("#frame").scroll_into_view_if_needed()
    area = page.locator("#chart .nsewdrag").first.bounding_box()
    page.mouse.move(area["x"] + start * area["width"], area["y"] + 50)
    page.mouse.down()
    page.mouse.move(area["x"] + end * area["width"], area["y"] + 50)
    page.mouse.up()
    settled(page)


def test_old_data_shows_at_once_and_pages(page):
    visit(page)
    expect(page.locator("#legend label")).to_have_text(["origin = EWR", "origin = JFK", "origin = LGA"])
    expect(lines(page)).to_have_count(6)
    expect(first_row(page)).to_have_text(["2013-02-01 05:00:00", "EWR", "28.94", "46.41"])
    page.get_by_label("Next page").click()
    expect(page.locator("#position")).to_have_text("Rows 51 to 100 of 2,010")
    page.get_by_title("Reverse the order").click()
    expect(first_row(page).first).to_have_text("2013-03-01 04:00:00")
    page.get_by_label("Time range").select_option("The newest day")
    expect(page.locator("#position")).to_have_text("Rows 1 to 50 of 72")


def test_a_download_has_what_the_controls_say_even_before_enter(page, shared):
    visit(page, "column=temp&where=temp&is=>&value=")
    page.get_by_placeholder("value").fill("50")
    assert len(downloaded(page)) == 10
    expect(page.locator("#position")).to_have_text("Rows 1 to 10 of 10")
    page.get_by_label("Function").select_option("MAX")
    page.get_by_label("Interval").fill("1w")
    wanted = rows(shared, "weather", columns="[temp;MAX]", timeInterval="1w", filter="[temp;>;50]")
    assert max(float(row["max_temp"]) for row in downloaded(page)) == max(value for _, value in wanted)


def test_back_and_reloading_restore_every_control_with_its_results(page):
    def state():
        settled(page)
        controls = "all => all.map((each) => [each.value, each.checked])"
        links = page.locator("[data-format]").evaluate_all("all => all.map((link) => link.href)")
        values = page.locator("input, select").evaluate_all(controls)
        return values, links, page.locator("main").inner_text(), lines(page).count()

    def enter(box, text):
        box.fill(text)
        box.press("Enter")

    visit(page, "last=86400&column=temp")
    value = page.get_by_placeholder("value")
    states = []
    for step in [
        lambda: page.get_by_label("origin = EWR").uncheck(),
        lambda: page.get_by_label("Function").select_option("MAX"),
        lambda: enter(page.get_by_label("Interval"), "6h"),
        lambda: enter(page.get_by_label("Until"), "2013-02-28T20:00"),
        lambda: page.get_by_label("apostrophe").uncheck(),
        lambda: page.get_by_text("Add a condition").click(),
        lambda: enter(value, "JFK"),
        lambda: enter(value, "LGA"),
    ]:
        states.append(state())
        step()
    last = state()
    assert last not in states
    page.reload()
    assert state() == last
    value.fill("never entered")
    expect(page.locator("#values option")).to_have_count(3)
    for earlier in reversed(states):
        page.go_back()
        assert state() == earlier
    page.go_forward()
    assert (chosen(page)["hide"], state()) == (["origin = EWR"], states[1])


def test_a_slow_answer_never_replaces_a_later_one(page):
    visit(page, "measure=zgroups&where=tag&is==&value=01")
    held = []
    page.route(re.compile("%3B02%5D"), lambda route: held.append(route))
    with page.expect_request(re.compile("%3B02%5D")):
        page.get_by_placeholder("value").fill("02")
        page.keyboard.press("Enter")
    page.go_back()
    expect(page.get_by_placeholder("value")).to_have_value("01")
    settled(page)
    held[0].continue_()
    page.unroute_all(behavior="wait")
    assert [line["name"] for line in drawn(page)] == ["tag = 01"]


def test_zooming_goes_through_finer_buckets_down_to_the_rows(page):
    title = page.locator("#chart-title")
    visit(page, "measure=zdense&interval=1d")
    drag(page, 0.3, 0.6)
    expect(title).to_have_text(re.compile(r"^1,\d+ rows$"))
    drag(page, 0.3, 0.6)
    expect(title).to_have_text(re.compile(r"^\d+ rows$"))
    visit(page, "measure=zdense&aggregate=MEAN&interval=1d")
    drag(page, 0.502, 0.512)
    expect(title).to_contain_text("The mean of every 1h")
    expect(page.get_by_label("Interval")).to_have_value("")
    drag(page, 0.4, 0.6)
    expect(title).to_have_text(re.compile(r"^\d+ rows$"))
    assert (set(drawn(page)[0]["y"]) <= set(range(13, 21)), drawn(page)[0]["mode"]) == (True, "markers")
    page.locator("#frame").dblclick()
    expect(title).to_have_text("The mean of every 1d")


def test_a_range_never_cuts_a_bucket(page):
    visit(page, "measure=zdense&aggregate=MEAN&interval=1d&start=1970-01-02T22:00&end=1970-01-04T01:30")
    assert drawn(page)[0]["y"] == [float(row["mean_v"]) for row in downloaded(page)] == [11.5] * 3
    expect(page.locator("#notes")).to_contain_text("Each 1d counts whole")


def test_weeks_start_on_monday(page):
    visit(page, "measure=zdense&aggregate=COUNT&interval=1w&start=1970-01-12&end=1970-01-26")
    assert [(row["time"][:10], row["count_v"]) for row in downloaded(page)] == [
        ("1970-01-12", "336"),
        ("1970-01-19", "336"),
    ]
    expect(page.locator("#notes")).to_be_hidden()


def test_an_aggregate_shows_with_all_its_digits(page):
    visit(page, "measure=zexact&aggregate=SUM&column=cents")
    expect(first_row(page).last).to_have_text("123456789.25")


def test_the_chart_and_the_table_each_say_their_interval(page):
    visit(page, "measure=zdense&aggregate=COUNT&interval=1h")
    expect(page.locator("#chart-title")).to_have_text("The count of every 2h")
    expect(page.locator("#position")).to_have_text("The count of every 1h, rows 1 to 50")
    assert (drawn(page)[0]["y"][0], first_row(page).last.inner_text()) == (4, "2")
    drag(page, 0.5, 0.507)
    expect(page.locator("#chart-title")).to_contain_text("The count of every 1h")
    expect(page.get_by_label("Interval")).to_have_value("1h")


def test_gaps_break_a_line_and_an_empty_zoom_can_be_undone(page):
    visit(page, "measure=zgaps&aggregate=MEAN&fill=0")
    assert drawn(page)[0]["y"].count(0) == 19
    page.get_by_label("Gaps").select_option("Show as gaps")
    assert [hour for hour, size in enumerate(drawn(page)[0]["marker"]["size"]) if size] == [50]
    expect(page.locator("#chart .js-line"), "the pieces of the line").to_have_count(3)
    drag(page, 0.42, 0.48)
    expect(page.locator("#nothing")).to_contain_text("No row matches")
    page.get_by_text("Undo the zoom").click()
    expect(page.locator("#chart-title")).to_have_text("The mean of every 1h")


def test_pages_of_groups_follow_each_other_in_time(page):
    visit(page, "measure=zgroups&aggregate=MEAN&interval=1d")
    seen = page.locator("#table tbody tr").all_inner_texts()
    while page.get_by_label("Next page").is_enabled():
        page.get_by_label("Next page").click()
        settled(page)
        seen += page.locator("#table tbody tr").all_inner_texts()
    assert seen == sorted(set(seen))
    assert len(seen) == len(downloaded(page))


def test_groups_have_colours_of_their_own_and_keep_them(page):
    visit(page, "measure=zgroups&where=tag&is=>&value=12")
    few = {line["name"]: line["line"]["color"] for line in drawn(page)}
    page.get_by_label("Remove the condition").click()
    every = {line["name"]: line["line"]["color"] for line in drawn(page)}
    assert (len(few), len(set(every.values()))) == (4, 16)
    assert few.items() <= every.items()
    page.reload()
    assert {line["name"]: line["line"]["color"] for line in drawn(page)} == every


def test_a_date_typed_digit_by_digit_is_one_choice(page):
    visit(page, "column=temp&group=")
    before = chosen(page)
    page.get_by_label("From").press_sequentially("02272013")
    expect(page.locator("#position")).to_have_text("Rows 1 to 50 of 144")
    assert chosen(page) == before | {"start": ["1361941200000"]}
    page.go_back()
    assert chosen(page) == before


def test_names_and_values_stay_text(page):
    visit(page, "measure=zodd")
    expect(first_row(page)).to_have_text(["1970-01-01 00:00:00.001", MARKUP, "1.5", str(2**63 - 1)])
    expect(page.locator("#legend label").first).to_have_text(f'a,"b";] = {MARKUP}')
    expect(page.locator("main img, aside img, #drawing a")).to_have_count(0)
    page.get_by_text("Add a condition").click()
    page.get_by_label("Field").select_option('a,"b";]')
    page.get_by_placeholder("value").fill("=x],[y")
    assert [row['a,"b";]'] for row in downloaded(page)] == ["'=x],[y"]
    page.get_by_label("apostrophe").uncheck()
    assert [row['a,"b";]'] for row in downloaded(page)] == ["=x],[y"]


def test_numerics_and_json_show_with_all_their_digits(page):
    visit(page, "measure=zexact&column=n&column=j")
    expect(first_row(page).nth(1)).to_have_text("12345678901234567.89")
    expect(first_row(page).nth(2)).to_have_text('{"a":[0.10000000000000000001]}')
    expect(lines(page)).to_have_count(1)


@pytest.mark.parametrize(
    ("choices", "place", "words"),
    [
        ("measure=nope", "#error", 'There is no measure "nope" in this lake.'),
        ("where=temp&is=>&value=warm", "#error", 'takes a number, not "warm"'),
        ("aggregate=MEAN&interval=soon", "#error", "like 15m"),
        ("start=9&end=5", "#error", "Until: it lies before From"),
        ("end=5", "#nothing", "No row matches the time range and filter. The measure has rows from 2013-02-01 05:00"),
        ("column=", "#no-chart", "Pick a column of numbers"),
        ("group=humid", "#no-chart", "groups are too many to draw"),
        ("group=humid&aggregate=MAX", "#position", "The maximum of every"),
        ("group=endDate", "#error", 'Group by: there is no field "endDate"'),
        ("measure=zdense", "#notes", "Zoom in to see every row"),
        ("hide=origin = JFK", "#rows #with-hidden", "the downloads include the hidden lines"),
        ("measure=zexact&aggregate=SUM&column=n&column=j", "#notes", "There is no sum of j."),
    ],
)
def test_what_cannot_be_shown_is_said_in_words(page, choices, place, words):
    visit(page, choices)
    expect(page.locator(place)).to_contain_text(words)
    expect(page.locator(place)).to_be_visible()


def test_on_a_phone_the_chart_comes_first_and_only_a_sideways_swipe_zooms(browser, server):
    with tab(browser, viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True) as page:
        screen = page.context.new_cdp_session(page)

        def swipe(right, down):
            for kind, share in [("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)]:
                point = {"x": 150 + share * right, "y": 400 + share * down}
                screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
            screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

        page.goto(f"{server.url}/?measure=zgaps")
        expect(page.locator("#chart .nsewdrag")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        swipe(100, 5)
        expect(page.get_by_text("Undo the zoom")).to_be_visible()
        settled(page)
        zoomed = chosen(page)
        swipe(20, -150)
        expect(page.locator("h1")).not_to_be_in_viewport()
        assert chosen(page) == zoomed


def test_a_signed_in_page_follows_a_lake_from_before_it_exists_until_its_server_stops(browser, project):
    server = serve(project, "--token", "sesame")
    with tab(browser) as page:
        page.goto(server.url.replace("//", "//me:sesame@"))
        expect(page.locator("#nothing")).to_contain_text('There is no folder "lake".')
        assert "sesame" not in page.evaluate("document.URL")
        page.get_by_label("Refresh").select_option("1")
        with target(project / "lake") as into:
            commit(into, time=[0, HOUR], v=[1, 2])
            page.get_by_label("From").fill("1970-01-01T00:30")
            page.get_by_title("Reverse the order").focus()
            expect(page.locator("#position")).to_have_text("Rows 1 to 1 of 1")
            for hours, control in [
                (2, page.get_by_title("Reverse the order")),
                (3, page.get_by_label("v", exact=True)),
            ]:
                control.focus()
                commit(into, time=[hours * HOUR], v=[3], **{f"new{hours}": [1]})
                expect(page.locator("#position")).to_have_text(f"Rows 1 to {hours} of {hours}")
                expect(control).to_be_focused()
        server.stop()
        expect(page.locator("#error")).to_contain_text("The server does not answer")
        page.get_by_role("link", name="CSV").click()
        expect(page.locator("#download-error")).to_contain_text("Nothing was downloaded. The server does not answer")
        expect(lines(page)).to_be_visible()


def test_a_page_of_another_site_can_neither_read_nor_post(browser, server, project):
    source = ingest(project)
    ask = """([url, options]) => fetch(url, options).then((answer) => answer.text(), () => "")"""
    row = '{"time": "2024-01-01", "sensor": "a", "value": 1}'
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as site, tab(browser) as page:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://localhost:{site.server_port}")
        assert page.evaluate(ask, [f"{server.url}/api/measurements", {}]) == ""
        page.evaluate(ask, [source.url, {"method": "POST", "mode": "no-cors", "body": row}])
        site.shutdown()
    assert source.post(row.replace("1}", "2}")).status == 200
    assert rows(project, columns="value") == [[1704067200000, 2]]
