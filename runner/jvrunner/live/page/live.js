const CARD = { width: 232, height: 148, across: 44, down: 20 };
const POLL_MILLISECONDS = 500;
const RATE_POLLS = 6;
const TONES = { working: "good", running: "good", done: "good", "waiting for room": "warn", failed: "bad" };

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const cards = new Map();
const history = [];
let wires = [];

/** Each processor one column right of its furthest feeder, and the columns centred. They come feeders first. */
function layOut({ processors, channels }) {
  const depths = new Map();
  const columns = [];
  const feeders = Map.groupBy(channels, (channel) => channel.to);
  for (const { name } of processors) {
    const depth = Math.max(-1, ...(feeders.get(name) ?? []).map((channel) => depths.get(channel.from))) + 1;
    depths.set(name, depth);
    (columns[depth] ??= []).push(name);
  }
  const tallest = Math.max(0, ...columns.map((column) => column.length));
  const places = new Map();
  columns.forEach((column, x) => column.forEach((name, y) => places.set(name, {
    left: x * (CARD.width + CARD.across),
    top: (y + (tallest - column.length) / 2) * (CARD.height + CARD.down),
  })));
  size(byId("graph"), {
    width: columns.length * (CARD.width + CARD.across) - CARD.across,
    height: tallest * (CARD.height + CARD.down) - CARD.down,
  });
  return places;
}

function size(element, lengths) {
  for (const [name, pixels] of Object.entries(lengths)) element.style[name] = `${pixels}px`;
}

function draw(run) {
  const places = layOut(run);
  for (const { name } of run.processors) {
    const card = byId("processor").content.firstElementChild.cloneNode(true);
    size(card, { ...places.get(name), width: CARD.width, height: CARD.height });
    cards.set(name, byId("graph").appendChild(card));
  }
  wires = run.channels.map((channel) => {
    const [from, to] = [places.get(channel.from), places.get(channel.to)];
    const [x1, y1, x2, y2] = [from.left + CARD.width, from.top + CARD.height / 2, to.left, to.top + CARD.height / 2];
    const path = document.createElementNS(byId("channels").namespaceURI, "path");
    const bend = CARD.across / 2;
    path.setAttribute("d", `M${x1},${y1} C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2} m-6,-4 l6,4 l-6,4`);
    path.classList.add(channel.transport);
    path.classList.toggle("rejected", channel.writer === "rejected");
    return [channel, byId("channels").appendChild(path)];
  });
}

function rate(run, index, count) {
  const [earlier] = history;
  const seconds = run.seconds - earlier.seconds;
  const gain = (run.processors[index][count] ?? 0) - (earlier.processors[index][count] ?? 0);
  return run.state === "running" && seconds > 0 ? gain / seconds : 0;
}

/** The processors that have the most to catch up on, and that nothing further on holds back. */
function slowest(run) {
  const behind = (each) => each.state === "working" && each.queued > run.capacity / 4;
  return run.state === "running" ? run.processors.filter(behind).map((each) => each.name) : [];
}

function badge(element, state) {
  element.textContent = state;
  element.className = `badge ${TONES[state] ?? "muted"}`;
}

function fill(section, rows) {
  section.hidden = !rows.length;
  const body = section.querySelector("tbody");
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const cell of cells) row.insertCell().textContent = cell;
  }
}

function show(run) {
  if (!cards.size) draw(run);
  history.push(run);
  history.splice(0, history.length - RATE_POLLS);
  const slow = slowest(run);
  const hosts = new Set(run.processors.map((each) => each.host));
  const flowing = new Set();
  run.processors.forEach((each, index) => {
    const card = cards.get(each.name);
    const part = (name) => card.querySelector(`[data-part=${name}]`);
    card.classList.toggle("slowest", slow.includes(each.name));
    part("name").textContent = part("name").title = each.name;
    part("kind").textContent = part("kind").title = each.kind + (hosts.size > 1 ? ` on ${each.host}` : "");
    for (const [count, unit] of [["read", each.reads], ["sent", each.sends]]) {
      const speed = rate(run, index, count);
      part(count).textContent = unit ? whole.format(each[count]) : "–";
      part(count).title = unit ? `${unit}s` : "";
      part(`${count}Rate`).textContent = speed ? `${compact.format(speed)}/s` : "";
      if (speed && count === "sent") flowing.add(each.name);
    }
    part("queue").value = (each.queued ?? 0) / run.capacity;
    part("queue").title = `${compact.format(each.queued ?? 0)} bytes`;
    part("rejected").textContent = each.rejected ? `${compact.format(each.rejected)} rejected` : "";
    badge(part("state"), each.state ?? "starting");
  });
  for (const [channel, path] of wires) path.classList.toggle("flowing", flowing.has(channel.from));
  document.title = `${run.pipeline} · jvrunner`;
  byId("pipeline").textContent = run.pipeline;
  byId("seconds").textContent = `${whole.format(Math.round(run.seconds))} s`;
  byId("verdict").textContent = slow.length ? `The run is waiting for ${slow.join(", ")}.` : "";
  byId("error").textContent = run.error ?? "";
  byId("error").hidden = !run.error;
  badge(byId("state"), run.state);
  fill(byId("rejects"), run.processors.flatMap((each) => (each.examples ?? []).map((text) => [each.name, text])));
  fill(byId("written"), run.written.map((each) => [`${whole.format(each.count)} ${each.unit}s`, each.target]));
}

async function poll() {
  const run = await fetch("api/run").then((answer) => answer.json()).catch(() => null);
  if (run) show(run);
  else badge(byId("state"), "the runner has gone");
  if (run?.state === "running") setTimeout(poll, POLL_MILLISECONDS);
}

poll();
