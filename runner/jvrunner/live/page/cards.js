// The cards of processors, and the links between them. A card is one processor, or a group that is folded.

import { badge, compact, duration, instance, listed, plural, sum, whole, write } from "./text.js";

// A folded card has the first of these states that any of its processors has.
const STATES = [
  "failed", "no answer", "blocking", "committing", "working", "held up", "waiting for commit",
  "waiting for room", "waiting for input", "starting", "stopped", "done",
];

const distinct = (items, key) => [...new Set(items.map((each) => each[key]))];

/** The processors of each composite, and the replicas of each other step. */
export function groupsOf({ processors }) {
  return new Map([...Map.groupBy(processors, (each) => each.group)].filter(([, members]) => members.length > 1));
}

export const isComposite = (members) => distinct(members, "step").length > 1;

/** `folded` has the names of groups. Each card comes after those that feed it. */
export function cardsAndLinks(graph, folded) {
  const groups = groupsOf(graph);
  const showHosts = distinct(graph.processors, "host").length > 1;
  const parts = Map.groupBy(graph.processors, (each) => (folded.has(each.group) ? groups.get(each.group) : each));
  const cards = [...parts.values()].map((members) => card(members, groups.has(members[0].group), showHosts));
  const indexes = new Map(cards.flatMap((each, index) => each.members.map(({ name }) => [name, index])));
  const [outgoing, incoming] = ["from", "to"].map((end) => Map.groupBy(graph.channels, (channel) => channel[end]));
  const links = new Map();
  for (const channel of graph.channels) {
    const [from, to] = [indexes.get(channel.from), indexes.get(channel.to)];
    const writer = channel.writer !== "output" || distinct(outgoing.get(channel.from), "writer").length > 1;
    const reader = channel.reader !== "input" || distinct(incoming.get(channel.to), "reader").length > 1;
    const ports = `${writer ? channel.writer : ""}\u00a0→\u00a0${reader ? channel.reader : ""}`.trim();
    if (from !== to) links.set(`${from} ${to} ${ports}`, { from, to, channel, ports: writer || reader ? ports : "" });
  }
  for (const [to, arriving] of Map.groupBy(links.values(), (link) => link.to)) {
    const feeders = arriving.map(({ from, ports }) => cards[from].title + (ports && ` (${ports})`));
    cards[to].feeders.textContent = `from ${feeders.join(", ")}`;
  }
  return [cards, [...links.values()]];
}

function card(members, isInGroup, showHosts) {
  const [first] = members;
  const isFolded = members.length > 1;
  const made = { ...instance("processor"), members, title: isFolded ? first.group : first.name };
  let kind = first.kind;
  if (isFolded) kind = isComposite(members) ? `${members.length} processors` : `${members.length} replicas of ${kind}`;
  made.name.append(...made.title.split(/(?<=\/)/).map(breakable));
  // A replica whose host has no name of its own would only repeat its name.
  const hosts = distinct(members.filter(({ name, host }) => host !== name), "host");
  made.kind.textContent = showHosts && hosts.length ? `${kind} on ${listed(hosts)}` : kind;
  made.element.classList.toggle("folded", isFolded);
  made.fold.hidden = !isInGroup;
  made.fold.textContent = isFolded ? "Unfold" : "Fold";
  made.fold.setAttribute("aria-label", `${made.fold.textContent} ${first.group}`);
  return made;
}

/** A long name breaks after a slash, or else between its words. */
function breakable(part) {
  const span = document.createElement("span");
  for (const word of part.split(/(?<=[_.])|(?<=[a-z])(?=[A-Z])/)) span.append(word, document.createElement("wbr"));
  return span;
}

export function update(card, run) {
  const replicas = [...Map.groupBy(card.members, (each) => each.step).values()];
  const steps = replicas.map((members) => members.map(({ name }) => run.tallies[name]));
  const [all, first, last] = [steps.flat(), steps[0], steps.at(-1)];
  const row = (part, isShown, text) => {
    card[part].parentElement.hidden = !isShown;
    write(card[part], text);
  };
  for (const [count, tallies, unit] of [["read", first, first[0].reads], ["sent", last, last[0].sends]]) {
    const rate = sum(tallies, `${count}Rate`);
    row(count, unit, whole(sum(tallies, count)));
    write(card[`${count}Rate`], rate ? `${compact(rate)}/s` : plural(sum(tallies, count), unit));
  }
  const most = (key) => Math.max(...all.map((each) => each[key]));
  const longestQueue = Math.max(...steps.map((tallies) => sum(tallies, "backlog")));
  row("backlog", all.some((each) => each.reads && each.backlog !== null), whole(longestQueue));
  card.fullness.value = most("fullness");
  write(card.busySeconds, duration(most("busySeconds")));
  write(card.busy, all.some((each) => each.busy !== null) ? `${whole(100 * most("busy"))}%` : "");
  row("rejected", sum(all, "rejected"), whole(sum(all, "rejected")));
  const state = STATES.find((each) => all.some((tally) => tally.state === each));
  badge(card.state, state);
  card.element.dataset.state = state;
  card.element.classList.toggle("slowest", card.members.some(({ name }) => run.bottlenecks.includes(name)));
}
