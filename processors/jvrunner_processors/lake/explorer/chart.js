// A panel for each column over one axis of time, with a line for each group.

import { $, numberOf } from "./elements.js";
import { isoTime, lengthOf } from "./times.js";

const FEW_POINTS = 60;
const FEW_LINES = 8;
const LONGEST_TITLE = 24;

const shortened = (text) => (text.length > LONGEST_TITLE ? `${text.slice(0, LONGEST_TITLE - 1)}…` : text);

/** Plotly reads some markup in labels. */
const plain = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The first and last time of the chart: the range that was chosen, or more if a bucket starts before it. */
export function axisOf(result, { start, end }) {
  const groups = Object.values(result.data).filter(({ total }) => total);
  const first = Math.min(...groups.map(({ rows }) => rows[0][0]), Number(start || Infinity));
  const last = Number(end || Math.max(...groups.map(({ rows }) => rows.at(-1)[0])) + lengthOf(result.interval));
  return first < last ? [first, last] : [first - 1000, first + 1000];
}

/** Draws the groups in `lines`, each of which has a key and a look. */
export function drawChart(result, lines) {
  const columns = result.headers.slice(1);
  const traces = lines.flatMap(({ key, color, dash, symbol }) => {
    const { rows } = result.data[key];
    const x = rows.map(([time]) => isoTime(time));
    return columns.map((_, column) => {
      const y = rows.map((row) => numberOf(row[column + 1]));
      const { mode, size } = marksOf(x, y, result.interval);
      return {
        x,
        y,
        mode,
        yaxis: `y${column + 1}`,
        name: plain(result.groupingTags ? key : result.measureName),
        connectgaps: !result.interval,
        cliponaxis: false,
        line: { width: 1.5, color, dash },
        marker: { size, color, symbol, opacity: 1, line: { width: 0 } },
      };
    });
  });
  // Plotly draws no panel that has no trace.
  const blanks = traces.length ? [] : columns.map((_, column) => ({ x: [], y: [], yaxis: `y${column + 1}` }));
  const settings = { responsive: true, displayModeBar: false, showTips: false, doubleClick: false };
  return Plotly.react($("chart"), [...traces, ...blanks], layoutOf(result, columns), settings);
}

/** A line says nothing of rows that share a time, and hardly shows a point or two between two gaps. */
function marksOf(x, y, hasGaps) {
  if (x.some((time, n) => time === x[n - 1])) return { mode: "markers", size: 4 };
  if (y.filter((value) => value !== null).length <= FEW_POINTS) return { mode: "lines+markers", size: 5 };
  const isMissing = (n) => (y[n] ?? null) === null;
  const isLone = (n) => !isMissing(n) && [n - 1, n - 2].some(isMissing) && [n + 1, n + 2].some(isMissing);
  const size = y.map((_, n) => (hasGaps && isLone(n) ? 4 : 0));
  return { mode: size.some(Boolean) ? "lines+markers" : "lines", size };
}

function layoutOf(result, columns) {
  const style = getComputedStyle(document.body);
  const [card, line, text, muted] = ["card", "line", "text", "muted"].map((n) => style.getPropertyValue(`--${n}`));
  const axis = { gridcolor: line, zeroline: false, automargin: true, fixedrange: true, ticklabelstandoff: 4 };
  const height = Math.max(380, 170 * columns.length + 70);
  $("chart").style.height = `${height}px`;
  const titleOf = (name) => ({ text: plain(shortened(name)), standoff: 10, font: { size: 12, color: text } });
  const panels = columns.map((name, n) => [`yaxis${n ? n + 1 : ""}`, { ...axis, title: titleOf(name) }]);
  return {
    ...Object.fromEntries(panels),
    grid: { rows: columns.length, columns: 1, ygap: 0.15 },
    xaxis: {
      ...axis,
      type: "date",
      range: result.axis.map(isoTime),
      spikethickness: 1,
      spikecolor: muted,
      spikedash: "dot",
    },
    height,
    margin: { l: 56, r: 16, t: 8, b: 40 },
    font: { family: style.fontFamily, size: 12, color: muted },
    paper_bgcolor: card,
    plot_bgcolor: card,
    dragmode: false,
    hovermode: result.total <= FEW_LINES ? "x unified" : "closest",
    hoverlabel: { bgcolor: card, bordercolor: line, font: { color: text }, namelength: 60 },
    showlegend: false,
  };
}
