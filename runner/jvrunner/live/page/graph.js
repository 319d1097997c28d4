// Shows the cards as a graph that can be zoomed and folded, or as a list where no graph would be readable.

import { cardsAndLinks, groupsOf, isComposite, update } from "./cards.js";
import { layOut } from "./layout.js";
import { byId } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";
const READABLE_SCALE = 0.75;
const LEAST_SCALE = 0.6;
const MOST_REPLICAS_UNFOLDED = 4;
const MARGIN = 32;
const ZOOM_STEP = 1.25;

const resizing = new ResizeObserver(() => requestAnimationFrame(arrange));
/** What the reader has chosen. The page decides what is null. */
const chosen = { scale: null, list: null };
let run, folded, cards, links, layout, scale, isList;

export function showGraph(latest) {
  const isNew = JSON.stringify(latest.graph) !== JSON.stringify(run?.graph);
  run = latest;
  if (!isNew) return refresh();
  const large = [...groupsOf(run.graph)].filter(([, all]) => isComposite(all) || all.length > MOST_REPLICAS_UNFOLDED);
  draw(large.map(([name]) => name));
}

function draw(groups) {
  folded = new Set(groups);
  [cards, links] = cardsAndLinks(run.graph, folded);
  const wires = document.createElementNS(SVG, "svg");
  wires.setAttribute("aria-hidden", "true");
  for (const link of links) {
    link.path = wires.appendChild(document.createElementNS(SVG, "path"));
    link.path.classList.add(link.channel.transport);
    link.path.classList.toggle("rejected", link.channel.writer === "rejected");
    link.label = Object.assign(document.createElement("span"), { className: "ports", textContent: link.ports });
  }
  for (const card of cards) card.fold.onclick = () => toggle(card.members[0].group);
  byId("graph").replaceChildren(wires, ...cards.map((card) => card.element), ...links.map((link) => link.label));
  byId("unfold").hidden = !groupsOf(run.graph).size;
  byId("unfold").textContent = folded.size ? "Unfold all" : "Fold all";
  refresh();
  arrange();
  resizing.disconnect();
  for (const element of [byId("scroll"), ...cards.map((card) => card.element)]) resizing.observe(element);
}

function fold(groups) {
  chosen.list = isList;
  draw(groups);
}

function toggle(group) {
  fold(folded.has(group) ? [...folded].filter((each) => each !== group) : [...folded, group]);
  cards.find((card) => card.members[0].group === group).fold.focus();
}

function refresh() {
  for (const card of cards) update(card, run);
  for (const { path, channel } of links) {
    const [from, to] = [run.tallies[channel.from], run.tallies[channel.to]];
    path.classList.toggle("flowing", to.readRate > 0 && from.sent + from.rejected > 0);
  }
}

function fit({ width }) {
  return Math.min(1, (byId("scroll").clientWidth - MARGIN) / width);
}

/** The graph runs to the right, unless it fits better downwards. */
function arrange() {
  const scroll = byId("scroll");
  const { scrollLeft } = scroll;
  const { scrollY } = window;
  scroll.classList.remove("list");
  const box = (element) => ({ width: element.offsetWidth, height: element.offsetHeight });
  const boxes = [cards.map((card) => box(card.element)), links.map((link) => ({ ...link, label: box(link.label) }))];
  const [across, down] = [layOut(...boxes, false), layOut(...boxes, true)];
  layout = fit(across) >= Math.min(READABLE_SCALE, fit(down)) ? across : down;
  isList = chosen.list ?? fit(layout) < READABLE_SCALE;
  scale = chosen.scale ?? Math.max(LEAST_SCALE, fit(layout));
  cards.forEach((card, index) => put(card.element, layout.cards[index]));
  links.forEach((link, index) => {
    put(link.label, layout.labels[index]);
    link.path.setAttribute("d", layout.paths[index]);
  });
  for (const [name, value] of Object.entries({ scale, width: `${layout.width}px`, height: `${layout.height}px` })) {
    scroll.style.setProperty(`--${name}`, value);
  }
  scroll.classList.toggle("list", isList);
  scroll.scrollLeft = scrollLeft;
  window.scrollTo({ top: scrollY });
  byId("view").textContent = isList ? "Graph" : "List";
  byId("zoom").hidden = isList;
  byId("legend").hidden = isList || !links.some((link) => link.channel.transport === "http");
}

function put(element, [left, top]) {
  Object.assign(element.style, { left: `${left}px`, top: `${top}px` });
}

function choose(choice) {
  Object.assign(chosen, choice);
  arrange();
}

byId("smaller").onclick = () => choose({ scale: Math.max(0.05, scale / ZOOM_STEP) });
byId("larger").onclick = () => choose({ scale: Math.min(2, scale * ZOOM_STEP) });
byId("fit").onclick = () => {
  choose({ scale: Math.min(fit(layout), (innerHeight - 3 * MARGIN) / layout.height) });
  byId("scroll").scrollIntoView({ block: "end" });
};
byId("view").onclick = () => choose({ list: !isList });
byId("unfold").onclick = () => fold(folded.size ? [] : groupsOf(run.graph).keys());
