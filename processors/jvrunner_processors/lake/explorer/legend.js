// The look of each group's line, and the legend, whose entries hide and show them.

import { $, chip, showEach } from "./elements.js";

const COLOURS = [
  "#3b74f0", "#f08c1a", "#14a38b", "#e6194b", "#9b4dff", "#7cc518", "#19c3f0", "#a0522d",
  "#ff7ab8", "#8590a3", "#dcc000", "#1e7d32", "#c71fb5", "#b5a1f5", "#1f6f96", "#d2a679",
];
const DASHES = ["solid", "dash", "dot"];
const SYMBOLS = ["circle", "square", "diamond"];

/** A group keeps its place among the colours, even over a reload. One that is gone gives it up once they run out. */
export function linesOf(keys) {
  const places = [...(history.state?.places ?? [])];
  for (const key of keys.filter((key) => !places.includes(key))) {
    const vacant = places.findIndex((holder) => !keys.includes(holder));
    if (places.length >= COLOURS.length && vacant >= 0) places[vacant] = key;
    else places.push(key);
  }
  history.replaceState({ ...history.state, places }, "");
  return keys.map((key) => {
    const place = places.indexOf(key);
    const round = Math.floor(place / COLOURS.length) % DASHES.length;
    return { key, color: COLOURS[place % COLOURS.length], dash: DASHES[round], symbol: SYMBOLS[round] };
  });
}

export function showLegend(lines, hidden) {
  showEach($("legend"), lines.map(({ key }) => key), chip).forEach((label, n) => {
    const { key, color, dash } = lines[n];
    Object.assign(label, { title: key, className: dash });
    label.style.setProperty("--colour", color);
    label.control.checked = !hidden.includes(key);
  });
  const someHidden = lines.some(({ key }) => hidden.includes(key));
  $("all-lines").hidden = lines.length < 2;
  $("all-lines").textContent = someHidden ? "Show all lines" : "Hide all lines";
  $("with-hidden").hidden = !someHidden;
}

/** `hide` takes the keys of all lines that are to be hidden. */
export function connectLegend(hide) {
  const keys = (selector) => [...$("legend").querySelectorAll(selector)].map((box) => box.value);
  $("legend").onchange = () => hide(keys("input:not(:checked)"));
  $("all-lines").onclick = () => hide(keys("input:not(:checked)").length ? [] : keys("input"));
}
