// The URL holds the view. When it changes, the controls and downloads follow at once, and the results when they come.

import { connectControls, discardTyping, finishTyping, showControls, showRefresh } from "./controls.js";
import { $, asChoices, counted, element, say, showChoice } from "./elements.js";
import { connectLegend } from "./legend.js";
import { Questions, get } from "./questions.js";
import { resultsOf, showResults, spanOf } from "./results.js";
import { completed, rangeOf, readView, urlOf } from "./view.js";
import { connectZoom, isDragging, zoomed } from "./zoom.js";

const main = document.querySelector("main");
const downloads = document.querySelectorAll("[data-format]");

let measures = [];
let view, measure, shown, underWay, timer;

/** Beside the view, the history keeps the places of the groups among the colours, and what a zoom has replaced. */
function go(next, state) {
  const hasSameGroups = next.measure === view.measure && String(next.groups) === String(view.groups);
  history.pushState({ places: hasSameGroups ? history.state?.places : [], ...state }, "", urlOf(next));
  update();
}

const keepingPage = (changes) => go({ ...view, ...changes });

/** Other rows start at their first page. */
function change(changes, state) {
  if (urlOf({ ...view, ...changes }) === urlOf(view)) showView();
  else go({ ...view, page: "", ...changes }, state);
}

async function update({ isRefresh } = {}) {
  underWay?.abort();
  clearTimeout(timer);
  const { signal } = (underWay = new AbortController());
  main.ariaBusy = !isRefresh;
  if (!isRefresh) say("download-error", "");
  showView();
  const results = await ask(signal).catch(({ message }) => ({ error: message }));
  if (signal.aborted) return;
  say("error", results.error ?? "");
  if (!isRefresh || replacesShown(results)) {
    shown = results;
    say("nothing", results.nothing ?? "");
    main.classList.toggle("blank", !results.view);
    if (results.view) await showResults(results);
  }
  if (signal.aborted) return;
  main.ariaBusy = false;
  // Counted from the answer, so that a slow query is never asked faster than it can be answered.
  if (view.refresh) timer = setTimeout(update, Math.min(1000 * view.refresh, 2 ** 31 - 1), { isRefresh: true });
}

/** A refresh leaves the page alone if it brings nothing new, fails, or comes in the middle of a drag. */
function replacesShown(results) {
  if (results.error) return !measure?.count;
  return !isDragging() && JSON.stringify(results) !== JSON.stringify(shown);
}

async function ask(signal) {
  measures = (await get("api/measurements", signal)).body;
  showView();
  if (!measures.length) {
    const { name, exists } = (await get("api/lake", signal)).body;
    const why = exists ? `The folder "${name}" holds no measure yet.` : `There is no folder "${name}".`;
    return { nothing: `${why} Check the path that jvrunner serve got, or run a pipeline with a jvm:DataLakeLoader.` };
  }
  if (!measure) return { error: `There is no measure "${view.measure}" in this lake.` };
  if (measure.error) return { error: measure.error };
  if (!measure.count) return { nothing: `The measure "${measure.measureName}" has no rows yet.` };
  return resultsOf(new Questions(view, measure, signal));
}

/** All that needs no query. */
function showView() {
  view = readView();
  const names = measures.map(({ measureName }) => measureName);
  measure = view.measure ? measures[names.indexOf(view.measure)] : (measures.find(({ count }) => count) ?? measures[0]);
  const name = measure?.measureName ?? view.measure;
  showChoice($("measure"), name, asChoices(names));
  showRefresh(view);
  $("measure").hidden = !names.length;
  $("controls").hidden = !measure?.count;
  $("about").textContent = measure?.count ? `${counted(measure.count, "row")} ${spanOf(measure)}` : "";
  $("undo-zoom").hidden = !history.state?.beforeZoom;
  $("show-all").hidden = !(view.start || view.end || view.last);
  document.title = name ? `${name} · Data lake` : "Data lake";
  if (!measure?.count) return;
  view = completed(view, measure);
  if (urlOf(view) !== location.search) history.replaceState(history.state, "", urlOf(view));
  showControls(view, measure);
  for (const link of downloads) link.href = new Questions(view, measure).download(link.dataset.format);
}

function zoom(from, to) {
  const beforeZoom = history.state?.beforeZoom ?? { aggregate: view.aggregate, interval: view.interval };
  change(zoomed(shown, from, to), { beforeZoom });
}

const showAll = () => change({ last: "", start: "", end: "", ...history.state?.beforeZoom });

/** A browser says little of why a download failed, so the query is tried first. */
async function download(event) {
  event.preventDefault();
  finishTyping();
  const { href } = event.target;
  try {
    await new Questions(view, measure).check();
    element("a", { href, download: "" }).click();
    say("download-error", "");
  } catch ({ message }) {
    say("download-error", `Nothing was downloaded. ${message}`);
  }
}

async function suggest(field) {
  return measure.dimensions.includes(field) ? new Questions(view, measure).values(field).catch(() => []) : [];
}

function start() {
  connectControls(change, () => rangeOf(view, measure), suggest);
  connectLegend((hidden) => keepingPage({ hidden }));
  connectZoom(zoom, showAll);
  for (const link of downloads) {
    link.onclick = download;
    // Leaving a box would bring new results, which could move the link away in the middle of the click.
    link.onmousedown = (event) => {
      if (event.button === 0) event.preventDefault();
    };
  }
  $("measure").onchange = () => go({ measure: $("measure").value, refresh: view.refresh, formulas: view.formulas });
  $("refresh").onchange = () => keepingPage({ refresh: $("refresh").value });
  $("formulas").onchange = () => keepingPage({ formulas: $("formulas").checked ? "" : "keep" });
  $("order").onclick = () => change({ order: view.order ? "" : "DESC" });
  $("previous").onclick = () => change({ page: $("table").querySelector("td") ? Math.max(view.page - 1, 0) : 0 });
  $("next").onclick = () => change({ page: Number(view.page) + 1 });
  $("undo-zoom").onclick = () => history.back();
  $("show-all").onclick = showAll;
  addEventListener("popstate", () => {
    discardTyping();
    update();
  });
  matchMedia("(prefers-color-scheme: dark)").onchange = () => update();
  update();
}

// A page may not fetch from an address that holds a password. By now the browser has signed in with it.
const { username, password } = new URL(document.baseURI);
if (username || password) location.replace(location.origin + location.pathname + location.search);
else start();
