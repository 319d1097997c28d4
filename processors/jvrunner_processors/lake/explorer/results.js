// Asks for all that a view shows, and puts it on the page at once, with words for what each part is.

import { axisOf, drawChart } from "./chart.js";
import { $, counted, say } from "./elements.js";
import { linesOf, showLegend } from "./legend.js";
import { FUNCTIONS } from "./questions.js";
import { showTable } from "./table.js";
import { lengthOf, roundDown, shownTime } from "./times.js";

const MOST_GROUPS = 100;
const MOST_PANELS = 12;

/** Gives `nothing`, in words, if there is nothing to show. */
export async function resultsOf(questions) {
  const { view, measure, range, columns, drawn } = questions;
  const sizes = await questions.sizes();
  if (!sizes.length) {
    return { nothing: `No row matches the time range and filter. The measure has rows ${spanOf(measure)}.` };
  }
  if (view.aggregate && !columns.length) return { nothing: `Pick a column that has a ${functionOf(view)}.` };
  const noChart = whyNoChart(sizes.length, drawn.length);
  const [chart, page] = await Promise.all([noChart ? null : questions.chart(sizes), questions.page()]);
  const total = sizes.reduce((sum, size) => sum + size);
  return { view, range, columns, total, page, noChart, chart: chart && { ...chart, axis: axisOf(chart, range) } };
}

export async function showResults(results) {
  const { view, total, page, noChart, chart } = results;
  const bucketsOf = (result) => result?.interval && `The ${functionOf(view)} of every ${result.interval}`;
  showTable(page, view, total, bucketsOf(page));
  $("chart-title").textContent = bucketsOf(chart) ?? counted(total, "row");
  say("notes", notesOn(results).filter(Boolean).join(" "));
  say("no-chart", noChart);
  const lines = linesOf(Object.keys(chart?.data ?? {}));
  showLegend(chart?.groupingTags ? lines : [], view.hidden);
  $("frame").hidden = $("hint").hidden = !chart;
  if (chart) await drawChart(chart, lines.filter(({ key }) => !view.hidden.includes(key)));
}

export function spanOf({ firstTime, lastTime }) {
  return `from ${shownTime(firstTime).slice(0, 16)} to ${shownTime(lastTime).slice(0, 16)} UTC`;
}

const functionOf = ({ aggregate }) => (FUNCTIONS[aggregate || "MEAN"] ?? aggregate).toLowerCase();

/** Whatever is not quite what the controls would lead one to expect. */
function notesOn({ view, range, columns, page, chart }) {
  const { interval } = chart ?? page;
  const cuts = (time) => time && roundDown(time, lengthOf(interval)) !== Number(time);
  const leftOut = view.columns.filter((name) => !columns.includes(name) && !view.groups.includes(name));
  const why = view.aggregate ? `There is no ${functionOf(view)} of` : "There is no column";
  return [
    page.interval !== interval && `Zoom in to see every ${page.interval ?? "row"}: there are too many to draw.`,
    interval && [range.start, range.end].some(cuts) && `Each ${interval} counts whole, also beyond the time range.`,
    leftOut.length && `${why} ${leftOut.join(", ")}.`,
  ];
}

function whyNoChart(groups, columns) {
  if (groups > MOST_GROUPS) return `${counted(groups, "group")} are too many to draw. Filter, or group by less.`;
  if (columns > MOST_PANELS) return `Pick at most ${MOST_PANELS} columns of numbers to draw them.`;
  return columns ? "" : "Pick a column of numbers to draw it.";
}
