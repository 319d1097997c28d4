// Whenever the view changes or is due for a refresh: ask the lake, and show its answers.

import { drawChart } from "./chart.js";
import { connectControls, showControls } from "./controls.js";
import { $, counted, options, say, shownTime } from "./elements.js";
import { MOST_GROUPS, Questions, get } from "./questions.js";
import { showTable } from "./table.js";
import { completed, rangeOf, readView, urlOf } from "./view.js";

const MOST_PANELS = 12;

let view, questions, underWay, timer;

function go(next) {
  history.pushState(null, "", urlOf(next));
  update();
}

const change = (changes) => go({ ...view, page: "", ...changes });

async function update() {
  underWay?.abort();
  clearTimeout(timer);
  const { signal } = (underWay = new AbortController());
  document.querySelector("main").ariaBusy = true;
  view = readView();
  $("refresh").value = view.refresh;
  const outcome = await show(signal).then(
    (nothing = "") => ({ nothing, error: "" }),
    ({ message }) => ({ nothing: "", error: message }),
  );
  if (signal.aborted) return;
  say("nothing", outcome.nothing);
  say("error", outcome.error);
  $("results").hidden = Boolean(outcome.nothing || outcome.error);
  document.querySelector("main").ariaBusy = false;
  // Counted from the answer, so that a slow query is never asked faster than it can be answered.
  if (Number(view.refresh) >= 1) timer = setTimeout(update, 1000 * view.refresh);
}

/** Returns why there is nothing to show, if so. */
async function show(signal) {
  const { body: measures } = await get("api/measurements", signal);
  const measure = chooseMeasure(measures);
  if (!measure) return "This lake has no measure yet. A pipeline with a jvm:DataLakeLoader makes one.";
  if (!measure.count) return `The measure "${measure.measureName}" has no rows yet.`;
  view = completed(view, measure);
  showControls(view, measure);
  questions = new Questions(view, measure, signal);
  const sizes = await questions.sizes();
  if (!sizes.length) return `No row matches the time range and filter. The measure has rows ${spanOf(measure)}.`;
  if (view.aggregate && !questions.columns.length) return `Pick a column that has a ${view.aggregate.toLowerCase()}.`;
  const crowded = whyTooMany(sizes.length);
  if (crowded && view.aggregate) return crowded;
  const noChart = crowded || whyNoChart(questions.drawn);
  const [chart, page] = await Promise.all([noChart ? null : questions.chart(sizes), questions.page(sizes)]);
  signal.throwIfAborted();

  $("results").hidden = false;
  const total = sizes.reduce((sum, size) => sum + size);
  showTable(page, view, view.aggregate ? undefined : total, change);
  for (const link of document.querySelectorAll("[data-format]")) link.href = questions.download(link.dataset.format);
  say("no-chart", noChart);
  $("chart").hidden = !chart;
  const buckets = chart?.interval && `, as the ${(view.aggregate || "MEAN").toLowerCase()} of every ${chart.interval}`;
  $("chart-title").textContent = counted(total, "row") + (buckets || "");
  if (chart) {
    const { startDate, endDate } = rangeOf(view, measure);
    const ends = [startDate || measure.firstTime, endDate || measure.lastTime].map(Number);
    const zoom = (start, end) => change({ last: "", start, end });
    await drawChart(chart, startDate || endDate ? ends : null, [view.measure, ...view.groups].join(), zoom);
  }
}

function chooseMeasure(measures) {
  const names = measures.map(({ measureName }) => measureName);
  const first = measures.find(({ count }) => count) ?? measures[0];
  const measure = view.measure ? measures[names.indexOf(view.measure)] : first;
  if (names.join("/") !== [...$("measure").options].map(({ value }) => value).join("/")) {
    $("measure").replaceChildren(...options(names));
  }
  Object.assign($("measure"), { value: measure?.measureName, hidden: !names.length });
  $("controls").hidden = !measure?.count;
  $("about").textContent = measure?.count ? `${counted(measure.count, "row")} ${spanOf(measure)}` : "";
  document.title = measure ? `${measure.measureName} · Data lake` : "Data lake";
  if (measure?.error) throw new Error(measure.error);
  if (!measure && view.measure) throw new Error(`There is no measure "${view.measure}" in this lake.`);
  return measure;
}

function whyTooMany(groups) {
  return groups > MOST_GROUPS ? `${counted(groups, "group")} are too many to draw. Filter, or group by less.` : "";
}

function whyNoChart(columns) {
  if (!columns.length) return "Pick a column of numbers to draw it.";
  return columns.length > MOST_PANELS ? `Pick at most ${MOST_PANELS} columns of numbers to draw them.` : "";
}

function spanOf({ firstTime, lastTime }) {
  return `from ${shownTime(firstTime).slice(0, 16)} to ${shownTime(lastTime).slice(0, 16)} UTC`;
}

async function suggest(field) {
  return questions.measure.dimensions.includes(field) ? questions.values(field).catch(() => []) : [];
}

connectControls(change, suggest);
$("measure").onchange = () => go({ measure: $("measure").value, refresh: view.refresh });
addEventListener("popstate", update);
matchMedia("(prefers-color-scheme: dark)").onchange = update;
update();
