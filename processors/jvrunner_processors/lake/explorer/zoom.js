// A drag across the chart picks a range of time. Plotly's own zoom would also take the swipe that scrolls the page.

import { $ } from "./elements.js";

const UNITS = { w: 604_800_000, d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };
const SHORTEST_DRAG = 3;
const STEPS_ACROSS = 20;
const FEW_BUCKETS = 10;
/** The lake makes fewer only where the rows lie no closer. */
const FEWEST_AUTOMATIC = 500;

let pressedAt = null;

export const isDragging = () => pressedAt !== null;

/** The milliseconds of an interval like 15m. */
export const lengthOf = (interval) => (interval ? parseInt(interval) * UNITS[interval.replace(/\d+/, "")] : 0);

/** `zoom` takes both ends of a drag, as shares of the axis. */
export function connectZoom(zoom, showAll) {
  const frame = $("frame");
  const axis = () => frame.querySelector(".nsewdrag").getBoundingClientRect();
  const dragged = ({ clientX }) => {
    const { left, right } = axis();
    return [pressedAt, clientX].map((x) => Math.max(left, Math.min(x, right))).sort((a, b) => a - b);
  };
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
    if (to - from >= SHORTEST_DRAG) zoom((from - left) / width, (to - left) / width);
  };
  frame.onlostpointercapture = () => {
    pressedAt = null;
    $("band").style.width = 0;
  };
  frame.ondblclick = showAll;
}

/** What a drag changes. Where few buckets would be left, it goes on to finer ones, and from the finest to the rows. */
export function zoomed(view, { axis: [first, last], interval }, from, to) {
  const [span, bucket] = [(to - from) * (last - first), lengthOf(interval)];
  let finer = null;
  if (view.aggregate && span < FEW_BUCKETS * bucket) {
    const isFinest = last - first < FEWEST_AUTOMATIC * bucket;
    if (view.interval) finer = { interval: "" };
    else if (isFinest && view.aggregate !== "COUNT") finer = { aggregate: "" };
  }
  const round = [UNITS.d, UNITS.h, UNITS.m, UNITS.s].find((unit) => STEPS_ACROSS * unit <= span) ?? 1;
  const step = view.interval && !finer ? bucket : round;
  const start = step * Math.floor((first + from * (last - first)) / step);
  const end = step * Math.ceil((first + to * (last - first)) / step);
  return { last: "", start: String(start), end: String(end), ...finer };
}
