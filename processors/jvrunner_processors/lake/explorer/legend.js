// The look of each group's line, and the legend, whose entries hide and show them.

import { $, chip, showEach } from "./elements.js";

const COLOURS = [
  "#3b74f0", "#f08c1a", "#14a38b", "#e6194b", "#9b4dff", "#7cc518", "#19c3f0", "#a0522d",
  "#ff7ab8", "#8590a3", "#dcc000", "#1e7d32", "#c71fb5", "#b5a1f5", "#1f6f96", "#d2a679",
];
const DASHES = ["solid", "dash", "dot"];
const SYMBOLS = ["circle", "square", "diamond"];

const places = new Map();

/** A group keeps its look. One that is gone gives it up only when the colours run out. */
export function looksOf(keys) {
  if (new Set([...places.keys(), ...keys]).size > COLOURS.length) {
    for (const key of places.keys()) if (!keys.includes(key)) places.delete(key);
  }
  return keys.map((key) => {
    const taken = new Set(places.values());
    for (let place = 0; !places.has(key); place++) if (!taken.has(place)) places.set(key, place);
    const round = Math.floor(places.get(key) / COLOURS.length) % DASHES.length;
    return { color: COLOURS[places.get(key) % COLOURS.length], dash: DASHES[round], symbol: SYMBOLS[round] };
  });
}

export function showLegend(keys) {
  const looks = looksOf(keys);
  showEach($("legend"), keys, chip).forEach((label, n) => {
    label.title = label.key;
    label.className = looks[n].dash;
    label.style.setProperty("--colour", looks[n].color);
  });
}

export function showHidden(hidden) {
  const boxes = [...$("legend").querySelectorAll("input")];
  for (const box of boxes) box.checked = !hidden.includes(box.value);
  $("all-lines").hidden = boxes.length < 2;
  $("all-lines").textContent = boxes.every((box) => box.checked) ? "Hide all lines" : "Show all lines";
}

/** `hide` takes the keys of all lines that are to be hidden. */
export function connectLegend(hide) {
  const keys = (selector) => [...$("legend").querySelectorAll(selector)].map((box) => box.value);
  $("legend").onchange = () => hide(keys("input:not(:checked)"));
  $("all-lines").onclick = () => hide(keys("input:not(:checked)").length ? [] : keys("input"));
}
