// The controls show a view, and report each change to it. They differ from it only while someone types in one.

import { $, asChoices, chip, element, showChoice, showEach } from "./elements.js";
import { FUNCTIONS } from "./questions.js";
import { UNITS, roundDown } from "./times.js";
import { fieldsOf, isList, rangeOf } from "./view.js";

const OPERATORS = asChoices(["=", "!=", "<", "<=", ">", ">=", "=~", "!~"]);
const CHOICES = {
  last: [
    ["", "All of it"],
    ["60", "The newest minute"],
    ["900", "The newest 15 minutes"],
    ["3600", "The newest hour"],
    ["86400", "The newest day"],
    ["604800", "The newest week"],
    ["2592000", "The newest 30 days"],
  ],
  aggregate: [["", "None: every row"], ...Object.entries(FUNCTIONS)],
  fill: [
    ["", "Leave out"],
    ["null", "Show as gaps"],
    ["previous", "Repeat the last value"],
    ["linear", "Interpolate"],
    ["0", "Zero"],
  ],
  refresh: [["", "off"], ["1", "every second"], ["5", "every 5 seconds"], ["60", "every minute"]],
};
const MOST_SUGGESTIONS = 1000;
const TYPING_PAUSE = 1000;

/** The box whose text is not in the view yet, and what puts it there. */
let typing = null;
let pause;

const isTime = (control) => control.type === "datetime-local";
const isComplete = ({ validity }) => !validity.badInput && !validity.rangeUnderflow;

/** `change` takes what differs from the present view. `range` gives its times, and `suggest` the values of a field. */
export function connectControls(change, range, suggest) {
  const filters = () => [...$("filters").children].map((row) => [0, 1, 2].map((n) => row.children[n].value));
  const checked = (id) => [...$(id).querySelectorAll(":checked")].map((box) => box.value);
  const time = (id) => ({ ...range(), last: "", [id]: $(id).value && String($(id).valueAsNumber) });
  const readers = {
    last: () => ({ last: $("last").value, start: "", end: "" }),
    start: () => time("start"),
    end: () => time("end"),
    columns: () => ({ columns: checked("columns") }),
    groups: () => ({ groups: checked("groups"), hidden: [] }),
    aggregate: () => ({ aggregate: $("aggregate").value }),
    interval: () => ({ interval: $("interval").value.trim() }),
    fill: () => ({ fill: $("fill").value }),
    filters: () => ({ filters: filters() }),
  };
  const apply = (control) => {
    discardTyping();
    change(isComplete(control) ? readers[control.closest("[id]").id]() : {});
  };

  const form = $("controls");
  form.oninput = ({ target }) => {
    if (target.matches("select, [type=checkbox]")) return apply(target);
    clearTimeout(pause);
    typing = { box: target, finish: () => apply(target) };
    // A time from the calendar ends with no key, and cannot be told from one that is being typed.
    if (isTime(target) && isComplete(target)) pause = setTimeout(finishTyping, TYPING_PAUSE);
  };
  form.onchange = ({ target }) => {
    if (!isTime(target)) finishTyping();
  };
  form.addEventListener("keydown", ({ key }) => key === "Enter" && finishTyping());
  form.addEventListener("focusout", finishTyping);

  $("add-filter").onclick = () => {
    change({ filters: [...filters(), [$("add-filter").value, "=", ""]] });
    $("filters").lastChild.firstChild.focus();
  };
  $("filters").onclick = ({ target }) => {
    if (!target.matches("button")) return;
    change({ filters: filters().toSpliced(target.parentElement.key, 1) });
    $("add-filter").focus();
  };
  $("filters").addEventListener("focusin", async ({ target }) => {
    if (!target.matches("input")) return;
    $("values").replaceChildren();
    const values = await suggest(target.parentElement.firstChild.value);
    if (target !== document.activeElement) return;
    $("values").replaceChildren(...values.slice(0, MOST_SUGGESTIONS).map((value) => element("option", { value })));
  });
}

export const finishTyping = () => typing?.finish();

export function discardTyping() {
  clearTimeout(pause);
  typing = null;
}

export function showRefresh({ refresh }) {
  showChoice($("refresh"), refresh, CHOICES.refresh, `every ${refresh} seconds`);
}

export function showControls(view, measure) {
  const { start, end } = rangeOf(view, measure);
  const words = wordsForRange(view);
  showChoice($("last"), view.start || view.end ? words : view.last, CHOICES.last, words);
  showTime($("start"), start, roundDown(measure.firstTime, UNITS.s));
  showTime($("end"), end, roundDown(measure.lastTime, UNITS.s) + UNITS.s);
  for (const name of ["aggregate", "fill"]) showChoice($(name), view[name], CHOICES[name]);
  showText($("interval"), view.interval);
  $("interval").disabled = $("fill").disabled = !view.aggregate;
  $("formulas").checked = !view.formulas;

  const fields = fieldsOf(measure);
  const groupable = (field) => measure.dimensions.includes(field.name) || /^(text|boolean|uuid)$/.test(field.type);
  showChips($("columns"), fields, view.columns);
  showChips($("groups"), fields.filter(groupable), view.groups);

  const comparable = fields.filter((field) => !isList(field)).map(({ name }) => name);
  Object.assign($("add-filter"), { value: comparable[0], disabled: !comparable.length });
  showEach($("filters"), [...view.filters.keys()], condition).forEach(({ children }, n) => {
    const [field, operator, value] = view.filters[n];
    showChoice(children[0], field, asChoices(comparable));
    showChoice(children[1], operator, OPERATORS);
    showText(children[2], value);
  });
}

function wordsForRange({ last, start, end }) {
  if (start) return end ? "Between two times" : "From a time on";
  return end ? "Until a time" : `The newest ${last} seconds`;
}

/** An open end shows, greyed, where the rows end. */
function showTime(input, chosen, otherwise) {
  if (input === typing?.box) return;
  const time = Number(chosen || otherwise);
  input.classList.toggle("open", !chosen);
  if (input.valueAsNumber !== time) input.valueAsNumber = time;
}

function showText(input, text) {
  if (input !== typing?.box && input.value !== text) input.value = text;
}

function showChips(parent, fields, chosen) {
  const types = new Map(fields.map(({ name, type }) => [name, type]));
  for (const label of showEach(parent, [...new Set([...types.keys(), ...chosen])], chip)) {
    label.title = types.get(label.key) ?? "";
    label.control.checked = chosen.includes(label.key);
  }
}

function condition() {
  const value = element("input", { ariaLabel: "Value", placeholder: "value" });
  value.setAttribute("list", "values");
  return element(
    "div",
    { className: "condition" },
    element("select", { ariaLabel: "Field" }),
    element("select", { ariaLabel: "Comparison", title: "=~ and !~ take a regular expression" }),
    value,
    element("button", { type: "button", ariaLabel: "Remove the condition" }, "×"),
  );
}
