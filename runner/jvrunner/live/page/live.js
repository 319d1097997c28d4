// Follows a run, and says in words how it goes.

import { showGraph } from "./graph.js";
import { badge, byId, counted, duration, instance, listed, sum, write, writeOrHide } from "./text.js";

const SILENCE_MILLISECONDS = 3000;
const RETRY_MILLISECONDS = 1000;
const ENDED = ["done", "failed", "stopped"];

const rejecters = new Map();
let latest, heard, silence;

function verdict(run) {
  const tallies = Object.entries(run.tallies);
  const named = (state) => tallies.filter(([, tally]) => tally.state === state).map(([name]) => name);
  if (run.state === "done") {
    const [name, { busySeconds }] = tallies.reduce((a, b) => (b[1].busySeconds > a[1].busySeconds ? b : a));
    return `The run is done.${busySeconds < 1 ? "" : ` ${name} was busy longest, for ${duration(busySeconds)}.`}`;
  }
  if (run.state !== "running") return "";
  const sentences = [
    [run.bottlenecks, (names) => `The run is waiting for ${names}.`],
    [named("committing"), (names) => `The run is waiting for the commit of ${names}.`],
    [named("blocking"), (names) => `The event loop is blocked by ${names}, which holds up all else in that process.`],
    [named("no answer"), (names) => `There is no news of ${names}.`],
  ].flatMap(([names, sentence]) => (names.length ? sentence(listed(withReplicasAsOne(run.graph, names))) : []));
  if (sentences.length) return sentences.join(" ");
  if (named("starting").length) return "The run is starting.";
  if (named("waiting for commit").length || tallies.every(([, tally]) => ENDED.includes(tally.state))) return "The run is committing.";
  return named("working").length ? "No processor holds the run up." : "The run is waiting for input.";
}

function withReplicasAsOne({ processors }, names) {
  return [...Map.groupBy(processors, (each) => each.step)].flatMap(([step, replicas]) => {
    const named = replicas.map((each) => each.name).filter((name) => names.includes(name));
    return named.length === replicas.length ? step : named;
  });
}

function stored(run) {
  if (run.preview) return ["This is a preview. Nothing is stored."];
  const lines = [
    ...run.written.map((each) => `Committed ${counted(each.count, each.unit)} to ${each.target}`),
    ...run.unknown.map((target) => `It is unknown whether a commit to ${target} happened, in whole or in part.`),
  ];
  return lines.length || !ENDED.includes(run.state) ? lines : ["Nothing was committed."];
}

function showRejects(run) {
  const troubled = Object.entries(run.tallies).filter(([, tally]) => tally.rejected || tally.failedInputs);
  for (const [name, { element }] of rejecters) element.hidden = !troubled.some(([each]) => each === name);
  for (const [name, tally] of troubled) {
    if (!rejecters.has(name)) {
      rejecters.set(name, instance("rejecter"));
      byId("rejects").append(rejecters.get(name).element);
    }
    const { count, where, file, examples } = rejecters.get(name);
    const isWired = run.graph.channels.some((channel) => channel.from === name && channel.writer === "rejected");
    write(count, `${name} ${losses(run, [tally])}`);
    write(where, tally.keptIn ? "kept in" : isWired && tally.rejected ? 'sent to its writer "rejected"' : "");
    write(file, tally.keptIn ?? "");
    // Newer examples would replace the text that is being selected.
    const isHeld = examples.matches(":active") || (!getSelection().isCollapsed && getSelection().containsNode(examples, true));
    if (!isHeld) write(examples, [tally.lastFailure, ...tally.examples.toReversed()].filter(Boolean).join("\n"));
  }
  byId("rejects").hidden = !troubled.length;
  writeOrHide(byId("rejected"), troubled.length ? `The run ${losses(run, troubled.map(([, tally]) => tally))}.` : "");
}

function losses({ preview }, tallies) {
  const [rejected, failed] = [sum(tallies, "rejected"), sum(tallies, "failedInputs")];
  const verb = preview ? "would reject" : "rejected";
  const parts = [rejected && `${verb} ${counted(rejected, "row")}`, failed && `could not store ${counted(failed, "input")}`];
  return listed(parts.filter(Boolean));
}

function show(run) {
  document.title = `${run.state}: ${run.pipeline} · jvrunner`;
  write(byId("pipeline"), run.pipeline);
  write(byId("seconds"), duration(run.seconds));
  badge(byId("state"), run.state);
  byId("preview").hidden = !run.preview;
  byId("metrics").hidden = run.state !== "running";
  writeOrHide(byId("error"), run.error ?? "");
  writeOrHide(byId("verdict"), verdict(run));
  writeOrHide(byId("stored"), stored(run).join("\n"));
  showRejects(run);
  showGraph(run);
}

function receive(run) {
  [latest, heard] = [run, new Date()];
  clearTimeout(silence);
  silence = setTimeout(showStale, SILENCE_MILLISECONDS);
  show(run);
}

/** An outcome stays true. All else is only what was last heard. */
function showStale() {
  if (latest?.state !== "running") return;
  const stale = (tally) => (ENDED.includes(tally.state) ? tally : { ...tally, state: "no answer", readRate: 0, sentRate: 0, busy: null });
  const tallies = Object.fromEntries(Object.entries(latest.tallies).map(([name, tally]) => [name, stale(tally)]));
  const error = `The runner has not answered since ${heard.toLocaleTimeString()}. It may be suspended, killed or out of reach.`
    + " The figures are from then, and this page keeps trying.";
  show({ ...latest, state: "no answer", error, tallies, bottlenecks: [] });
}

/** Until the connection ends. A browser delays a socket after others have failed, so a request goes first. */
async function follow() {
  const answer = await fetch("api/run?following").catch(() => null);
  const run = answer?.ok && (await answer.json().catch(() => null));
  if (!run) return;
  receive(run);
  const socket = new WebSocket(new URL("api/updates", location.href.replace(/^http/, "ws")));
  socket.onmessage = (message) => receive(JSON.parse(message.data));
  await new Promise((resolve) => (socket.onclose = resolve));
}

while (true) {
  await follow();
  showStale();
  await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
}
