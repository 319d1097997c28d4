// What the user has chosen to see. It lives in the URL, so a link shows the same and Back undoes a choice.

const SINGLE = "measure last start end aggregate interval fill order page refresh formulas".split(" ");
const FIRST_COLUMNS = 2;

export const isNumber = (column) => ["integer", "decimal", "numeric"].includes(column.type);
export const isList = (column) => column.type.startsWith("list");
export const fieldsOf = (measure) => measure.columns.filter(({ name }) => name !== measure.timestampField);

export function readView() {
  const given = new URLSearchParams(location.search);
  const view = Object.fromEntries(SINGLE.map((name) => [name, given.get(name) ?? ""]));
  const [operators, values] = [given.getAll("is"), given.getAll("value")];
  const [start, end] = [timeIn(view.start), timeIn(view.end)];
  return {
    ...view,
    start,
    end,
    last: start || end ? "" : countIn(view.last),
    page: countIn(view.page),
    refresh: countIn(view.refresh),
    aggregate: view.aggregate.toUpperCase(),
    order: view.order.toUpperCase() === "DESC" ? "DESC" : "",
    columns: listIn(given, "column"),
    groups: listIn(given, "group"),
    hidden: listIn(given, "hide") ?? [],
    filters: given.getAll("where").map((field, n) => [field, operators[n] ?? "=", values[n] ?? ""]),
  };
}

export function urlOf(view) {
  const { columns, groups, hidden = [], filters = [] } = view;
  return `?${new URLSearchParams([
    ...SINGLE.filter((name) => view[name]).map((name) => [name, view[name]]),
    ...pairsOf("column", columns),
    ...pairsOf("group", groups),
    ...hidden.map((key) => ["hide", key]),
    ...filters.flatMap(([field, is, value]) => [["where", field], ["is", is], ["value", value]]),
  ])}`;
}

/** With a first choice for whatever the URL leaves open. */
export function completed(view, measure) {
  const fields = fieldsOf(measure);
  const readings = fields.filter(({ name }) => !measure.dimensions.includes(name));
  const shown = readings.some(isNumber) ? readings.filter(isNumber).slice(0, FIRST_COLUMNS) : readings;
  const dimensions = fields.filter((field) => !readings.includes(field) && !isList(field));
  return {
    ...view,
    measure: measure.measureName,
    columns: view.columns ?? shown.map(({ name }) => name),
    groups: view.groups ?? dimensions.slice(0, 1).map(({ name }) => name),
  };
}

/** An open end is "". "The newest hour" ends with the newest row and not with the clock, so old data shows too. */
export function rangeOf({ last, start, end }, measure) {
  return { start: last ? String(measure.lastTime + 1 - 1000 * last) : start, end };
}

/** Null where nothing was chosen yet, which is not the same as choosing none. */
function listIn(given, name) {
  return given.has(name) ? [...new Set(given.getAll(name).filter(Boolean))] : null;
}

function pairsOf(name, list) {
  if (!list) return [];
  return list.length ? list.map((value) => [name, value]) : [[name, ""]];
}

const countIn = (text) => (/^[1-9]\d{0,9}$/.test(text) ? text : "");

/** As the API reads it: epoch milliseconds, or ISO 8601 in UTC unless it has an offset. */
function timeIn(text) {
  const iso = text.replace(/^(\S{10}) /, "$1T").replace(" ", "+").replace(/T[\d:.]+$/, "$&Z");
  const time = new Date(/^-?\d+$/.test(text) ? Number(text) : iso).getTime();
  return Number.isNaN(time) ? "" : String(time);
}
