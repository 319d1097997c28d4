// Asks the lake's API for what a view shows.

import { shownValue } from "./elements.js";
import { MONDAY } from "./times.js";
import { isList, isNumber, rangeOf } from "./view.js";

export const PAGE_ROWS = 50;
const MOST_POINTS = 2000;
const ARITHMETIC = ["MEAN", "SUM", "MEDIAN", "STDDEV", "SPREAD"];
export const FUNCTIONS = {
  MEAN: "Mean",
  SUM: "Sum",
  MEDIAN: "Median",
  STDDEV: "Standard deviation",
  SPREAD: "Spread",
  MIN: "Minimum",
  MAX: "Maximum",
  FIRST: "First value",
  LAST: "Last value",
  MODE: "Mode",
  COUNT: "Count",
};
const LABELS = new Map([
  ["startDate", "From"], ["endDate", "Until"], ["timeInterval", "Interval"], ["groupBy", "Group by"],
]);

/** What an error quotes is the user's own text. */
const inOurWords = (error) => error.replace(/".*?"|\w+/g, (word) => LABELS.get(word) ?? word);
const quoted = (name) => (/^\w+$/.test(name) ? name : JSON.stringify(name));
const listed = (names) => names.map(quoted).join();

/** A number that a double may not hold keeps its digits. Only JSON.stringify can write it. */
const exact = (_, value, context) =>
  typeof value === "number" && context?.source.length > 15 && context.source !== String(value)
    ? JSON.rawJSON(context.source)
    : value;

export async function get(url, signal) {
  const noAnswer = () => Promise.reject(new Error("The server does not answer. Is jvrunner serve still running?"));
  const response = await fetch(url, { signal }).catch(noAnswer);
  const text = await response.text().catch(noAnswer);
  if (!response.ok) {
    const isJson = response.headers.get("Content-Type")?.includes("json");
    throw new Error(isJson ? inOurWords(JSON.parse(text).error) : `The server answered ${response.status}: ${text}`);
  }
  return { body: JSON.parse(text, /[\d.]{16}/.test(text) ? exact : undefined), headers: response.headers };
}

export class Questions {
  constructor(view, measure, signal) {
    Object.assign(this, { view, measure, signal, range: rangeOf(view, measure) });
    const chosen = measure.columns.filter(({ name }) => view.columns.includes(name) && !view.groups.includes(name));
    const suits = (column) => (ARITHMETIC.includes(view.aggregate) ? isNumber(column) : !isList(column));
    const takesAll = ["", "COUNT"].includes(view.aggregate);
    this.columns = chosen.filter((column) => takesAll || suits(column)).map(({ name }) => name);
    this.drawn = view.aggregate === "COUNT" ? this.columns : chosen.filter(isNumber).map(({ name }) => name);
  }

  /** How many rows each group has. */
  async sizes() {
    const time = this.measure.timestampField;
    const alias = ["rows of", time, ...this.view.groups].join(" ");
    const { data } = await this.ask({ columns: `[${quoted(time)};COUNT;${quoted(alias)}]`, ...this.grouping() });
    return Object.values(data).map(({ rows }) => rows[0][1]).filter(Boolean);
  }

  /** No more points than a screen can show. Zooming in asks again, and so ends at the rows themselves. */
  chart(sizes) {
    const rows = { columns: listed(this.drawn), ...this.grouping() };
    if (!this.view.aggregate && Math.max(...sizes) <= MOST_POINTS) return this.ask(rows);
    return this.ask({ ...rows, ...this.aggregation(), autoAggregate: true });
  }

  /** One row more than a page, which tells whether another follows. */
  page() {
    const offset = PAGE_ROWS * this.view.page;
    return this.ask({ ...this.table(), limit: PAGE_ROWS + 1, offset, pageAcrossGroups: true });
  }

  /** Fails if the download would. */
  check() {
    return this.ask({ ...this.table(), limit: "0", pageAcrossGroups: true });
  }

  download(format) {
    const escapeFormulas = this.view.formulas && "false";
    return this.url({ ...this.table(), format, timeFormat: "iso", escapeFormulas }, "/download");
  }

  async values(field) {
    const { body } = await get(`${this.path()}/tags?${new URLSearchParams({ fields: quoted(field) })}`);
    return body[field].map(shownValue);
  }

  table() {
    const { groups, order, aggregate } = this.view;
    if (!aggregate) return { columns: listed([this.measure.timestampField, ...groups, ...this.columns]), order };
    return { columns: listed(this.columns), order, ...this.grouping(), ...this.aggregation() };
  }

  grouping() {
    return { groupBy: listed(this.view.groups) };
  }

  /** Without a function, the lake takes the mean. */
  aggregation() {
    const { aggregate, interval, fill } = this.view;
    const buckets = { wholeBuckets: true, bucketOrigin: MONDAY };
    if (!aggregate) return buckets;
    return { ...buckets, aggregationFunction: aggregate, timeInterval: interval, autoAggregate: !interval, fill };
  }

  async ask(parameters) {
    const { body, headers } = await get(this.url(parameters), this.signal);
    return { ...body, interval: headers.get("Jvrunner-Time-Interval") };
  }

  url(parameters, ending = "") {
    const conditions = this.view.filters.filter(([, , value]) => value !== "");
    const filter = conditions.map(([field, is, value]) => `[${quoted(field)};${is};${quoted(value)}]`).join();
    const all = Object.entries({ startDate: this.range.start, endDate: this.range.end, filter, ...parameters });
    return `${this.path()}${ending}?${new URLSearchParams(all.filter(([, value]) => value))}`;
  }

  path() {
    return `api/measurements/${encodeURIComponent(this.view.measure)}`;
  }
}
