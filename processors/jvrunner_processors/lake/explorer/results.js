// Asks for all that a view shows, and puts it on the page at once, with words for what each part is.

import { axisOf, drawChart } from "./chart.js";
import { $, counted, say, shownTime } from "./elements.js";
import { showHidden, showLegend } from "./legend.js";
import { FUNCTIONS, MOST_GROUPS } from "./questions.js";
import { showTable } from "./table.js";
import { lengthOf } from "./zoom.js";

const MOST_PANELS = 12;

/** Gives `nothing`, in words, if there is nothing to show. */
export async function resultsOf(questions) {
  const { view, measure, range, columns, drawn } = questions;
  const sizes = await questions.sizes();
  if (!sizes.length) {
    return { nothing: `No row matches the time range and filter. The measure has rows ${spanOf(measure)}.` };
  }
  if (view.aggregate && !columns.length) return { nothing: `Pick a column that has a ${functionOf(view)}.` };
  const crowded = whyTooMany(sizes.length);
  if (crowded && view.aggregate) return { nothing: crowded };
  const noChart = crowded || whyNoChart(drawn);
  const [chart, page] = await Promise.all([noChart ? null : questions.chart(sizes), questions.page()]);
  const total = sizes.reduce((sum, size) => sum + size);
  return { view, range, columns, total, page, noChart, chart: chart && { ...chart, axis: axisOf(chart, range) } };
}

export async function showResults(results) {
  const { view, total, page, noChart, chart } = results;
  showTable(page, view, total, page.interval && `The ${functionOf(view)} of every ${page.interval}`);
  const buckets = chart?.interval ? `, as the ${functionOf(view)} of every ${chart.interval}` : "";
  $("chart-title").textContent = counted(total, "row") + buckets;
  say("notes", notesOn(results).filter(Boolean).join(" "));
  say("no-chart", noChart);
  showLegend(chart?.groupingTags ? Object.keys(chart.data) : []);
  showHidden(view.hidden);
  $("frame").hidden = $("hint").hidden = !chart;
  if (chart) await drawChart(chart, view.hidden);
}

export function spanOf({ firstTime, lastTime }) {
  return `from ${shownTime(firstTime).slice(0, 16)} to ${shownTime(lastTime).slice(0, 16)} UTC`;
}

const functionOf = ({ aggregate }) => (FUNCTIONS[aggregate || "MEAN"] ?? aggregate).toLowerCase();

/** Whatever is not quite what the controls would lead one to expect. */
function notesOn({ view, range, columns, page, chart }) {
  const { interval } = chart ?? page;
  const isCut = interval && [range.start, range.end].some((time) => time % lengthOf(interval));
  const leftOut = view.columns.filter((name) => !columns.includes(name) && !view.groups.includes(name));
  const why = view.aggregate ? `There is no ${functionOf(view)} of` : "There is no column";
  return [
    page.interval && page.interval !== interval && `Every ${page.interval} is too fine to draw, until you zoom in.`,
    isCut && `Each ${interval} counts whole, also where it reaches beyond the time range.`,
    interval?.endsWith("w") && "Weeks start on Thursday.",
    leftOut.length && `${why} ${leftOut.join(", ")}.`,
    view.hidden.some((key) => chart?.data[key]) && "The table and the downloads include the hidden lines.",
  ];
}

function whyTooMany(groups) {
  return groups > MOST_GROUPS ? `${counted(groups, "group")} are too many to draw. Filter, or group by less.` : "";
}

function whyNoChart(columns) {
  if (!columns.length) return "Pick a column of numbers to draw it.";
  return columns.length > MOST_PANELS ? `Pick at most ${MOST_PANELS} columns of numbers to draw them.` : "";
}
