// A drag across the chart picks a range of time. Plotly's own zoom would also take the swipe that scrolls the page.

import { $ } from "./elements.js";
import { UNITS, lengthOf, roundDown, roundUp } from "./times.js";

const SHORTEST_DRAG = 3;
const SHORTEST_SWIPE = 16;
const STEPS_ACROSS = 20;
const FEW_BUCKETS = 10;
/** The lake makes fewer only where the rows lie no closer. */
const FEWEST_AUTOMATIC = 500;

let pressedAt = null;

export const isDragging = () => pressedAt !== null;

/** `zoom` takes both ends of a drag, as shares of the axis. */
export function connectZoom(zoom, showAll) {
  const frame = $("frame");
  const axis = () => frame.querySelector(".nsewdrag").getBoundingClientRect();
  const dragged = ({ clientX }) => {
    const { left, right } = axis();
    return [pressedAt, clientX].map((x) => Math.max(left, Math.min(x, right))).sort((a, b) => a - b);
  };
  // Plotly would cover the page until the button is released, and so swallow a double-click.
  frame.addEventListener("mousedown", (event) => event.stopPropagation(), { capture: true });
  frame.onpointerdown = (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    pressedAt = event.clientX;
    frame.setPointerCapture(event.pointerId);
  };
  frame.onpointermove = (event) => {
    if (!isDragging()) return;
    const [from, to] = dragged(event);
    Object.assign($("band").style, { left: `${from - frame.getBoundingClientRect().left}px`, width: `${to - from}px` });
  };
  frame.onpointerup = (event) => {
    if (!isDragging()) return;
    const [[from, to], { left, width }] = [dragged(event), axis()];
    const shortest = event.pointerType === "mouse" ? SHORTEST_DRAG : SHORTEST_SWIPE;
    if (to - from >= shortest) zoom((from - left) / width, (to - left) / width);
  };
  frame.onlostpointercapture = () => {
    pressedAt = null;
    $("band").style.width = 0;
  };
  frame.ondblclick = showAll;
}

/** What a drag changes. Where few buckets would be left, it goes on to finer ones, and from the finest to the rows. */
export function zoomed({ view, chart, page }, from, to) {
  const [first, last] = chart.axis;
  const [start, end] = [from, to].map((share) => first + share * (last - first));
  const outward = (step) => ({ last: "", start: String(roundDown(start, step)), end: String(roundUp(end, step)) });
  const round = [UNITS.d, UNITS.h, UNITS.m, UNITS.s].find((unit) => STEPS_ACROSS * unit <= end - start) ?? 1;
  if (!view.aggregate) return outward(round);

  const bucket = lengthOf(page.interval);
  if (end - start >= FEW_BUCKETS * bucket) return outward(view.interval ? bucket : round);
  if (view.interval) return { ...outward(round), interval: "" };
  const isFinest = last - first < FEWEST_AUTOMATIC * bucket;
  return { ...outward(round), aggregate: isFinest && view.aggregate !== "COUNT" ? "" : view.aggregate };
}
